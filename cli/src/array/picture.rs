//! JPEG, BMP, GIF, TIFF, WebP and Netpbm pictures, as arrays of rows, columns and, unless they are
//! gray, channels.

use std::io::Cursor;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use image::codecs::pnm::{PnmEncoder, PnmSubtype, SampleEncoding};
use image::{
    ColorType, DynamicImage, ImageDecoder, ImageEncoder, ImageFormat, ImageReader, Limits,
};

use super::{Array, Element, Kind, MAX_BYTES};
use crate::files;

const FORMATS: &str = "PNG, JPEG, BMP, GIF, TIFF, WebP or Netpbm";

/// A JPEG file's marker for the start of a scan, and for the end of the picture.
const START_OF_SCAN: [u8; 2] = [0xff, 0xda];
const END_OF_IMAGE: [u8; 2] = [0xff, 0xd9];

fn format_by_name(path: &Path) -> Option<ImageFormat> {
    let format = ImageFormat::from_path(path).ok();
    format.filter(ImageFormat::reading_enabled)
}

pub(super) fn has_known_name(path: &Path) -> bool {
    format_by_name(path).is_some()
}

/// The first picture of a file, turned upright as its Exif data says.
pub(super) fn decode(file: &[u8]) -> Result<Array> {
    let format = match image::guess_format(file) {
        Ok(ImageFormat::Png) => return super::png::decode(file),
        Ok(format) if format.reading_enabled() => format,
        _ => bail!("not a {FORMATS} picture"),
    };
    ensure!(
        format != ImageFormat::Jpeg || has_jpeg_end(file),
        "the picture is cut short"
    );
    let mut reader = ImageReader::with_format(Cursor::new(file), format);
    let mut limits = Limits::default();
    limits.max_alloc = Some(MAX_BYTES);
    reader.limits(limits);
    let mut decoder = reader.into_decoder()?;
    ensure!(
        decoder.total_bytes() <= MAX_BYTES,
        "the picture is larger than the limit of 2 GiB"
    );
    let orientation = decoder.orientation()?;
    let mut picture = DynamicImage::from_decoder(decoder)?;
    picture.apply_orientation(orientation);

    let channels = usize::from(picture.color().channel_count());
    let mut shape = vec![picture.height() as usize, picture.width() as usize];
    if channels > 1 {
        shape.push(channels);
    }
    let element = match usize::from(picture.color().bytes_per_pixel()) / channels {
        4 => Element {
            kind: Kind::Float,
            bytes: 4,
        },
        bytes => Element::unsigned(bytes),
    };
    Ok(Array {
        element,
        shape,
        bytes: picture.into_bytes(),
    })
}

/// The decoder would silently make up the pixels that are missing from a JPEG file.
fn has_jpeg_end(file: &[u8]) -> bool {
    let last = |marker: [u8; 2]| file.windows(2).rposition(|bytes| bytes == marker);
    last(END_OF_IMAGE) > last(START_OF_SCAN)
}

/// Fails if [`encode`] would, by trying it on one pixel.
pub(super) fn check(array: &Array, path: &Path) -> Result<()> {
    layout(array)?;
    let mut shape = array.shape.clone();
    shape[..2].fill(1);
    encode(&Array::zeros(array.element, shape)?, path).map(drop)
}

/// The picture in the format that `path` names.
pub(super) fn encode(array: &Array, path: &Path) -> Result<Vec<u8>> {
    let format = format_by_name(path);
    let format = format.with_context(|| format!("its name is not that of a {FORMATS} file"))?;
    let (width, height, color) = layout(array)?;
    let mut file = Cursor::new(Vec::new());
    let pixels = &array.bytes;
    let binary = SampleEncoding::Binary;
    // The library would write PAM under any of Netpbm's names.
    let netpbm = match files::extension(path).as_str() {
        "pbm" => Some(PnmSubtype::Bitmap(binary)),
        "pgm" => Some(PnmSubtype::Graymap(binary)),
        "ppm" => Some(PnmSubtype::Pixmap(binary)),
        _ => None,
    };
    match netpbm {
        Some(subtype) => PnmEncoder::new(&mut file)
            .with_subtype(subtype)
            .write_image(pixels, width, height, color.into())?,
        None => image::write_buffer_with_format(&mut file, pixels, width, height, color, format)?,
    }
    Ok(file.into_inner())
}

/// The width, height and colour type of the picture that an array makes.
fn layout(array: &Array) -> Result<(u32, u32, ColorType)> {
    use ColorType::{L8, L16, La8, La16, Rgb8, Rgb16, Rgba8, Rgba16};
    let colors = match array.element {
        Element::U8 => [L8, La8, Rgb8, Rgba8],
        Element::U16 => [L16, La16, Rgb16, Rgba16],
        other => bail!("a picture holds u8 or u16, not {other}"),
    };
    let (height, width, channels) = match array.shape[..] {
        [height @ (1..), width @ (1..)] => (height, width, 1),
        [height @ (1..), width @ (1..), channels @ 1..=4] => (height, width, channels),
        _ => bail!("a picture needs ROWSxCOLUMNS, with up to 4 channels, but this is {array}"),
    };
    Ok((width.try_into()?, height.try_into()?, colors[channels - 1]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lossless_formats_give_back_what_was_written() {
        for (name, element, shape) in [
            ("a.pgm", Element::U8, vec![3, 5]),
            ("a.ppm", Element::U8, vec![3, 5, 3]),
            ("a.pam", Element::U8, vec![3, 5, 3]),
            ("a.bmp", Element::U8, vec![3, 5, 3]),
            ("a.tif", Element::U16, vec![3, 5]),
            ("a.webp", Element::U8, vec![3, 5, 4]),
        ] {
            let array = Array::random(element, shape, 1).unwrap();
            check(&array, Path::new(name)).unwrap();
            let file = encode(&array, Path::new(name)).unwrap();
            assert_eq!(decode(&file).unwrap(), array, "{name}");
            assert!(decode(&file[..file.len() / 2]).is_err(), "{name}");
        }
    }

    #[test]
    fn a_jpeg_file_is_turned_upright_and_must_be_whole() {
        let array = Array::random(Element::U8, vec![16, 32, 3], 1).unwrap();
        let file = encode(&array, Path::new("a.jpg")).unwrap();
        assert_eq!(decode(&file).unwrap().to_string(), "u8 16x32x3");
        let error = decode(&file[..file.len() - 50]).unwrap_err();
        assert_eq!(error.to_string(), "the picture is cut short");

        let quarter_turn = b"\xff\xe1\0\x22Exif\0\0MM\0\x2a\0\0\0\x08\
            \0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";
        let turned = [&file[..2], quarter_turn, &file[2..]].concat();
        assert_eq!(decode(&turned).unwrap().to_string(), "u8 32x16x3");
    }
}
