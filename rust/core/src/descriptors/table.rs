//! Every descriptor, by name.

use std::sync::LazyLock;

use super::grid::GridStatistics;
use super::moments::MomentsVariant;
use super::planes::Planes;
use super::{
    cedd, color_layout, cooccurrence, correlogram, fcth, fuzzy_color, gabor, gaussian,
    general_layout, jpeg_histogram, tamura,
};
use crate::{Error, Result};

/// The descriptors that an annotator uses unless told otherwise.
pub const DEFAULT_DESCRIPTORS: &[&str] =
    &["moments-top", "moments-bottom", "moments-subject", "moments-texture"];

/// Every descriptor.
pub static DESCRIPTORS: LazyLock<Vec<Descriptor>> = LazyLock::new(|| {
    let best_grid = GridStatistics::new(5, "hsv-dev-hes");
    let (per_cell, grid) = (best_grid.values_per_cell(), move |it: &Planes| best_grid.describe(it));
    let mut table = vec![
        Descriptor::moments("moments-top", MomentsVariant::TOP),
        Descriptor::moments("moments-bottom", MomentsVariant::BOTTOM),
        Descriptor::moments("moments-subject", MomentsVariant::SUBJECT),
        Descriptor::moments("moments-texture", MomentsVariant::TEXTURE),
        Descriptor::new("cedd", cedd::LENGTH, "tanimoto", cedd::describe),
        Descriptor::new("fcth", fcth::LENGTH, "tanimoto", fcth::describe),
        Descriptor::new("fuzzy-color", fuzzy_color::LENGTH, "l2", fuzzy_color::describe),
        Descriptor::new("color-layout", color_layout::LENGTH, "l2", color_layout::describe),
        Descriptor::new("correlogram", correlogram::LENGTH, "js", correlogram::describe),
        Descriptor::new("jpeg-histogram", jpeg_histogram::LENGTH, "l1", jpeg_histogram::describe),
        Descriptor::new("general-layout", general_layout::LENGTH, "l1", general_layout::describe),
        Descriptor::new("gabor", gabor::LENGTH, "l1", gabor::describe),
        Descriptor::new("tamura", tamura::LENGTH, "l1", tamura::describe),
        Descriptor::new("grid", 25 * per_cell, "l1", grid),
        Descriptor::gaussian("gauss-grid", per_cell, "gauss-js", grid),
        Descriptor::gaussian("gauss-kl", per_cell, "gauss-kl", grid),
        Descriptor::gaussian("gauss-js", per_cell, "gauss-js", grid),
    ];
    table.extend(by_cell("", 5));
    table.extend(by_cell("20", 20));
    table
});

/// The descriptors that work on `side` x `side` cells, and the Gaussian fits to those cells.
fn by_cell(suffix: &str, side: usize) -> Vec<Descriptor> {
    let (name, per_cell) = (format!("cooccurrence{suffix}"), cooccurrence::VALUES_PER_CELL);
    let describe = move |planes: &Planes| cooccurrence::describe(planes, side);
    let mut family = vec![
        Descriptor::new(&name, side * side * per_cell, "l1", describe),
        Descriptor::gaussian(&format!("gauss-{name}"), per_cell, "gauss-js", describe),
    ];
    for variant in GridStatistics::VARIANTS {
        let (name, grid) = (format!("grid{suffix}-{variant}"), GridStatistics::new(side, variant));
        let (per_cell, describe) = (grid.values_per_cell(), move |it: &Planes| grid.describe(it));
        family.push(Descriptor::new(&name, side * side * per_cell, "l1", describe));
        if !grid.has_centres() {
            family.push(Descriptor::gaussian(
                &format!("gauss-{name}"),
                per_cell,
                "gauss-js",
                describe,
            ));
        }
    }
    family
}

trait Describe: Fn(&Planes) -> Vec<f32> + Send + Sync + 'static {}

impl<F: Fn(&Planes) -> Vec<f32> + Send + Sync + 'static> Describe for F {}

/// One way to turn a photo into a vector.
pub struct Descriptor {
    /// What users call it.
    pub name: String,
    /// The number of values in its vector.
    pub length: usize,
    /// The name of the metric that suits it.
    pub metric: &'static str,
    /// Raised whenever its values change, so that a saved model never meets other vectors.
    pub revision: u32,
    describe: Box<dyn Describe>,
}

impl Descriptor {
    fn new(name: &str, length: usize, metric: &'static str, describe: impl Describe) -> Self {
        Self { name: name.to_owned(), length, metric, revision: 1, describe: Box::new(describe) }
    }

    fn moments(name: &str, variant: MomentsVariant) -> Self {
        Self::new(name, variant.length(), "l2", move |planes: &Planes| variant.describe(planes))
    }

    /// A Gaussian fitted to the cells of a descriptor that has `per_cell` values for each.
    fn gaussian(name: &str, per_cell: usize, metric: &'static str, cells: impl Describe) -> Self {
        let fit = move |planes: &Planes| {
            compiled_for!(planes.level(), gaussian::fit(&cells(planes), per_cell))
        };
        Self::new(name, gaussian::length(per_cell), metric, fit)
    }

    /// Finds a descriptor in the table.
    pub fn named(name: &str) -> Result<&'static Self> {
        DESCRIPTORS.iter().find(|known| known.name == name).ok_or_else(|| Error::Unknown {
            kind: "descriptor",
            name: name.to_owned(),
            known: DESCRIPTORS.iter().map(|known| known.name.as_str()).collect(),
        })
    }

    /// The vector of one photo.
    pub fn of(&self, planes: &Planes) -> Vec<f32> {
        (self.describe)(planes)
    }
}
