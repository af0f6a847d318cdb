//! The forward pass for one photo or text.
//!
//! Tokens interact only in attention. So the tokens are split into chunks, and each thread runs a
//! chunk through everything else. Between two such stages the threads divide the attention heads
//! among them, and quantise each head's keys and values.

use std::cell::Cell;
use std::ops::Range;

use rayon::prelude::*;

use super::attention::{Head, HeadBuffers};
use super::functions::{rotate_and_round, round};
use super::product::Finish;
use super::rounding::{Lines, MIDDLE};
use super::rows::PaddedRows;
use super::shape::{NetworkKind, padded};
use super::weights::{Layer, Network};
use super::windows::{TokenGrid, attend_in_windows};
use crate::pixels::Pixels;
use crate::pool::Job;
use crate::simd::{Block, LANES, Level, Simd, floats, floats_mut, with_byte_products, with_simd};
use crate::{Error, Result};

/// A chunk is a multiple of this many tokens, so that it fills whole tiles.
const FEWEST_TOKENS: usize = 8;

/// A larger chunk would push a product's inputs out of the L2 cache.
const MOST_TOKENS: usize = 264;

thread_local! {
    /// Reused for the next input, since page faults in new buffers take a tenth of a small input's
    /// time.
    static BUFFERS: Cell<(Vec<TokenChunk>, Vec<Head>)> = Cell::default();
}

/// A network's outputs for one photo.
#[derive(Debug, PartialEq)]
pub struct PhotoVectors {
    /// The vector of the whole photo.
    pub whole: Vec<f32>,
    /// From a [`NetworkKind::Probe`], the vector of each [region](crate::regions), end to end.
    pub regions: Option<Vec<f32>>,
}

/// Some of the tokens, and the buffers that they pass through.
#[derive(Default)]
struct TokenChunk {
    tokens: PaddedRows,
    keys_and_values: PaddedRows,
    floats: PaddedRows,
    lines: Lines,
    scratch: HeadBuffers,
}

