//! PNG pictures, as arrays of rows, columns and, unless they are gray, channels.

use std::io::Cursor;

use anyhow::{Context, Result, bail};
use png::{BitDepth, ColorType, Decoder, Encoder, Limits, Transformations};

use super::{Array, Element, MAX_BYTES};

pub(super) fn decode(file: &[u8]) -> Result<Array> {
    let bytes = MAX_BYTES as usize;
    let mut decoder = Decoder::new_with_limits(Cursor::new(file), Limits { bytes });
    decoder.set_transformations(Transformations::EXPAND);
    let mut reader = decoder.read_info().map_err(damaged)?;
    let (color, depth) = reader.output_color_type();
    let (width, height) = reader.info().size();
    let mut shape = vec![height as usize, width as usize];
    shape.extend((color.samples() > 1).then_some(color.samples()));
    let element = Element::unsigned(depth as usize / 8);
    let mut array = Array::zeros(element, shape)?;
    reader.next_frame(&mut array.bytes).map_err(damaged)?;
    array.swap_byte_order();

    // Optimizers store gray pictures with a palette.
    let is_gray = |palette: &[u8]| {
        palette
            .chunks(3)
            .all(|rgb| rgb.iter().all(|&c| c == rgb[0]))
    };
    let info = reader.info();
    // A tRNS chunk that names one colour as transparent adds no channel to the picture's own.
    if matches!(info.color_type, ColorType::Grayscale | ColorType::Rgb) && info.trns.is_some() {
        return Ok(without_last_channel(array));
    }
    if (info.color_type, color) == (ColorType::Indexed, ColorType::Rgb)
        && info.palette.as_deref().is_some_and(is_gray)
    {
        return Ok(array.into_gray());
    }
    Ok(array)
}

fn without_last_channel(mut array: Array) -> Array {
    let channels = array.shape[2] - 1;
    let kept_bytes = channels * array.element.bytes;
    let pixel_bytes = kept_bytes + array.element.bytes;
    let mut position = 0;
    array.bytes.retain(|_| {
        position += 1;
        (position - 1) % pixel_bytes < kept_bytes
    });
    array.shape.pop();
    if channels > 1 {
        array.shape.push(channels);
    }
    array
}

fn damaged(error: png::DecodingError) -> anyhow::Error {
    anyhow::anyhow!("not an intact PNG file: {error}")
}

impl Array {
    /// The luma of a decoded picture, by the weights of ITU-R BT.601. Transparency is dropped.
    pub(crate) fn into_gray(self) -> Self {
        let [height, width, channels] = self.shape[..] else {
            return self;
        };
        let size = self.element.bytes;
        let weights: &[u32] = if channels < 3 {
            &[1000]
        } else {
            &[299, 587, 114]
        };
        let sample = |bytes: &[u8]| bytes.iter().rfold(0, |sum, &b| sum << 8 | u32::from(b));
        let pixels = self.bytes.chunks(size * channels).flat_map(|pixel| {
            let samples = pixel.chunks(size).map(sample);
            let sum: u32 = samples.zip(weights).map(|(s, weight)| s * weight).sum();
            ((sum + 500) / 1000).to_le_bytes().into_iter().take(size)
        });
        Self {
            element: self.element,
            shape: vec![height, width],
            bytes: pixels.collect(),
        }
    }
}

/// The width, height, colour and depth of the picture that an array makes.
pub(super) fn layout(array: &Array) -> Result<(u32, u32, ColorType, BitDepth)> {
    let depth = match array.element {
        Element::U8 => BitDepth::Eight,
        Element::U16 => BitDepth::Sixteen,
        other => bail!("a PNG file holds u8 or u16, not {other}"),
    };
    let (height, width, color) = match array.shape[..] {
        [height, width] | [height, width, 1] => (height, width, ColorType::Grayscale),
        [height, width, 2] => (height, width, ColorType::GrayscaleAlpha),
        [height, width, 3] => (height, width, ColorType::Rgb),
        [height, width, 4] => (height, width, ColorType::Rgba),
        _ => bail!("a PNG file needs ROWSxCOLUMNS, with up to 4 channels, but this is {array}"),
    };
    let side = |size: usize| {
        let size = i32::try_from(size).ok().filter(|&size| size > 0);
        size.context("each side of a PNG file has 1 to 2^31 - 1 pixels")
    };
    Ok((side(width)? as u32, side(height)? as u32, color, depth))
}

pub(super) fn encode(array: &Array) -> Result<Vec<u8>> {
    let (width, height, color, depth) = layout(array)?;
    let mut big_endian = Array::zeros(array.element, array.shape.clone())?;
    big_endian.bytes.copy_from_slice(&array.bytes);
    big_endian.swap_byte_order();
    let mut file = Vec::new();
    let mut encoder = Encoder::new(&mut file, width, height);
    encoder.set_color(color);
    encoder.set_depth(depth);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&big_endian.bytes)?;
    writer.finish()?;
    Ok(file)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A row of four 2-bit indices.
    fn with_palette(palette: &[u8]) -> Array {
        let mut file = Vec::new();
        let mut encoder = Encoder::new(&mut file, 4, 1);
        encoder.set_color(ColorType::Indexed);
        encoder.set_depth(BitDepth::Two);
        encoder.set_palette(palette);
        let mut writer = encoder.write_header().unwrap();
        writer.write_image_data(&[0b00_01_01_00]).unwrap();
        writer.finish().unwrap();
        decode(&file).unwrap()
    }

    #[test]
    fn a_palette_is_looked_up() {
        assert_eq!(with_palette(&[7, 7, 7, 9, 9, 9]).bytes, [7, 9, 9, 7]);
        let coloured = with_palette(&[255, 0, 0, 0, 0, 255]);
        assert_eq!(coloured.to_string(), "u8 1x4x3");
        assert_eq!(coloured.into_gray().bytes, [76, 29, 29, 76]);
    }

    #[test]
    fn a_transparent_colour_adds_no_channel() {
        for (color, depth, element, shape) in [
            (
                ColorType::Grayscale,
                BitDepth::Eight,
                Element::U8,
                vec![2, 3],
            ),
            (
                ColorType::Grayscale,
                BitDepth::Sixteen,
                Element::U16,
                vec![2, 3],
            ),
            (ColorType::Rgb, BitDepth::Eight, Element::U8, vec![2, 3, 3]),
        ] {
            let mut array = Array::random(element, shape, 1).unwrap();
            let mut file = Vec::new();
            let mut encoder = Encoder::new(&mut file, 3, 2);
            encoder.set_color(color);
            encoder.set_depth(depth);
            encoder.set_trns([0, 7].repeat(color.samples()));
            let mut writer = encoder.write_header().unwrap();
            writer.write_image_data(&array.bytes).unwrap();
            writer.finish().unwrap();
            array.swap_byte_order();
            assert_eq!(decode(&file).unwrap(), array);
        }
    }

    #[test]
    fn an_interlaced_16_bit_picture_is_put_in_order() {
        let file = include_bytes!("../../tests/cli/interlaced.png");
        let array = decode(file).unwrap();
        assert!(array.values().eq(["1", "2", "3", "256", "512", "768"]));
    }

    #[test]
    fn pictures_survive_a_round_trip() {
        for element in [Element::U8, Element::U16] {
            for shape in [vec![3, 5], vec![3, 5, 2], vec![1, 1, 3], vec![5, 3, 4]] {
                let array = Array::random(element, shape, 1).unwrap();
                let file = encode(&array).unwrap();
                assert_eq!(decode(&file).unwrap(), array);
                assert!(decode(&file[..file.len() - 20]).is_err());
            }
        }
    }
}
