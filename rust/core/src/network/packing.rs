//! Quantising a checkpoint's float weights, and packing them in the order of use.

use std::f32::consts::LOG2_E;

use bytemuck::cast_slice;

use super::product::{BIASES, HEADER, round_panel};
use super::rounding::{ROTATION_GAIN, bounded_step, rotate};
use super::rows::PaddedRows;
use super::shape::{NetworkKind, Shape, padded};
use super::weights::seal;
use crate::Error;
use crate::simd::{
    Block, Level, ROUNDER, Simd, Stripe, WIDTH, floats, floats_mut, with_byte_products, with_simd,
};

/// Quantises a network's weights, one matrix at a time, and passes the bytes to `write`.
///
/// `fetch` gives a tensor by its name, in C order. An affine map has a `NAME.weight` of shape
/// (outputs, inputs) and a `NAME.bias`; so has a norm, with one weight for each channel.
///
/// | Name | What it is |
/// |---|---|
/// | `positions` | What each token starts from, of shape (tokens, width) |
/// | `patches.weight` | For a patch's bytes less 128, by row, column and colour. It has no bias |
/// | `N.attention_norm`, `N.query`, `N.key`, `N.value`, `N.mixing` | The attention of layer N |
/// | `N.perceptron_norm`, `N.up`, `N.down` | Its perceptron |
/// | `last_norm`, `projection` | What follows the layers, as the [`NetworkKind`] says |
pub fn pack<E: From<Error>>(
    level: Level,
    shape: Shape,
    mut fetch: impl FnMut(&str) -> Result<Vec<f32>, E>,
    mut write: impl FnMut(&[u8]) -> Result<(), E>,
) -> Result<(), E> {
    let mut checksum = crc32fast::Hasher::new();
    let mut write_and_sum = |bytes: &[u8]| {
        checksum.update(bytes);
        write(bytes)
    };
    let shape = shape.checked()?;
    Packer { level, shape, fetch: &mut fetch, write: &mut write_and_sum }.network()?;
    write(bytemuck::bytes_of(&seal(checksum.finalize())))
}

/// Channels in equal runs, each of which is padded to whole groups.
#[derive(Clone, Copy)]
struct Channels {
    runs: usize,
    length: usize,
}

impl Channels {
    fn plain(length: usize) -> Self {
        Self { runs: 1, length }
    }

    fn count(self) -> usize {
        self.runs * self.length
    }

    fn padded(self) -> usize {
        self.runs * padded(self.length)
    }

    fn place(self, channel: usize) -> usize {
        channel / self.length * padded(self.length) + channel % self.length
    }

    fn spread(self, values: &[f32], to: &mut [Block]) {
        let runs = floats_mut(to).chunks_exact_mut(padded(self.length));
        for (run, values) in runs.zip(values.chunks_exact(self.length)) {
            run[..self.length].copy_from_slice(values);
        }
    }
}

struct Packer<'a, E> {
    level: Level,
    shape: Shape,
    fetch: &'a mut dyn FnMut(&str) -> Result<Vec<f32>, E>,
    write: &'a mut dyn FnMut(&[u8]) -> Result<(), E>,
}

