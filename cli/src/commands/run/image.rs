//! Images and samplers as arguments.

use anyhow::{Context, Result, bail, ensure};
use hsa_runtime::image::{
    Addressing, ChannelOrder, ChannelType, Coordinates, Filter, Format, Geometry, Layout,
};
use hsa_runtime::{Parameter, Sampler};

use crate::array::{Array, Element, Kind};

/// What the user has said of an image. The rest follows from the parameter and the array.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Properties {
    geometry: Option<Geometry>,
    order: Option<ChannelOrder>,
    channel_type: Option<ChannelType>,
}

pub(super) fn takes_image(parameter: &Parameter) -> bool {
    parameter.type_name().ends_with("img")
}

/// Words with commas between them. Without any, the sampler reads the nearest element and clamps to
/// the edge.
pub(super) fn parse_sampler(words: &str) -> Result<Sampler> {
    let (mut coordinates, mut filter, mut addressing) = (None, None, None);
    for word in words.split_terminator(',') {
        let is_known = take(&mut coordinates, Coordinates::from_name(word))?
            || take(&mut filter, Filter::from_name(word))?
            || take(&mut addressing, Addressing::from_name(word))?;
        ensure!(
            is_known,
            "`{word}` is no property of a sampler; there are {}, {} and {}",
            names(Coordinates::ALL),
            names(Filter::ALL),
            names(Addressing::ALL)
        );
    }
    Ok(Sampler::new(
        coordinates.unwrap_or(Coordinates::Unnormalized),
        filter.unwrap_or(Filter::Nearest),
        addressing.unwrap_or(Addressing::ClampToEdge),
    )?)
}

/// Gives whether there is a value. The place must not have one yet.
fn take<T: std::fmt::Display>(place: &mut Option<T>, value: Option<T>) -> Result<bool> {
    let Some(value) = value else {
        return Ok(false);
    };
    if let Some(earlier) = place {
        bail!("`{earlier}` and `{value}` exclude each other");
    }
    *place = Some(value);
    Ok(true)
}

fn names(values: &[impl ToString]) -> String {
    Vec::from_iter(values.iter().map(ToString::to_string)).join("|")
}

impl Properties {
    /// Words with commas between them.
    pub(super) fn parse(words: &str) -> Result<Self> {
        let mut properties = Self::default();
        for word in words.split_terminator(',') {
            let is_known = take(&mut properties.geometry, Geometry::from_name(word))?
                || take(&mut properties.order, ChannelOrder::from_name(word))?
                || take(&mut properties.channel_type, ChannelType::from_name(word))?;
            ensure!(
                is_known,
                "`{word}` is no geometry, channel order or channel type; write it as in \
                 `image:2d,rgba,unsigned_int8:photo.png`"
            );
        }
        Ok(properties)
    }

    /// The shape of an array with an element for each work-item. Without an order it has four channels.
    pub(super) fn shape_for(
        self,
        mut grid: Vec<usize>,
        element: Element,
        parameter: &Parameter,
    ) -> Vec<usize> {
        let geometry = self.geometry_for(parameter);
        // The channels must not be taken for a side that the grid lacks.
        while grid.len() < geometry.coordinates() {
            grid.insert(0, 1);
        }
        let format = self.format(geometry, element, 4);
        grid.push(format.map_or(4, |it| (it.element_bytes() / element.bytes).max(1)));
        grid
    }

    /// The array as the image's memory, and its layout. Three channels get an opaque alpha.
    pub(super) fn apply(self, array: Array, parameter: &Parameter) -> Result<(Array, Layout)> {
        let geometry = self.geometry_for(parameter);
        let Some((sides, rest @ ([] | [_]))) = array.shape.split_at_checked(geometry.coordinates())
        else {
            bail!(
                "a {geometry} image needs an array of {} dimensions, or of one more for its channels, \
                 but this is {array}; `image:GEOMETRY:` chooses another geometry",
                geometry.coordinates()
            );
        };
        let size = Vec::from_iter(sides.iter().rev().copied());
        let channels = rest.first().copied().unwrap_or(1);
        let format = self.format(geometry, array.element, channels)?;
        let layout = Layout::new(geometry, &size, format)?;
        let is_float = matches!(
            format.channel_type(),
            ChannelType::HalfFloat | ChannelType::Float
        );
        ensure!(
            is_float == (array.element.kind == Kind::Float),
            "an image of {format} cannot be made of {}; `TYPE:` converts a file's numbers",
            array.element
        );
        let array = if channels == 3 {
            with_alpha(&array, format)?
        } else {
            array
        };
        ensure!(
            array.bytes.len() == layout.bytes(),
            "an element of {format} has {} bytes, which does not fit {array}",
            format.element_bytes()
        );
        Ok((array, layout))
    }

