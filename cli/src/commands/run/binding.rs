//! Matches the command line's arguments with a kernel's parameters, and gives them their values.

use std::borrow::Cow;

use anyhow::{Context, Result, anyhow, bail, ensure};
use hsa_runtime::{
    Argument, Buffer, Executable, Image, IndirectFunction, Kernel, Parameter, Runtime, Sampler,
};

use super::image::{Properties, takes_image};
use super::syntax::{Given, Layout, Source};
use crate::array::{Array, Element, Format, Kind};

/// The value of one parameter.
pub(crate) enum Value {
    Bytes(Vec<u8>),
    /// The buffer, and the host's copy of it.
    Buffer(Buffer<u8>, Array),
    /// The image, and the host's copy of it.
    Image(Image<u8>, Array),
    Sampler(Sampler),
    GroupMemory(u32),
    /// The function, and its name.
    Function(IndirectFunction, String),
}

impl Value {
    pub(crate) fn argument(&self) -> Argument<'_> {
        match self {
            Self::Bytes(bytes) => Argument::bytes(bytes.clone()),
            Self::Buffer(buffer, _) => buffer.into(),
            Self::Image(image, _) => image.into(),
            Self::Sampler(sampler) => (*sampler).into(),
            Self::Function(function, _) => function.into(),
            Self::GroupMemory(bytes) => Argument::group_memory(*bytes),
        }
    }

    pub(crate) fn array(&self) -> Option<&Array> {
        match self {
            Self::Buffer(_, array) | Self::Image(_, array) => Some(array),
            _ => None,
        }
    }

    /// What tells it from the parameter's other values.
    pub(crate) fn contents(&self) -> Cow<'_, [u8]> {
        match self {
            Self::Bytes(bytes) | Self::Buffer(_, Array { bytes, .. }) => bytes.into(),
            Self::Image(image, array) => [format!("{image:?}").as_bytes(), &array.bytes]
                .concat()
                .into(),
            Self::Sampler(sampler) => format!("{sampler:?}").into_bytes().into(),
            Self::GroupMemory(bytes) => format!("group:{bytes}").into_bytes().into(),
            Self::Function(_, name) => name.as_bytes().into(),
        }
    }

    /// The same value in another runtime.
    pub(crate) fn copy_to(&self, runtime: &Runtime, executable: &Executable) -> Result<Self> {
        let copy = |array: &Array| {
            let mut copy = Array::zeros(array.element, array.shape.clone())?;
            copy.bytes.copy_from_slice(&array.bytes);
            anyhow::Ok(copy)
        };
        Ok(match self {
            Self::Bytes(bytes) => Self::Bytes(bytes.clone()),
            Self::Buffer(_, array) => {
                Self::Buffer(runtime.buffer_from(&array.bytes)?, copy(array)?)
            }
            Self::Image(image, array) => Self::Image(
                runtime.image_from(*image.layout(), &array.bytes)?,
                copy(array)?,
            ),
            Self::Sampler(sampler) => Self::Sampler(*sampler),
            Self::GroupMemory(bytes) => Self::GroupMemory(*bytes),
            Self::Function(_, name) => {
                Self::Function(executable.indirect_function(name)?, name.clone())
            }
        })
    }

    /// Brings the host's copy up to date.
    pub(crate) fn read_back(&mut self) {
        match self {
            Self::Buffer(buffer, array) => buffer.read(0, &mut array.bytes),
            Self::Image(image, array) => image.buffer().read(0, &mut array.bytes),
            _ => {}
        }
    }
}

/// The index of the parameter with this name, or at this position counted from 1.
pub(crate) fn position(kernel: &Kernel, name: &str) -> Result<usize> {
    let mut parameters = kernel.parameters().iter().zip(1..);
    let index = parameters.position(|(parameter, position)| {
        parameter.name().trim_start_matches('%') == name.trim_start_matches('%')
            || name.parse() == Ok(position)
    });
    index.with_context(|| format!("kernel {kernel} has no parameter `{name}`"))
}