impl Network<'_> {
    /// The vectors of a photo that has a patch for each of the network's positions.
    pub fn encode_photo(&self, job: &Job, level: Level, photo: Pixels) -> Result<PhotoVectors> {
        let (side, first_patch) =
            (self.shape.patch, usize::from(self.shape.kind == NetworkKind::ClassToken));
        let (down, across) = (photo.height() / side, photo.width() / side);
        let patches =
            if self.shape.kind == NetworkKind::Text { 0 } else { self.shape.tokens - first_patch };
        Error::check_size("patches", patches, down * across)?;
        let embed =
            |tokens: Range<usize>,
             TokenChunk { tokens: out, floats, lines, .. }: &mut TokenChunk| {
                floats.reshape(1, padded(self.shape.patch_values()));
                lines.reshape(tokens.len(), floats.words(), MIDDLE);
                with_byte_products!(level, |simd| {
                    for (at, token) in tokens.enumerate() {
                        floats.all_mut().fill(Block::default());
                        if let Some(patch) = token.checked_sub(first_patch) {
                            let corner = (patch / across * photo.width() + patch % across) * side;
                            copy_patch(photo, corner, side, floats_mut(floats.all_mut()));
                        }
                        lines.round_to(simd, at, floats.all(), 1.0);
                    }
                });
                for map in &self.patches {
                    map.apply(level, lines, Finish::Add, out.window());
                }
            };
        let grid = (self.shape.kind == NetworkKind::Probe).then_some(TokenGrid { down, across });
        let mut whole = self.encode(job, level, grid, embed)?;
        let regions = grid.map(|_| whole.split_off(self.shape.outputs));
        whole.shrink_to_fit();
        Ok(PhotoVectors { whole, regions })
    }

    /// The vector of a text, from the embedding of each of its tokens.
    pub fn encode_text(&self, job: &Job, level: Level, embeddings: &[f32]) -> Result<Vec<f32>> {
        let width = self.shape.width;
        Error::check_size("values of tokens", self.shape.tokens * width, embeddings.len())?;
        self.encode(job, level, None, |tokens, chunk| {
            let embeddings = embeddings.chunks_exact(width).skip(tokens.start);
            for (token, embedding) in chunk.tokens.iter_mut().zip(embeddings) {
                floats_mut(token).iter_mut().zip(embedding).for_each(|(sum, value)| *sum += value);
            }
        })
    }

    /// Returns the input's vector, followed by its regions' vectors if it has a `grid` of tokens.
    ///
    /// `embed` adds the input's embeddings to a chunk, whose tokens start as position embeddings.
    fn encode(
        &self,
        job: &Job,
        level: Level,
        grid: Option<TokenGrid>,
        embed: impl Fn(Range<usize>, &mut TokenChunk) + Sync,
    ) -> Result<Vec<f32>> {
        let (tokens, width) = (self.shape.tokens, padded(self.shape.width));
        let count = tokens.div_ceil(MOST_TOKENS).next_multiple_of(rayon::current_num_threads());
        let length = tokens.div_ceil(count).next_multiple_of(FEWEST_TOKENS);
        let (mut chunks, mut heads) = BUFFERS.take();
        chunks.resize_with(tokens.div_ceil(length), TokenChunk::default);
        heads.resize_with(self.shape.heads, Head::default);

        chunks.par_iter_mut().enumerate().for_each(|(at, chunk)| {
            let own = at * length..tokens.min((at + 1) * length);
            chunk.tokens.reshape(own.len(), width);
            let positions = &self.positions[own.start * width / LANES..own.end * width / LANES];
            chunk.tokens.all_mut().copy_from_slice(positions);
            embed(own, chunk);
            chunk.project_keys_and_values(level, &self.layers[0]);
        });
        for pair in self.layers.windows(2) {
            self.fill_heads(level, &mut chunks, &mut heads);
            chunks.par_iter_mut().try_for_each(|chunk| {
                chunk.project_queries(level, &pair[0]);
                chunk.attend(level, &heads);
                chunk.finish_layer(level, &pair[0]);
                chunk.project_keys_and_values(level, &pair[1]);
                job.check()
            })?;
        }
        self.fill_heads(level, &mut chunks, &mut heads);
        let vectors = self.pool(level, grid, &mut chunks, &heads);
        BUFFERS.set((chunks, heads));
        Ok(vectors)
    }

    fn fill_heads(&self, level: Level, chunks: &mut [TokenChunk], heads: &mut [Head]) {
        let (length, each) = (self.shape.head(), heads.len().div_ceil(chunks.len()));
        let (parts, scratches): (Vec<_>, Vec<_>) =
            chunks.iter_mut().map(|chunk| (&chunk.keys_and_values, &mut chunk.scratch)).unzip();
        heads.par_chunks_mut(each).zip(scratches).enumerate().for_each(
            |(chunk, (heads, scratch))| {
                for (head, at) in heads.iter_mut().zip(chunk * each..) {
                    head.fill(level, at * length..(at + 1) * length, &parts, scratch);
                }
            },
        );
    }

    /// Runs the last layer and the output head on the first token, the only one that is pooled.
    ///
    /// Regions go through it as further rows, so that the layer's weights are read only once.
    fn pool(
        &self,
        level: Level,
        grid: Option<TokenGrid>,
        chunks: &mut [TokenChunk],
        heads: &[Head],
    ) -> Vec<f32> {
        let (layer, width) = (&self.layers[self.layers.len() - 1], padded(self.shape.width));
        chunks[0].lines.reshape(1, width, MIDDLE);
        chunks[0].project_queries(level, layer);
        let query = chunks[0].floats.all().to_vec();
        chunks[0].attend(level, heads);
        if let Some(grid) = grid {
            let mut attended = std::mem::take(&mut chunks[0].floats);
            let tokens: Vec<_> =
                chunks.iter().flat_map(|chunk| chunk.keys_and_values.iter()).collect();
            attend_in_windows(level, grid, self.shape.head(), &query, &tokens, &mut attended);
            chunks[0].floats = attended;
        }

        let chunk = &mut chunks[0];
        chunk.tokens.reshape(chunk.floats.count(), width);
        if self.shape.kind == NetworkKind::Probe {
            chunk.tokens.all_mut().fill(Block::default());
        }
        chunk.finish_layer(level, layer);
        let TokenChunk { tokens, floats: out, lines, .. } = chunk;
        out.reshape(tokens.count(), width);
        match self.last_norm {
            Some(norm) => with_simd!(level, |simd| norm.apply(simd, tokens.all(), out.all_mut())),
            None => out.all_mut().copy_from_slice(tokens.all()),
        }
        if let Some(projection) = self.projection {
            rotate_and_round(level, out, lines);
            projection.fill(level, lines, Finish::Store, out);
        }
        out.iter().map(|row| &floats(row)[..self.shape.outputs]).collect::<Vec<_>>().concat()
    }
}

impl TokenChunk {
    /// Starts a layer by computing each token's keys and values. Their input stays in `lines`.
    fn project_keys_and_values(&mut self, level: Level, layer: &Layer) {
        layer.attention_norm.round(level, &self.tokens, &mut self.floats, &mut self.lines);
        layer.keys_and_values.fill(level, &self.lines, Finish::Store, &mut self.keys_and_values);
    }

    /// Puts each token's query in `floats`.
    fn project_queries(&mut self, level: Level, layer: &Layer) {
        layer.queries.fill(level, &self.lines, Finish::Store, &mut self.floats);
    }

    /// Replaces each query by the output of attention for it.
    fn attend(&mut self, level: Level, heads: &[Head]) {
        for head in heads {
            head.attend(level, &mut self.floats, &mut self.scratch);
        }
    }

    /// Adds attention's output to the residual stream, and then the perceptron's.
    fn finish_layer(&mut self, level: Level, layer: &Layer) {
        let Self { tokens, floats, lines, .. } = self;
        round(level, floats, lines);
        layer.mixing.apply(level, lines, Finish::Add, tokens.window());

        layer.perceptron_norm.round(level, tokens, floats, lines);
        layer.up.fill(level, lines, Finish::Gelu, floats);
        rotate_and_round(level, floats, lines);
        layer.down.apply(level, lines, Finish::Add, tokens.window());
    }
}

/// Copies the square patch whose first pixel is `corner`, subtracting 128 from each byte.
#[inline(always)]
fn copy_patch(photo: Pixels, corner: usize, side: usize, to: &mut [f32]) {
    let rows = photo.rgb()[corner..].chunks(photo.width()).take(side);
    for (row, to) in rows.zip(to.chunks_exact_mut(3 * side)) {
        for (to, &byte) in to.iter_mut().zip(row.as_flattened()) {
            *to = f32::from(byte) - f32::from(MIDDLE);
        }
    }
}
