//! Random networks against the same formulas in float64.

use std::collections::HashMap;

use bytemuck::cast_slice;

use super::functions::gelu;
use super::product::{Affine, Finish, HEADER, round_panel};
use super::rounding::{Lines, line_bytes};
use super::rows::PaddedRows;
use super::{Network, NetworkKind, Shape, pack};
use crate::pixels::Pixels;
use crate::simd::{
    Block, Lanes, Level, Simd, Stripe, WIDTH, floats, floats_mut, with_byte_products, with_simd,
};
use crate::{Error, pool};

type PlainMatrix = Vec<Vec<f64>>;

/// A network's tensors, and what they give without rounding.
struct Plain {
    shape: Shape,
    tensors: HashMap<String, Vec<f32>>,
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn added(a: &PlainMatrix, b: &PlainMatrix) -> PlainMatrix {
    a.iter().zip(b).map(|(a, b)| a.iter().zip(b).map(|(a, b)| a + b).collect()).collect()
}

fn rows(values: &[f32], width: usize) -> PlainMatrix {
    values.chunks(width).map(|row| row.iter().map(|&value| value.into()).collect()).collect()
}

fn plain_gelu(x: f64) -> f64 {
    let density = |at: i32| (-0.5 * (x * (f64::from(at) + 0.5) / 200.0).powi(2)).exp();
    x * (0.5 + (0..200).map(density).sum::<f64>() * x / 200.0 / std::f64::consts::TAU.sqrt())
}

impl Plain {
    fn random(shape: Shape) -> Self {
        let Shape { tokens, width, hidden, outputs, .. } = shape;
        let (mut random, mut tensors) = (fastrand::Rng::with_seed(1), HashMap::new());
        let mut draw = |name: String, count, middle: f32, reach: f32| {
            let values = (0..count).map(|_| middle + reach * (2.0 * random.f32() - 1.0));
            tensors.insert(name, values.collect());
        };
        draw("positions".into(), tokens * width, 0.0, 1.0);
        draw("patches.weight".into(), width * shape.patch_values(), 0.0, 0.003);
        let mut maps = vec![("projection".to_owned(), width, outputs)];
        let mut norms = vec!["last_norm".to_owned()];
        for layer in 0..shape.layers {
            let name = |part| format!("{layer}.{part}");
            maps.extend(["query", "key", "value", "mixing"].map(|at| (name(at), width, width)));
            maps.extend([(name("up"), width, hidden), (name("down"), hidden, width)]);
            norms.extend(["attention_norm", "perceptron_norm"].map(name));
        }
        for (name, from, to) in maps {
            draw(format!("{name}.weight"), from * to, 0.0, 2.0 / (from as f32).sqrt());
            draw(format!("{name}.bias"), to, 0.0, 0.3);
        }
        for name in norms {
            draw(format!("{name}.weight"), width, 1.0, 0.5);
            draw(format!("{name}.bias"), width, 0.0, 0.3);
        }
        Self { shape, tensors }
    }

    fn packed(&self, level: Level) -> Result<Vec<Stripe>, Error> {
        let mut bytes = Vec::new();
        let write = |part: &[u8]| {
            bytes.extend_from_slice(part);
            Ok::<_, Error>(())
        };
        pack(level, self.shape, |name| Ok(self.tensors[name].clone()), write)?;
        Ok(bytes.chunks(size_of::<Stripe>()).map(bytemuck::pod_read_unaligned).collect())
    }

    fn affine(&self, name: &str, inputs: &PlainMatrix) -> PlainMatrix {
        let weights = rows(&self.tensors[&format!("{name}.weight")], inputs[0].len());
        let biases = self.tensors.get(&format!("{name}.bias"));
        let output = |row: &[f64], at: usize| {
            dot(row, &weights[at]) + biases.map_or(0.0, |biases| biases[at].into())
        };
        inputs.iter().map(|row| (0..weights.len()).map(|at| output(row, at)).collect()).collect()
    }

