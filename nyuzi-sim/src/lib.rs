//! An emulator of the Nyuzi vector processor and its HSA controller.
