//! The values that a dispatch gives to a kernel's parameters.

use std::sync::Arc;

use axi::Allocation;
use bytemuck::Pod;
use packet_processor::Signal;

use crate::code::{IndirectFunction, Parameter};
use crate::image::{Handle, Image, Sampler};
use crate::memory::Buffer;

/// Makes an array of [`Argument`]s from buffers and images (`&` or `&mut`), numbers and other arguments.
///
/// ```
/// let arguments = hsa_runtime::args![3_u32, 0.5_f32];
/// assert_eq!(arguments.len(), 2);
/// ```
#[macro_export]
macro_rules! args {
    ($($argument:expr),* $(,)?) => {
        [$($crate::Argument::from($argument)),*]
    };
}

/// The value for one of a kernel's parameters. Numbers and samplers convert into it, as do references
/// to buffers, images, signals and indirect functions.
///
/// A number must have its parameter's size. An integer suits either signedness, and any number
/// suits a bit type such as `b32`.
#[derive(Clone, Debug)]
pub struct Argument<'a>(pub(crate) Value<'a>);

#[derive(Clone, Debug)]
pub(crate) enum Value<'a> {
    Number {
        /// The name of its Rust type.
        type_name: &'static str,
        bytes: [u8; 8],
        length: usize,
    },
    Bytes(Vec<u8>),
    Buffer {
        allocation: &'a Arc<Allocation>,
        offset: usize,
    },
    Image {
        handle: &'a Arc<Handle>,
        allocation: &'a Arc<Allocation>,
    },
    Sampler(Sampler),
    GroupMemory(u32),
    Signal(&'a Signal),
    Function(&'a IndirectFunction),
}

impl<'a> Argument<'a> {
    /// Little-endian bytes for a parameter of any type and of exactly this size, such as an array.
    pub fn bytes(bytes: impl Into<Vec<u8>>) -> Self {
        Self(Value::Bytes(bytes.into()))
    }

    /// Adds so many bytes to each work-group's group memory, and passes their group address.
    pub fn group_memory(bytes: u32) -> Self {
        Self(Value::GroupMemory(bytes))
    }

    pub(crate) fn buffer(allocation: &'a Arc<Allocation>, offset: usize) -> Self {
        Self(Value::Buffer { allocation, offset })
    }
}

impl<T: Pod> Buffer<T> {
    /// An argument that points to the element at `index` rather than to the first.
    ///
    /// # Panics
    /// If `index` is more than the length.
    #[track_caller]
    pub fn at(&self, index: usize) -> Argument<'_> {
        Argument::buffer(self.allocation(), self.offset(index, 0))
    }
}

impl Value<'_> {
    /// Whether it can be given to the parameter of a kernel with addresses of this size.
    pub(crate) fn suits(&self, parameter: &Parameter, address_bytes: usize) -> bool {
        let integer = |bytes| parameter.is_scalar(&['u', 's', 'b'], bytes);
        match *self {
            Self::Number {
                type_name, length, ..
            } if type_name.starts_with('f') => parameter.is_scalar(&['f', 'b'], length),
            Self::Number { length, .. } => integer(length),
            Self::Bytes(ref bytes) => bytes.len() == parameter.bytes(),
            Self::Buffer { .. } => integer(address_bytes),
            Self::Image { .. } => parameter.type_name().ends_with("img") && parameter.bytes() == 8,
            Self::Sampler(_) => parameter.type_name() == "samp" && parameter.bytes() == 8,
            Self::GroupMemory(_) | Self::Function(_) => integer(4) || integer(8),
            Self::Signal(_) => {
                integer(8) || parameter.type_name().starts_with("sig") && parameter.bytes() == 8
            }
        }
    }

    pub(crate) fn describe(&self, address_bytes: usize) -> String {
        match self {
            Self::Number { type_name, .. } => format!("a number of type {type_name}"),
            Self::Bytes(bytes) => format!("{} bytes", bytes.len()),
            Self::Buffer { .. } => format!("a buffer, whose address is a u{}", address_bytes * 8),
            Self::Image { .. } => "an image".into(),
            Self::Sampler(_) => "a sampler".into(),
            Self::Signal(_) => "a signal, whose handle has 64 bits".into(),
            Self::Function(_) => "an indirect function, whose handle is a u32 or u64".into(),
            Self::GroupMemory(_) => "group memory, whose address is a u32".into(),
        }
    }
}

impl<'a, T: Pod> From<&'a Buffer<T>> for Argument<'a> {
    fn from(buffer: &'a Buffer<T>) -> Self {
        buffer.at(0)
    }
}

impl<'a, T: Pod> From<&'a mut Buffer<T>> for Argument<'a> {
    fn from(buffer: &'a mut Buffer<T>) -> Self {
        buffer.at(0)
    }
}

impl<'a, T: Pod> From<&'a Image<T>> for Argument<'a> {
    fn from(image: &'a Image<T>) -> Self {
        Self(Value::Image {
            handle: image.shared_handle(),
            allocation: image.buffer().allocation(),
        })
    }
}

impl<'a, T: Pod> From<&'a mut Image<T>> for Argument<'a> {
    fn from(image: &'a mut Image<T>) -> Self {
        Self::from(&*image)
    }
}

impl From<Sampler> for Argument<'_> {
    fn from(sampler: Sampler) -> Self {
        Self(Value::Sampler(sampler))
    }
}

impl<'a> From<&'a Signal> for Argument<'a> {
    fn from(signal: &'a Signal) -> Self {
        Self(Value::Signal(signal))
    }
}

impl<'a> From<&'a IndirectFunction> for Argument<'a> {
    fn from(function: &'a IndirectFunction) -> Self {
        Self(Value::Function(function))
    }
}

macro_rules! numbers_are_arguments {
    ($($number:ty),*) => {$(
        impl From<$number> for Argument<'_> {
            fn from(number: $number) -> Self {
                let mut bytes = [0; 8];
                let length = size_of::<$number>();
                bytes[..length].copy_from_slice(&number.to_le_bytes());
                Self(Value::Number { type_name: stringify!($number), bytes, length })
            }
        }
    )*};
}

numbers_are_arguments!(u8, i8, u16, i16, u32, i32, u64, i64, f32, f64);
