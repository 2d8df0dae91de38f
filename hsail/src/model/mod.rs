//! A module as plain data, with every name resolved to an index.

/// Defines an enumeration whose rows give each value's code in BRIG and its spelling in HSAIL.
macro_rules! keywords {
    ($(#[$meta:meta])* $name:ident {
        $($(#[$attribute:meta])* $variant:ident = $code:literal => $text:literal,)*
    }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum $name {
            $(#[doc = concat!("Written \"", $text, "\".")] $(#[$attribute])* $variant = $code,)*
        }

        impl $name {
            /// Every value.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The spelling in HSAIL.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                }
            }

            /// The value that is spelled `name`.
            pub fn from_name(name: &str) -> Option<Self> {
                match name {
                    _ if name.is_empty() => None,
                    $($text => Some(Self::$variant),)*
                    _ => None,
                }
            }

            /// The code in BRIG.
            pub const fn code(self) -> u16 {
                self as u16
            }

            /// The value with this code in BRIG.
            pub const fn from_code(code: u16) -> Option<Self> {
                match code {
                    $($code => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.name())
            }
        }
    };
}

mod image;
mod instruction;
mod modifier;
mod module;
mod opcode;
mod types;
mod variable;

pub use image::*;
pub use instruction::*;
pub use modifier::*;
pub use module::*;
pub use opcode::*;
pub use types::*;
pub use variable::*;