    fn geometry_for(self, parameter: &Parameter) -> Geometry {
        let declared = parameter.declaration().map(|it| it.type_name.as_str());
        self.geometry.unwrap_or(match declared {
            Some("image1d_t") => Geometry::OneD,
            Some("image1d_buffer_t") => Geometry::OneDBuffer,
            Some("image1d_array_t") => Geometry::OneDArray,
            Some("image2d_array_t") => Geometry::TwoDArray,
            Some("image3d_t") => Geometry::ThreeD,
            _ => Geometry::TwoD,
        })
    }

    fn format(self, geometry: Geometry, element: Element, channels: usize) -> Result<Format> {
        use ChannelType::{UnormInt101010, UnormShort555, UnormShort565};
        let channel_type = self.channel_type.or_else(|| usual_channel_type(element));
        let channel_type = channel_type.with_context(|| format!("no image holds {element}"))?;
        let order = match (self.order, channel_type, channels) {
            (Some(order), ..) => order,
            _ if geometry.is_depth() => ChannelOrder::Depth,
            (_, UnormShort555 | UnormShort565 | UnormInt101010, _) => ChannelOrder::Rgb,
            (.., 1) => ChannelOrder::R,
            (.., 2) => ChannelOrder::Rg,
            _ => ChannelOrder::Rgba,
        };
        Ok(Format::new(order, channel_type)?)
    }
}

/// Small integers are normalized, as the numbers of a picture are.
fn usual_channel_type(element: Element) -> Option<ChannelType> {
    Some(match (element.kind, element.bytes) {
        (Kind::Float, 2) => ChannelType::HalfFloat,
        (Kind::Float, 4) => ChannelType::Float,
        (Kind::Signed, 1) => ChannelType::SnormInt8,
        (Kind::Signed, 2) => ChannelType::SnormInt16,
        (Kind::Signed, 4) => ChannelType::SignedInt32,
        (_, 1) => ChannelType::UnormInt8,
        (_, 2) => ChannelType::UnormInt16,
        (_, 4) => ChannelType::UnsignedInt32,
        _ => return None,
    })
}

/// Adds a fourth channel, which reads as 1.
fn with_alpha(array: &Array, format: Format) -> Result<Array> {
    ensure!(
        !matches!(format.order(), ChannelOrder::Argb | ChannelOrder::Abgr),
        "an image of {format} begins with its alpha, so it needs four channels, but this is {array}"
    );
    let element = array.element;
    let one = match format.channel_type() {
        ChannelType::UnormInt8 | ChannelType::UnormInt16 => vec![0xff; element.bytes],
        ChannelType::SnormInt8 => i8::MAX.to_le_bytes().into(),
        ChannelType::SnormInt16 => i16::MAX.to_le_bytes().into(),
        _ => element.parse("1")?,
    };
    ensure!(
        one.len() == element.bytes,
        "an image of {format} cannot be made of {element}"
    );
    let shape = [&array.shape[..array.shape.len() - 1], &[4]].concat();
    let mut result = Array::zeros(element, shape)?;
    let colors = array.bytes.chunks(3 * element.bytes);
    for (target, color) in result.bytes.chunks_mut(4 * element.bytes).zip(colors) {
        let (rest, alpha) = target.split_at_mut(color.len());
        rest.copy_from_slice(color);
        alpha.copy_from_slice(&one);
    }
    Ok(result)
}