/// One source for each parameter. Those with no name fill the places that are left, in order.
pub(super) fn arrange<'g>(
    kernel: &Kernel,
    given: &'g [Given],
    entry: &str,
) -> Result<Vec<&'g Source>> {
    let wanted = kernel.parameters().len();
    let found = given.len();
    let mut places = vec![None; wanted];
    for Given { name, source } in given {
        if let Some(name) = name {
            let earlier = places[position(kernel, name)?].replace(source);
            ensure!(earlier.is_none(), "`{name}` is given twice");
        }
    }
    let plural = if wanted == 1 { "" } else { "s" };
    ensure!(
        found == wanted,
        "kernel {kernel} takes {wanted} argument{plural}, but was given {found}; \
         give {entry} for each"
    );
    let mut unnamed = given.iter().filter(|given| given.name.is_none());
    let fill = |place: Option<_>| place.or_else(|| Some(&unnamed.next()?.source));
    Ok(places.into_iter().filter_map(fill).collect())
}

pub(crate) struct Binder<'a> {
    pub(crate) runtime: &'a Runtime,
    pub(crate) executable: &'a Executable,
    pub(crate) kernel: &'a Kernel,
    pub(crate) grid: &'a [u32],
}

impl Binder<'_> {
    /// `entry` is how the user gives an argument.
    pub(crate) fn bind(&self, given: &[Given], entry: &str) -> Result<Vec<Value>> {
        let sources = arrange(self.kernel, given, entry)?.into_iter();
        let pairs = sources.zip(self.kernel.parameters()).zip(1..);
        let bind = |((source, parameter), position)| {
            let value = self.value(source, parameter, position);
            value.with_context(|| format!("argument {position} ({parameter})"))
        };
        pairs.map(bind).collect()
    }

    fn value(&self, source: &Source, parameter: &Parameter, position: u64) -> Result<Value> {
        let (image, source) = match source {
            Source::Image(properties, array) => {
                ensure!(takes_image(parameter), "it takes no image");
                (Some(*properties), &**array)
            }
            _ => (takes_image(parameter).then(Properties::default), source),
        };
        let shape = |layout| self.shape(layout, image, parameter);
        let array = match source {
            Source::Image(..) => bail!("an image is made of an array"),
            Source::Sampler(sampler) => return Ok(Value::Sampler(*sampler)),
            Source::GroupMemory(bytes) => return Ok(Value::GroupMemory(*bytes)),
            Source::Function(name) => {
                let function = self.executable.indirect_function(name)?;
                return Ok(Value::Function(function, name.clone()));
            }
            Source::Numbers(stated, text) => return numbers(*stated, text, parameter),
            Source::File(file) => file.read(stated_element(parameter))?,
            Source::List(element, text) => Array::parse(*element, text)?,
            Source::Zeros(layout) => Array::zeros(layout.element, shape(layout))?,
            Source::Random(layout, seed) => {
                Array::random(layout.element, shape(layout), seed.unwrap_or(position))?
            }
        };
        if let Some(properties) = image {
            let (array, layout) = properties.apply(array, parameter)?;
            return Ok(Value::Image(
                self.runtime.image_from(layout, &array.bytes)?,
                array,
            ));
        }
        check_element(source, &array, parameter)?;
        if is_passed_by_value(parameter) {
            let wanted = parameter.bytes();
            let found = array.bytes.len();
            ensure!(wanted == found, "it takes {wanted} bytes, not {found}");
            return Ok(Value::Bytes(array.bytes));
        }
        Ok(Value::Buffer(
            self.runtime.buffer_from(&array.bytes)?,
            array,
        ))
    }

    fn shape(
        &self,
        layout: &Layout,
        image: Option<Properties>,
        parameter: &Parameter,
    ) -> Vec<usize> {
        let of_grid = self.grid.iter().rev().map(|&size| size as usize).collect();
        match (&layout.shape, image) {
            (Some(shape), _) => shape.iter().map(|&size| size as usize).collect(),
            (None, Some(image)) => image.shape_for(of_grid, layout.element, parameter),
            (None, None) => of_grid,
        }
    }
}

