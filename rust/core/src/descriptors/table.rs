//! Every descriptor, by name.

use std::sync::LazyLock;

use super::grid::Grid;
use super::moments::View;
use super::planes::Planes;
use super::{gabor, gaussian};
use crate::{Error, Result};

/// The descriptors that an annotator uses unless told otherwise.
pub const DEFAULT_DESCRIPTORS: &[&str] =
    &["moments-top", "moments-bottom", "moments-subject", "moments-texture"];

/// Every descriptor.
pub static DESCRIPTORS: LazyLock<Vec<Descriptor>> = LazyLock::new(|| {
    let mut table = vec![Descriptor::new("gabor", gabor::LENGTH, "l1", gabor::describe)];

    for (name, view) in [
        ("moments-top", View::TOP),
        ("moments-bottom", View::BOTTOM),
        ("moments-subject", View::SUBJECT),
        ("moments-texture", View::TEXTURE),
    ] {
        table.push(Descriptor::new(name, view.length(), "l2", move |p: &Planes| view.describe(p)));
    }

    let best_grid = Grid::new(5, "hsv-dev-hes");
    let (per_cell, describe) =
        (best_grid.values_per_cell(), move |p: &Planes| best_grid.describe(p));
    table.push(Descriptor::new("grid", 25 * per_cell, "l1", describe));
    table.push(Descriptor::gaussian("gauss-grid", per_cell, "gauss-js", describe));
    table.push(Descriptor::gaussian("gauss-kl", per_cell, "gauss-kl", describe));
    table.push(Descriptor::gaussian("gauss-js", per_cell, "gauss-js", describe));

    for (suffix, side) in [("", 5), ("20", 20)] {
        for variant in Grid::VARIANTS {
            let (name, grid) = (format!("grid{suffix}-{variant}"), Grid::new(side, variant));
            let (per_cell, describe) = (grid.values_per_cell(), move |p: &Planes| grid.describe(p));
            table.push(Descriptor::new(&name, side * side * per_cell, "l1", describe));
            if !grid.has_centres() {
                let name = format!("gauss-{name}");
                table.push(Descriptor::gaussian(&name, per_cell, "gauss-js", describe));
            }
        }
    }
    table
});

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
