//! Reads, writes, parses and prints HSAIL and BRIG 1.0.
//!
//! Both forms load into the same [`Module`], which has passed the validator: its users may index
//! operands freely and trust their kinds and sizes.
//!
//! ```
//! let source = "module &m:1:0:$full:$large:$default;
//!               kernel &k() { workitemabsid_u32 $s0, 0; ret; };";
//! let module = hsail::parse("k.hsail", source.as_bytes())?;
//! let again = hsail::read_brig(&module.to_brig())?;
//! assert_eq!(again.to_string(), module.to_string());
//! # Ok::<(), hsail::Error>(())
//! ```

#[macro_use]
mod error;

mod brig;
#[doc(hidden)]
pub mod build;
mod limits;
mod model;
mod parse;
mod print;
#[doc(hidden)]
pub mod source_info;
mod table;
mod validate;

pub use error::Error;
pub use model::*;

/// Parses and validates HSAIL text. `file_name` appears in errors.
///
/// The text is UTF-8, with or without a byte-order mark; comments may hold any bytes.
pub fn parse(file_name: &str, source: &[u8]) -> Result<Module, Error> {
    let _floats = host::DefaultFloats::enter();
    let parse = || {
        check_size(source)?;
        if let Some(what) = foreign_format(source) {
            return Err(Error::new(format!("this is {what}")));
        }
        let mut text = String::from_utf8_lossy(source);
        if text.contains('\r') {
            text = text.replace("\r\n", "\n").replace('\r', "\n").into();
        }
        let text = text.strip_prefix('\u{feff}').unwrap_or(&text);
        parse::parse(text).map_err(|error| {
            // A zero byte alone proves nothing, as it may stand in a comment.
            if error.line() == Some(1) && source.contains(&0) {
                Error::new("this is a binary file, neither HSAIL text nor BRIG".into())
            } else {
                error
            }
        })
    };
    parse().map_err(|error| error.in_file(file_name))
}

/// Reads and validates a BRIG module.
pub fn read_brig(brig: &[u8]) -> Result<Module, Error> {
    check_size(brig)?;
    brig::read(brig).map_err(|cause| Error::new(format!("invalid BRIG: {cause}")))
}

/// Whether `content` starts as BRIG does.
pub fn is_brig(content: &[u8]) -> bool {
    content.starts_with(brig::MAGIC)
}

/// Reads BRIG or parses HSAIL text, whichever `content` is.
pub fn load(file_name: &str, content: &[u8]) -> Result<Module, Error> {
    if is_brig(content) {
        read_brig(content).map_err(|error| error.in_file(file_name))
    } else {
        parse(file_name, content)
    }
}

fn check_size(input: &[u8]) -> Result<(), Error> {
    if input.len() > limits::INPUT_BYTES {
        return Err(Error::new(format!(
            "a module is limited to {} MiB",
            limits::INPUT_BYTES >> 20
        )));
    }
    Ok(())
}

/// Names what is often mistaken for HSAIL text.
fn foreign_format(source: &[u8]) -> Option<&'static str> {
    match source {
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => Some("UTF-16 text; save it as UTF-8"),
        [0x7f, b'E', b'L', b'F', ..] => Some("an ELF file, not HSAIL text or plain BRIG"),
        _ => is_brig(source).then_some("BRIG, not HSAIL text"),
    }
}
