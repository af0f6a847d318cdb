//! A batch of queries, and their byte sketches.

use super::layout::Part;
use super::segment::{Segment, encode_on};
use super::store::Store;
use crate::matrix::Matrix;

pub(super) struct Queries<'a> {
    pub store: &'a Store<'a>,
    pub vectors: Matrix<'a>,
    codes: Vec<u32>,
}

impl<'a> Queries<'a> {
    pub fn new(store: &'a Store<'a>, vectors: Matrix<'a>) -> Self {
        Self { store, vectors, codes: vec![0; vectors.rows() * store.layout.words()] }
    }

    pub fn len(&self) -> usize {
        self.vectors.rows()
    }

    /// Puts the queries on the grids of `segment`, which is scanned next.
    pub fn encode_for(&mut self, segment: Segment) {
        encode_on(
            self.store.level,
            &self.store.layout,
            segment.grids,
            self.vectors,
            &mut self.codes,
        );
    }

    #[inline(always)]
    pub fn sketch(&self, query: usize, part: &Part) -> &[u32] {
        part.sketch_in(&self.codes[query * self.store.layout.words()..])
    }
}
