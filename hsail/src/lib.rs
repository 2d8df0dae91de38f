//! Reads, writes, parses and prints HSAIL and BRIG 1.0.
