//! The layout of a file of packed weights: the shape, each part in order of use, and a checksum.

use bytemuck::{cast_slice, try_cast_slice};

use super::functions::Norm;
use super::product::{Affine, HEADER};
use super::shape::{NetworkKind, Shape, padded};
use crate::simd::{Block, Stripe, WIDTH};
use crate::{Error, Result};

/// The format's version. Raise it whenever packed weights, or the vectors that they give, change.
pub const FORMAT: u32 = 2;

const DAMAGED: Error = Error::Damaged("weights");

/// Attention and a perceptron.
pub(super) struct Layer<'a> {
    pub attention_norm: Norm<'a>,
    pub keys_and_values: Affine<'a>,
    pub queries: Affine<'a>,
    pub mixing: Affine<'a>,
    pub perceptron_norm: Norm<'a>,
    pub up: Affine<'a>,
    pub down: Affine<'a>,
}

/// A network, which borrows its weights.
pub struct Network<'a> {
    pub(super) shape: Shape,
    /// The position embeddings.
    pub(super) positions: &'a [Block],
    /// The patch embedding, as the sum of two maps: the quantised weights, and their quantised
    /// error. With eight bits alone, this one map would lose ten times as much as all the others.
    pub(super) patches: Vec<Affine<'a>>,
    pub(super) layers: Vec<Layer<'a>>,
    pub(super) last_norm: Option<Norm<'a>>,
    pub(super) projection: Option<Affine<'a>>,
}

/// The last stripe of a file, which holds the checksum of all the others.
pub(super) fn seal(checksum: u32) -> Stripe {
    let mut stripe = Stripe::default();
    stripe.0[..2].copy_from_slice(&[FORMAT, checksum]);
    stripe
}

impl<'a> Network<'a> {
    /// Reads every byte of what [`pack`](super::pack) wrote, to see that none has changed.
    pub fn verify(packed: &[u8]) -> Result<()> {
        let (content, last) =
            packed.split_last_chunk::<{ size_of::<Stripe>() }>().ok_or(DAMAGED)?;
        let is_whole = last == bytemuck::bytes_of(&seal(crc32fast::hash(content)));
        if is_whole { Ok(()) } else { Err(DAMAGED) }
    }

    /// Finds the parts of what [`pack`](super::pack) wrote, which must start a cache line.
    pub fn new(packed: &'a [u8]) -> Result<Self> {
        let (first, rest) =
            try_cast_slice(packed).ok().and_then(<[_]>::split_first).ok_or(DAMAGED)?;
        let shape = Shape::from_stripe(first).ok_or(DAMAGED)?;
        let mut reader = Reader { shape, rest };
        let (width, is_text) = (shape.width, shape.kind == NetworkKind::Text);
        let network = Self {
            shape,
            positions: reader.floats(shape.tokens * padded(width))?,
            patches: (0..if is_text { 0 } else { 2 })
                .map(|_| reader.affine(shape.patch_values(), width))
                .collect::<Result<_>>()?,
            layers: (0..shape.layers).map(|_| reader.layer()).collect::<Result<_>>()?,
            last_norm: (shape.kind != NetworkKind::Probe).then(|| reader.norm()).transpose()?,
            projection: is_text.then(|| reader.affine(width, shape.outputs)).transpose()?,
        };
        if reader.rest.len() == 1 { Ok(network) } else { Err(DAMAGED) }
    }

    /// Its sizes.
    pub fn shape(&self) -> Shape {
        self.shape
    }
}

struct Reader<'a> {
    shape: Shape,
    rest: &'a [Stripe],
}

impl<'a> Reader<'a> {
    fn take(&mut self, stripes: usize) -> Result<&'a [Stripe]> {
        self.rest.split_off(..stripes).ok_or(DAMAGED)
    }

    fn floats(&mut self, count: usize) -> Result<&'a [Block]> {
        self.take(count / WIDTH).map(cast_slice)
    }

    fn norm(&mut self) -> Result<Norm<'a>> {
        let Shape { width, epsilon, .. } = self.shape;
        let (gains, biases) = (self.floats(padded(width))?, self.floats(padded(width))?);
        Ok(Norm { gains, biases, width, epsilon })
    }

    fn affine(&mut self, inputs: usize, outputs: usize) -> Result<Affine<'a>> {
        let words = padded(inputs) / 4;
        let stripes = self.take(padded(outputs) / WIDTH * (HEADER + words))?;
        Ok(Affine { stripes, words })
    }

    fn layer(&mut self) -> Result<Layer<'a>> {
        let (Shape { width, hidden, .. }, heads) = (self.shape, self.shape.all_heads());
        Ok(Layer {
            attention_norm: self.norm()?,
            keys_and_values: self.affine(width, 2 * heads)?,
            queries: self.affine(width, heads)?,
            mixing: self.affine(heads, width)?,
            perceptron_norm: self.norm()?,
            up: self.affine(width, hidden)?,
            down: self.affine(hidden, width)?,
        })
    }
}
