//! A photo's channels in each colour space, converted once and only if asked for.

use std::cell::OnceCell;

use super::color;
use super::moments::CellGroup;
use super::plane::{Plane, map_channels};
use crate::pixels::Pixels;
use crate::simd::{Level, Simd, with_simd};

/// What descriptors read: one photo, and the conversions of it that they share.
pub struct Planes<'a> {
    pixels: Pixels<'a>,
    level: Level,
    rgb: OnceCell<[Plane<u8>; 3]>,
    hsv: OnceCell<[Plane<f32>; 3]>,
    ycbcr: OnceCell<[Plane<u8>; 3]>,
    lab: OnceCell<[Plane<u8>; 3]>,
    luma: OnceCell<[Plane<u8>; 1]>,
    cells: OnceCell<Vec<CellGroup>>,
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
            luma: OnceCell::new(),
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

    /// Luma, rounded down.
    pub(super) fn luma(&self) -> &Plane<u8> {
        let luma = |rgb| [(color::milli_luma(rgb) / 1000) as u8];
        &self.luma.get_or_init(|| self.converted(self.rgb(), luma))[0]
    }

    /// The measurements that the default descriptors share.
    pub(super) fn cells(&self) -> &[CellGroup] {
        self.cells.get_or_init(|| with_simd!(self.level, |simd| CellGroup::of(simd, self.pixels)))
    }

    /// Converts three channels to `N` others, by a vectorised loop.
    pub(super) fn converted<T: Copy + Default, U: Copy + Default, const N: usize>(
        &self,
        channels: &[Plane<T>; 3],
        convert: impl Fn([T; 3]) -> [U; N],
    ) -> [Plane<U>; N] {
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