impl<E: From<Error>> Packer<'_, E> {
    fn network(&mut self) -> Result<(), E> {
        let Shape { kind, layers, tokens, width, outputs, .. } = self.shape;
        (self.write)(bytemuck::bytes_of(&self.shape.to_stripe()))?;
        let positions = self.tensor("positions", Channels { runs: tokens, length: width })?;
        (self.write)(cast_slice(positions.all()))?;
        if kind != NetworkKind::Text {
            self.patches()?;
        }
        for layer in 0..layers {
            self.layer(layer)?;
        }
        if kind != NetworkKind::Probe {
            self.norm("last_norm")?;
        }
        if kind == NetworkKind::Text {
            self.affine("projection", Channels::plain(width), Channels::plain(outputs))?;
        }
        Ok(())
    }

    fn layer(&mut self, layer: usize) -> Result<(), E> {
        let Shape { width, heads, hidden, .. } = self.shape;
        let heads = Channels { runs: heads, length: width / heads };
        let (width, hidden) = (Channels::plain(width), Channels::plain(hidden));
        let to_binary_scores = LOG2_E / (heads.length as f32).sqrt();
        let name = |part| format!("{layer}.{part}");
        self.norm(&name("attention_norm"))?;
        self.for_heads(&name("key"), heads, 1.0)?;
        self.for_heads(&name("value"), heads, 1.0)?;
        self.for_heads(&name("query"), heads, to_binary_scores / ROTATION_GAIN)?;
        self.affine(&name("mixing"), heads, width)?;
        self.norm(&name("perceptron_norm"))?;
        self.affine(&name("up"), width, hidden)?;
        self.affine(&name("down"), hidden, width)
    }

    fn norm(&mut self, name: &str) -> Result<(), E> {
        for part in ["weight", "bias"] {
            let values =
                self.tensor(&format!("{name}.{part}"), Channels::plain(self.shape.width))?;
            (self.write)(cast_slice(values.all()))?;
        }
        Ok(())
    }

    /// Packs a linear layer that takes rotated inputs.
    fn affine(&mut self, name: &str, from: Channels, to: Channels) -> Result<(), E> {
        let mut weights = self.matrix(&format!("{name}.weight"), from, to)?;
        let biases = self.tensor(&format!("{name}.bias"), to)?;
        self.rotate(&mut weights);
        self.panels(&weights, cast_slice(biases.all()), ROTATION_GAIN.recip())
    }

    /// Packs a linear layer that takes rotated inputs, and gives rotated outputs times `factor`.
    fn for_heads(&mut self, name: &str, heads: Channels, factor: f32) -> Result<(), E> {
        let width = Channels::plain(self.shape.width);
        let mut columns = transposed(&self.matrix(&format!("{name}.weight"), width, heads)?);
        self.rotate(&mut columns);
        let mut weights = transposed(&columns);
        self.rotate(&mut weights);
        let mut biases = self.tensor(&format!("{name}.bias"), heads)?;
        self.rotate(&mut biases);
        floats_mut(biases.all_mut()).iter_mut().for_each(|bias| *bias *= factor);
        self.panels(&weights, cast_slice(biases.all()), factor / ROTATION_GAIN)
    }

    fn rotate(&self, rows: &mut PaddedRows) {
        with_simd!(self.level, |simd| rotate(simd, rows.all_mut()));
    }

    /// Packs the patch embedding. Its inputs are bytes already, so they are neither rotated nor
    /// rounded.
    fn patches(&mut self) -> Result<(), E> {
        let (from, to) = (self.shape.patch_values(), self.shape.width);
        let mut weights =
            self.matrix("patches.weight", Channels::plain(from), Channels::plain(to))?;
        let no_biases = vec![Stripe::default(); weights.count() / WIDTH];
        self.panels(&weights, &no_biases, 1.0)?;
        for row in weights.iter_mut() {
            let step = with_simd!(self.level, |simd| bounded_step(simd, row));
            for weight in floats_mut(row) {
                *weight -= (*weight * step.recip() + ROUNDER - ROUNDER) * step;
            }
        }
        self.panels(&weights, &no_biases, 1.0)
    }

    fn panels(&mut self, weights: &PaddedRows, biases: &[Stripe], factor: f32) -> Result<(), E> {
        let length = HEADER + weights.words() / 4;
        let (mut panels, mut spare) =
            (vec![Stripe::default(); biases.len() * length], PaddedRows::default());
        let rows = weights.all().chunks_exact(weights.all().len() / biases.len());
        with_byte_products!(self.level, |simd| {
            for ((rows, biases), panel) in rows.zip(biases).zip(panels.chunks_exact_mut(length)) {
                round_panel(simd, rows, factor, &mut spare, panel);
                panel[BIASES] = *biases;
            }
        });
        (self.write)(cast_slice(&panels))
    }

    fn matrix(&mut self, name: &str, from: Channels, to: Channels) -> Result<PaddedRows, E> {
        let values = self.values(name, from.count() * to.count())?;
        let mut rows = PaddedRows::default();
        rows.reshape(to.padded(), from.padded());
        for (output, values) in values.chunks_exact(from.count()).enumerate() {
            from.spread(values, rows.row_mut(to.place(output)));
        }
        Ok(rows)
    }

    fn tensor(&mut self, name: &str, channels: Channels) -> Result<PaddedRows, E> {
        let values = self.values(name, channels.count())?;
        let mut row = PaddedRows::default();
        row.reshape(1, channels.padded());
        channels.spread(&values, row.all_mut());
        Ok(row)
    }

    fn values(&mut self, name: &str, count: usize) -> Result<Vec<f32>, E> {
        let values = (self.fetch)(name)?;
        Error::check_size("weights in a tensor", count, values.len())?;
        match values.iter().find(|value| !value.is_finite()) {
            Some(&value) => {
                Err(Error::Parameter { name: "a weight", expected: "finite", value: value.into() }
                    .into())
            }
            None => Ok(values),
        }
    }
}

fn transposed(rows: &PaddedRows) -> PaddedRows {
    let mut columns = PaddedRows::default();
    columns.reshape(rows.words(), rows.count());
    for (y, row) in rows.iter().enumerate() {
        for (column, &value) in columns.iter_mut().zip(floats(row)) {
            floats_mut(column)[y] = value;
        }
    }
    columns
}
