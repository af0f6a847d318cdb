//! The sizes of a network.

use super::rounding::GROUP;
use crate::error::look_up;
use crate::simd::Stripe;
use crate::{Error, Result};

/// The limit on every size, which keeps sums of byte products within 32 bits.
const LARGEST: usize = 1 << 15;

/// What a network reads, and how its tokens become one vector.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NetworkKind {
    /// A class token and then a photo's patches. The vector is the class token, normalised.
    ClassToken,
    /// A photo's patches. The last layer pools them with one learned query, and has no residual
    /// input.
    Probe,
    /// A text's embedded tokens. The vector is the first of them, normalised and projected.
    Text,
}

impl NetworkKind {
    const NAMED: [(&str, Self); 3] =
        [("class token", Self::ClassToken), ("probe", Self::Probe), ("text", Self::Text)];

    /// The kind called `class token`, `probe` or `text`.
    pub fn named(name: &str) -> Result<Self> {
        look_up("kind of network", name, &Self::NAMED)
    }
}

/// The sizes of a pre-norm transformer, whose layers each have attention and a perceptron.
#[derive(Debug, Clone, Copy, PartialEq)]
#[allow(missing_docs)] // The names are the field's own.
pub struct Shape {
    pub kind: NetworkKind,
    pub layers: usize,
    pub tokens: usize,
    /// The channels of a token.
    pub width: usize,
    pub heads: usize,
    /// The units of a perceptron.
    pub hidden: usize,
    /// The length of the vector.
    pub outputs: usize,
    /// The side of a patch in pixels; 1 for a text.
    pub patch: usize,
    /// What a norm adds to the variance.
    pub epsilon: f32,
}

/// Channels are padded with zeros to whole groups.
pub(super) fn padded(channels: usize) -> usize {
    channels.next_multiple_of(GROUP)
}

impl Shape {
    pub(super) fn checked(self) -> Result<Self> {
        let refuse = |name, expected, value| Err(Error::Parameter { name, expected, value });
        let sizes = self.sizes().into_iter().chain([self.patch_values()]);
        if let Some(size) = sizes.into_iter().find(|size| !(1..=LARGEST).contains(size)) {
            return refuse("each size of a network", "from 1 to 32,768", size as f64);
        }
        if !self.width.is_multiple_of(self.heads) {
            return refuse("a network's width", "a multiple of its heads", self.width as f64);
        }
        if self.kind != NetworkKind::Text && self.outputs != self.width {
            return refuse("a photo's outputs", "the network's width", self.outputs as f64);
        }
        if !(self.epsilon > 0.0 && self.epsilon.is_finite()) {
            return refuse("a norm's epsilon", "above 0", self.epsilon.into());
        }
        Ok(self)
    }

    /// The padded channels of one head.
    pub(super) fn head(&self) -> usize {
        padded(self.width / self.heads)
    }

    /// The padded channels of all heads.
    pub(super) fn all_heads(&self) -> usize {
        self.heads * self.head()
    }

    pub(super) fn patch_values(&self) -> usize {
        self.patch.saturating_mul(self.patch).saturating_mul(3)
    }

    fn sizes(&self) -> [usize; 7] {
        [self.layers, self.tokens, self.width, self.heads, self.hidden, self.outputs, self.patch]
    }

    pub(super) fn to_stripe(self) -> Stripe {
        let mut stripe = Stripe::default();
        stripe.0[..2].copy_from_slice(&[self.kind as u32, self.epsilon.to_bits()]);
        stripe.0[2..9].copy_from_slice(&self.sizes().map(|size| size as u32));
        stripe
    }

    pub(super) fn from_stripe(stripe: &Stripe) -> Option<Self> {
        let (kind, epsilon) = (NetworkKind::NAMED.get(stripe.0[0] as usize)?.1, stripe.get(1));
        let [layers, tokens, width, heads, hidden, outputs, patch] =
            std::array::from_fn(|at| stripe.0[2 + at] as usize);
        Self { kind, layers, tokens, width, heads, hidden, outputs, patch, epsilon }.checked().ok()
    }
}
