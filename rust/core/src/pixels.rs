//! A borrowed photo.

use crate::{Error, Result};

/// Interleaved 8-bit RGB, row by row from the top left, of at least one pixel.
#[derive(Debug, Clone, Copy)]
pub struct Pixels<'a> {
    rgb: &'a [u8],
    width: usize,
    height: usize,
}

impl<'a> Pixels<'a> {
    /// Checks that `rgb` holds three bytes for each pixel.
    pub fn new(rgb: &'a [u8], width: usize, height: usize) -> Result<Self> {
        if width == 0 || height == 0 {
            return Err(Error::Empty("pixels"));
        }
        Error::check_size("bytes of RGB", 3 * width * height, rgb.len())?;
        Ok(Self { rgb, width, height })
    }

    /// Pixels across.
    pub fn width(&self) -> usize {
        self.width
    }

    /// Pixels down.
    pub fn height(&self) -> usize {
        self.height
    }

    /// Every pixel, in reading order.
    pub fn rgb(&self) -> &'a [[u8; 3]] {
        self.rgb.as_chunks().0
    }
}
