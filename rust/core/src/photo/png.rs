//! Decoding a PNG's pixels with the `png` crate, which is faster than Pillow.

use std::io::Cursor;

use png::{DecodeOptions, Decoder, Transformations};

/// Fills `samples` with the rows of the file. A palette is expanded to RGB, and a 16-bit sample
/// gives its high byte, as in Pillow.
///
/// None if `samples` is not of the image's size, or for any fault in the file.
pub fn decode(file: &[u8], samples: &mut [u8]) -> Option<()> {
    let mut options = DecodeOptions::default();
    options.set_ignore_adler32(false);
    // `metadata::png::PngPicture` has checked these.
    options.set_ignore_crc(true);
    let mut decoder = Decoder::new_with_options(Cursor::new(file), options);
    decoder.set_transformations(Transformations::STRIP_16 | Transformations::EXPAND);
    let mut reader = decoder.read_info().ok()?;
    if reader.output_buffer_size()? != samples.len() {
        return None;
    }
    reader.next_frame(samples).ok()?;
    reader.finish().ok()
}