    fn norm(&self, name: &str, inputs: &PlainMatrix) -> PlainMatrix {
        let [gains, biases] = ["weight", "bias"].map(|at| &self.tensors[&format!("{name}.{at}")]);
        let normalised = |row: &Vec<f64>| {
            let mean = row.iter().sum::<f64>() / row.len() as f64;
            let row: Vec<_> = row.iter().map(|value| value - mean).collect();
            let spread =
                (dot(&row, &row) / row.len() as f64 + f64::from(self.shape.epsilon)).sqrt();
            let value = |at: usize| row[at] / spread * f64::from(gains[at]) + f64::from(biases[at]);
            (0..row.len()).map(value).collect()
        };
        inputs.iter().map(normalised).collect()
    }

    fn attention(&self, [queries, keys, values]: [PlainMatrix; 3]) -> PlainMatrix {
        let length = self.shape.width / self.shape.heads;
        let attend = |query: &Vec<f64>| {
            let mut mixed = Vec::new();
            for head in (0..self.shape.heads).map(|at| at * length..(at + 1) * length) {
                let score = |key: &Vec<f64>| dot(&query[head.clone()], &key[head.clone()]);
                let weights: Vec<_> =
                    keys.iter().map(|key| (score(key) / (length as f64).sqrt()).exp()).collect();
                let sum =
                    |at: usize| weights.iter().zip(&values).map(|(w, v)| w * v[at]).sum::<f64>();
                mixed.extend(head.map(|at| sum(at) / weights.iter().sum::<f64>()));
            }
            mixed
        };
        queries.iter().map(attend).collect()
    }

