//! HSAIL and BRIG 1.0: parser, printer, reader, writer and validator.

mod model;

pub use model::*;
