//! An AQL packet processor that drives accelerators over AXI-Lite.
