//! The four default descriptors: which cells each looks at, and which of their features.
//!
//! They were chosen by leave-one-out scores on the training photos of two collections.

use super::features::CellFeature::{self, *};
use super::features::CellGroup;
use super::features::Color::*;
use super::texture::Texture::*;
use crate::simd::{Lanes, Simd};

/// A part of the photo, and what to measure in it.
#[derive(Debug, Clone, Copy)]
pub struct MomentsVariant {
    pub(super) region: WeightedRegion,
    pub(super) features: &'static [&'static [CellFeature]],
}

/// Regions fade in and out, so that reframing a photo changes its vectors little.
#[derive(Debug, Clone, Copy)]
pub(super) enum WeightedRegion {
    Whole,
    Top,
    Bottom,
    /// The middle, and there most of all the cells with detail.
    Subject,
}

impl WeightedRegion {
    /// The square root of each cell's weight.
    #[inline(always)]
    pub fn root_weight<S: Simd>(self, simd: S, cells: &CellGroup) -> Lanes<S> {
        let (one, down) = (Lanes::splat(simd, 1.0), cells.down.on(simd));
        let root_weight = match self {
            Self::Whole => one,
            Self::Top => one - down,
            Self::Bottom => one + down,
            Self::Subject => {
                let nearness = one - cells.from_centre.on(simd).squared() - (down - 0.1).squared();
                nearness.positive_part() * (cells.slots[Fine(Contrast).slot()].on(simd) + 6.0)
            }
        };
        root_weight * cells.inside.on(simd)
    }
}

impl MomentsVariant {
    pub const TOP: Self = Self { region: WeightedRegion::Top, features: &[COLOR, SURROUNDINGS] };
    pub const BOTTOM: Self =
        Self { region: WeightedRegion::Bottom, features: &[COLOR, SURROUNDINGS] };
    pub const SUBJECT: Self = Self { region: WeightedRegion::Subject, features: &[COLOR, SUBJECT] };
    pub const TEXTURE: Self = Self { region: WeightedRegion::Whole, features: &[TEXTURE] };
}

#[rustfmt::skip]
const COLOR: &[CellFeature] = &[
    FromTop, Color(Luma), Color(Red), Color(Yellow), Color(Chroma),
    Color(Golden), Color(Green), Color(Cyan),
];

#[rustfmt::skip]
const SURROUNDINGS: &[CellFeature] = &[
    Coarse(Contrast), Coarse(AxisAlignment), Coarse(VerticalLines), Coarse(HorizontalLines),
    Coarse(Saddles), Coarse(VerticalShare), Coarse(DiagonalShare), Coarse(Laplacian), Coarse(VerticalGradient),
    Coarse(RedContrast), Coarse(YellowContrast), Coarse(RedLumaCovariance), Coarse(YellowLumaCovariance),
];

#[rustfmt::skip]
const SUBJECT: &[CellFeature] = &[
    FromCentre, Color(Extremity), Color(Purple),
    Fine(Contrast), Fine(AxisAlignment), Fine(VerticalLines), Fine(HorizontalLines),
    Fine(Saddles), Fine(VerticalShare), Fine(DiagonalShare), Fine(Sparsity),
    Fine(RedContrast), Fine(YellowContrast), Fine(RedLumaCovariance), Fine(YellowLumaCovariance),
    Coarse(Contrast), Coarse(Verticality), Coarse(Saddles), Coarse(Laplacian), Coarse(VerticalGradient),
];

#[rustfmt::skip]
const TEXTURE: &[CellFeature] = &[
    FromTop, FromCentre, Color(Luma),
    Fine(Contrast), Fine(Verticality), Fine(AxisAlignment), Fine(Slant),
    Fine(VerticalLines), Fine(HorizontalLines), Fine(Saddles),
    Fine(VerticalShare), Fine(DiagonalShare), Fine(Sparsity), Fine(Laplacian), Fine(VerticalGradient),
    Coarse(Contrast), Coarse(Verticality), Coarse(AxisAlignment), Coarse(Slant),
    Coarse(VerticalLines), Coarse(HorizontalLines), Coarse(Saddles),
    Coarse(VerticalShare), Coarse(DiagonalShare), Coarse(Laplacian), Coarse(VerticalGradient),
];
