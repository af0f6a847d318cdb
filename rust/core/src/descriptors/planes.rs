//! A photo's channels in each colour space, converted once and only if asked for.

use std::cell::OnceCell;

use super::color;
use super::moments::Cells;
use super::plane::{Plane, map_channels};
use crate::pixels::Pixels;
use crate::simd::Level;

/// What descriptors read: one photo, and the conversions of it that they share.
pub struct Planes<'a> {
    pixels: Pixels<'a>,
    level: Level,
    rgb: OnceCell<[Plane<u8>; 3]>,
    hsv: OnceCell<[Plane<f32>; 3]>,
    ycbcr: OnceCell<[Plane<u8>; 3]>,
    lab: OnceCell<[Plane<u8>; 3]>,
    cells: OnceCell<Vec<Cells>>,
}

impl<'a> Planes<'a> {
    /// Converts nothing yet.
    pub fn new(pixels: Pixels<'a>, level: Level) -> Self {
        Self {
            pixels,
            level,
            rgb: OnceCell::new(),
            hsv: OnceCell::new(),
            ycbcr: OnceCell::new(),
            lab: OnceCell::new(),
            cells: OnceCell::new(),
        }
    }

    /// The photo itself.
    pub fn pixels(&self) -> Pixels<'a> {
        self.pixels
    }

    /// The instruction set to work in.
    pub fn level(&self) -> Level {
        self.level
    }

    /// Red, green and blue.
    pub fn rgb(&self) -> &[Plane<u8>; 3] {
        self.rgb.get_or_init(|| compiled_for!(self.level, separate(self.pixels)))
    }

    /// Hue, saturation and value, each from 0 to 1.
    pub fn hsv(&self) -> &[Plane<f32>; 3] {
        self.hsv.get_or_init(|| self.converted(self.rgb(), color::hsv))
    }

    /// Luma and the two colour differences at full range, as JPEG has them: YUV in bytes.
    pub fn ycbcr(&self) -> &[Plane<u8>; 3] {
        self.ycbcr.get_or_init(|| self.converted(self.rgb(), color::ycbcr))
    }

    /// CIELAB under D65 in bytes: 2.55 L, a + 128 and b + 128.
    pub fn lab(&self) -> &[Plane<u8>; 3] {
        self.lab.get_or_init(|| {
            let light = &*color::LINEAR_LIGHT;
            let linear = self.rgb().each_ref().map(|plane| plane.map(|v| light[usize::from(v)]));
            self.converted(&linear, color::lab)
        })
    }

    /// The measurements that the default descriptors share.
    pub(super) fn cells(&self) -> &[Cells] {
        self.cells.get_or_init(|| compiled_for!(self.level, Cells::of(self.pixels)))
    }

    fn converted<T: Copy + Default, U: Copy + Default>(
        &self,
        channels: &[Plane<T>; 3],
        convert: impl Fn([T; 3]) -> [U; 3],
    ) -> [Plane<U>; 3] {
        compiled_for!(self.level, map_channels(channels, convert))
    }
}

#[inline(always)]
fn separate(pixels: Pixels) -> [Plane<u8>; 3] {
    let mut channels = [(); 3].map(|()| vec![0; pixels.rgb().len()]);
    let [red, green, blue] = &mut channels;
    for (((red, green), blue), &pixel) in red.iter_mut().zip(green).zip(blue).zip(pixels.rgb()) {
        [*red, *green, *blue] = pixel;
    }
    channels.map(|values| Plane::new(values, pixels.width()))
}