/// The type of a parameter's numbers. A packed type such as `u8x4` has several.
fn element_of(parameter: &Parameter) -> Option<Element> {
    match parameter.type_name() {
        "b128" => Element::new(Kind::Bits, 8),
        name => name.split('x').next()?.parse().ok(),
    }
}

/// Whether it is an array, a vector or a structure, which takes a buffer's bytes.
fn is_passed_by_value(parameter: &Parameter) -> bool {
    element_of(parameter).is_some_and(|element| element.bytes != parameter.bytes())
}

/// The type that the kernel has for the numbers of a buffer, if it says.
fn stated_element(parameter: &Parameter) -> Option<Element> {
    if let Some(declaration) = parameter.declaration() {
        let element = declaration.element.as_ref()?;
        return element.parse().ok();
    }
    let element = element_of(parameter).filter(|_| is_passed_by_value(parameter))?;
    let is_only_bytes = element.kind == Kind::Bits || parameter.type_name() == "u8";
    (!is_only_bytes).then_some(element)
}

/// Refuses a file whose numbers the kernel would misread.
fn check_element(source: &Source, array: &Array, parameter: &Parameter) -> Result<()> {
    let found = array.element;
    let vector_length = parameter.declaration().map(|it| it.vector_length);
    if vector_length == Some(3)
        && matches!(array.shape[..], [_, .., 3])
        && let Source::File(file) = source
        && file.is_typed()
    {
        bail!(
            "{} has rows of 3 numbers, but a vector of 3 takes the room of 4; add a column of \
             padding, or write `{}` to pass the bits as they are",
            file.path.display(),
            file.spelled_with("bits"),
        );
    }
    // Structs are usually stored as bytes.
    if vector_length == Some(0) && found == Element::U8 {
        return Ok(());
    }
    let Some(wanted) = stated_element(parameter).filter(|wanted| !wanted.agrees_with(found)) else {
        return Ok(());
    };
    match source {
        Source::File(file) if !file.is_typed() => {}
        Source::File(file) if file.format != Format::Raw => bail!(
            "{} gives {found}, but the kernel takes {wanted}; write `{}` to convert its numbers, \
             or `{}` to pass their bits as they are",
            file.path.display(),
            // A bit type converts nothing. SPIR-V has one for integers of either sign.
            file.spelled_with(&wanted.to_string().replace('b', "s")),
            file.spelled_with("bits"),
        ),
        // Bytes are the usual way to ask for so much memory.
        _ if found == Element::U8 || found.kind == Kind::Bits => {}
        _ => log::warn!(
            "{} is given {found}, but the kernel takes its bits as {wanted}",
            parameter.name()
        ),
    }
    Ok(())
}

fn numbers(stated: Option<Element>, text: &str, parameter: &Parameter) -> Result<Value> {
    let declared = element_of(parameter);
    let element = match (stated, declared) {
        (Some(stated), Some(declared)) if !suits(stated, declared, parameter) => {
            bail!("it takes {declared}, not {stated}")
        }
        _ => stated.or(declared),
    };
    let element = element.ok_or_else(|| anyhow!("state a type for its bits, as in `u64:0`"))?;
    let numbers = Array::parse(element, text)?;
    let wanted = parameter.bytes() / element.bytes;
    let found = numbers.shape[0];
    ensure!(
        found * element.bytes == parameter.bytes(),
        "it takes {wanted} of type {element}, but was given {found}"
    );
    Ok(Value::Bytes(numbers.bytes))
}

/// Bit types and arrays of bytes, which stand for structures, take numbers of any type.
fn suits(stated: Element, declared: Element, parameter: &Parameter) -> bool {
    declared.kind == Kind::Bits
        || declared == Element::U8 && parameter.bytes() > 1
        || stated.kind == Kind::Bits
        || stated.agrees_with(declared)
}
