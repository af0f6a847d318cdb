//! `kintag._core.network`: packing a transformer's weights, and running it.

use kintag_core::network::{self, Network, NetworkKind, PhotoVectors, Shape};
use kintag_core::simd::Level;
use numpy::prelude::*;
use numpy::{PyArray1, PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArray3, PyReadonlyArrayDyn};
use pyo3::prelude::*;

use crate::call::{InputError, OrRaise, in_pool};
use crate::convert::{pixels, values};

type Vector<'py> = Bound<'py, PyArray1<f32>>;

/// A `kintag.features.encoders.towers.Shape`.
#[derive(FromPyObject)]
struct Sizes {
    kind: String,
    layers: usize,
    tokens: usize,
    width: usize,
    heads: usize,
    hidden: usize,
    outputs: usize,
    patch: usize,
    epsilon: f32,
}

/// An error of the core, or of a function that it called back.
struct Raised(PyErr);

impl From<kintag_core::Error> for Raised {
    fn from(error: kintag_core::Error) -> Self {
        Self(InputError::new_err(error.to_string()))
    }
}

#[pyfunction]
fn pack(py: Python<'_>, shape: Sizes, fetch: Py<PyAny>, write: Py<PyAny>) -> PyResult<()> {
    let Sizes { kind, layers, tokens, width, heads, hidden, outputs, patch, epsilon } = shape;
    let (level, kind) = (Level::chosen().or_raise()?, NetworkKind::named(&kind).or_raise()?);
    let shape = Shape { kind, layers, tokens, width, heads, hidden, outputs, patch, epsilon };
    let fetch = |name: &str| {
        Python::attach(|py| {
            let tensor: PyReadonlyArrayDyn<f32> = fetch.bind(py).call1((name,))?.extract()?;
            Ok(values(&tensor)?.to_vec())
        })
        .map_err(Raised)
    };
    let write =
        |bytes: &[u8]| Python::attach(|py| write.call1(py, (bytes,))).map(drop).map_err(Raised);
    py.detach(|| network::pack(level, shape, fetch, write)).map_err(|Raised(error)| error)
}

#[pyfunction]
fn is_whole(py: Python<'_>, packed: PyReadonlyArray1<'_, u8>) -> PyResult<bool> {
    let packed = values(&packed)?;
    Ok(py.detach(|| Network::verify(packed).is_ok()))
}

#[pyfunction]
fn encode_photo<'py>(
    py: Python<'py>,
    packed: PyReadonlyArray1<'py, u8>,
    photo: PyReadonlyArray3<'py, u8>,
    threads: usize,
) -> PyResult<(Vector<'py>, Option<Vector<'py>>)> {
    let (level, photo) = (Level::chosen().or_raise()?, pixels(&photo)?);
    let network = Network::new(values(&packed)?).or_raise()?;
    let PhotoVectors { whole, regions } =
        in_pool(py, threads, |job| network.encode_photo(job, level, photo))?;
    Ok((whole.into_pyarray(py), regions.map(|values| values.into_pyarray(py))))
}

#[pyfunction]
fn encode_text<'py>(
    py: Python<'py>,
    packed: PyReadonlyArray1<'py, u8>,
    embeddings: PyReadonlyArray2<'py, f32>,
    threads: usize,
) -> PyResult<Vector<'py>> {
    let (level, embeddings) = (Level::chosen().or_raise()?, values(&embeddings)?);
    let network = Network::new(values(&packed)?).or_raise()?;
    Ok(in_pool(py, threads, |job| network.encode_text(job, level, embeddings))?.into_pyarray(py))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("FORMAT", network::FORMAT)?;
    module.add_function(wrap_pyfunction!(pack, module)?)?;
    module.add_function(wrap_pyfunction!(is_whole, module)?)?;
    module.add_function(wrap_pyfunction!(encode_photo, module)?)?;
    module.add_function(wrap_pyfunction!(encode_text, module)?)
}