    fn vector(&self, embedded: &PlainMatrix) -> Vec<f64> {
        let Shape { kind, layers, width, .. } = self.shape;
        let mut tokens = added(embedded, &rows(&self.tensors["positions"], width));
        for layer in 0..layers {
            let name = |part| format!("{layer}.{part}");
            let normal = self.norm(&name("attention_norm"), &tokens);
            let parts = ["query", "key", "value"].map(|part| self.affine(&name(part), &normal));
            let mixed = self.affine(&name("mixing"), &self.attention(parts));
            let starts_anew = kind == NetworkKind::Probe && layer == layers - 1;
            tokens = if starts_anew { mixed } else { added(&tokens, &mixed) };
            let mut hidden =
                self.affine(&name("up"), &self.norm(&name("perceptron_norm"), &tokens));
            hidden.iter_mut().flatten().for_each(|value| *value = plain_gelu(*value));
            tokens = added(&tokens, &self.affine(&name("down"), &hidden));
        }
        match kind {
            NetworkKind::ClassToken => self.norm("last_norm", &tokens),
            NetworkKind::Probe => tokens,
            NetworkKind::Text => self.affine("projection", &self.norm("last_norm", &tokens)),
        }
        .swap_remove(0)
    }
}

fn shape(kind: NetworkKind, tokens: usize, width: usize, heads: usize) -> Shape {
    let (outputs, patch) = if kind == NetworkKind::Text { (24, 1) } else { (width, 3) };
    Shape { kind, layers: 2, tokens, width, heads, hidden: 72, outputs, patch, epsilon: 1e-6 }
}

#[test]
fn every_level_and_thread_count_gives_one_vector_close_to_the_plain_one() {
    let mut random = fastrand::Rng::with_seed(2);
    for shape in [
        shape(NetworkKind::ClassToken, 2, 16, 2),
        shape(NetworkKind::ClassToken, 65, 128, 2),
        shape(NetworkKind::ClassToken, 271, 16, 1),
        shape(NetworkKind::Probe, 1, 16, 2),
        shape(NetworkKind::Probe, 37, 72, 1),
        shape(NetworkKind::Text, 64, 40, 5),
    ] {
        let plain = Plain::random(shape);
        // A column of patches, so that each one's bytes lie together.
        let patches = shape.tokens - usize::from(shape.kind == NetworkKind::ClassToken);
        let rgb: Vec<_> = (0..27 * patches).map(|_| random.u8(..)).collect();
        let photo = Pixels::new(&rgb, 3, 3 * patches).unwrap();
        let text: Vec<_> = (0..shape.tokens * shape.width).map(|_| random.f32()).collect();
        let mut centred = vec![0.0; 27 * (shape.tokens - patches)];
        centred.extend(rgb.iter().map(|&byte| f32::from(byte) - 128.0));
        let expected = plain.vector(&match shape.kind {
            NetworkKind::Text => rows(&text, shape.width),
            _ => plain.affine("patches", &rows(&centred, 27)),
        });

        let mut vectors = Vec::new();
        for (level, threads) in Level::available().into_iter().flat_map(|at| [(at, 1), (at, 3)]) {
            let packed = plain.packed(level).unwrap();
            let network = Network::new(cast_slice(&packed)).unwrap();
            let vector = pool::run(threads, |job| match shape.kind {
                NetworkKind::Text => network.encode_text(job, level, &text),
                _ => network.encode_photo(job, level, photo).map(|found| {
                    assert_eq!(found.regions.is_some(), shape.kind == NetworkKind::Probe);
                    [found.whole, found.regions.unwrap_or_default()].concat()
                }),
            });
            vectors.push(vector.unwrap());
        }
        assert!(vectors.iter().all(|vector| vector == &vectors[0]), "{shape:?}");
        let errors: Vec<_> =
            expected.iter().zip(&vectors[0]).map(|(a, &b)| a - f64::from(b)).collect();
        let error = (dot(&errors, &errors) / dot(&expected, &expected)).sqrt();
        assert!(errors.len() == shape.outputs && error < 0.03, "{shape:?}: {error}");
    }
}

#[test]
fn the_greatest_bytes_do_not_saturate() {
    for (level, weight) in Level::available().into_iter().flat_map(|at| [(at, 1.0), (at, -1.0)]) {
        let (mut weights, mut lines, mut out) =
            (PaddedRows::default(), Lines::default(), PaddedRows::default());
        let mut panel = [Stripe::default(); HEADER + 16];
        weights.reshape(WIDTH, 64);
        floats_mut(weights.all_mut()).fill(weight);
        lines.reshape(1, 64, 0);
        lines.steps[0] = 1.0;
        with_byte_products!(level, |simd| {
            round_panel(simd, weights.all(), 1.0, &mut PaddedRows::default(), &mut panel);
            lines.bytes.all_mut()[0] = line_bytes([Block::splat(255.0).on(simd); 4], 0);
        });
        let map = Affine { stripes: &panel, words: 16 };
        map.fill(level, &lines, Finish::Store, &mut out);
        assert!(floats(out.all()).iter().all(|sum| (sum / weight / 64.0 - 255.0).abs() < 2.1));
    }
}

#[test]
fn gelu_is_close_to_the_exact_one() {
    let level = Level::available()[0];
    for x in (-1200..=1200).map(|step| step as f32 / 100.0) {
        let found = with_simd!(level, |simd| gelu([Lanes::splat(simd, x); 4])[3].block.get(0));
        assert!((f64::from(found) - plain_gelu(x.into())).abs() < 3e-4, "{x}");
    }
}

#[test]
fn changed_or_cut_weights_are_noticed() {
    let mut packed =
        Plain::random(shape(NetworkKind::Probe, 4, 16, 2)).packed(Level::available()[0]).unwrap();
    assert_eq!(Network::verify(cast_slice(&packed)), Ok(()));
    for length in [0, 1, packed.len() - 1] {
        assert!(Network::verify(cast_slice(&packed[..length])).is_err());
        assert!(Network::new(cast_slice(&packed[..length])).is_err());
    }
    for at in [0, packed.len() / 2, packed.len() - 1] {
        packed[at].0[5] ^= 1;
        assert_eq!(Network::verify(cast_slice(&packed)), Err(Error::Damaged("weights")));
        packed[at].0[5] ^= 1;
    }
}

#[test]
fn sizes_and_weights_that_make_no_sense_are_refused() {
    let refusal = |plain: &Plain| plain.packed(Level::available()[0]).unwrap_err().to_string();
    assert!(
        refusal(&Plain::random(shape(NetworkKind::Probe, 4, 16, 3)))
            .contains("multiple of its heads")
    );
    assert!(refusal(&Plain::random(shape(NetworkKind::Probe, 0, 16, 2))).contains("from 1 to"));
    let mut plain = Plain::random(shape(NetworkKind::Probe, 4, 16, 2));
    plain.tensors.get_mut("1.up.bias").unwrap()[3] = f32::NAN;
    assert!(refusal(&plain).contains("finite"));
    plain.tensors.get_mut("0.key.weight").unwrap().pop();
    assert!(refusal(&plain).contains("expected 256 weights"));
}
