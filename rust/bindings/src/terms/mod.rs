//! `kintag._core.terms`: codebooks, visual terms and MFoM.

mod codebook;
mod counts;
mod mfom;

use kintag_core::terms::BLOCK_FEATURES;
use pyo3::prelude::*;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("BLOCK_FEATURES", BLOCK_FEATURES.map(|(name, _)| name))?;
    module.add_function(wrap_pyfunction!(codebook::describe_blocks, module)?)?;
    module.add_function(wrap_pyfunction!(codebook::lbg, module)?)?;
    module.add_function(wrap_pyfunction!(codebook::nearest_codes, module)?)?;
    module.add_function(wrap_pyfunction!(codebook::distortion, module)?)?;
    module.add_function(wrap_pyfunction!(counts::vocabulary_size, module)?)?;
    module.add_function(wrap_pyfunction!(counts::count_terms, module)?)?;
    module.add_function(wrap_pyfunction!(counts::entropy_weights, module)?)?;
    module.add_function(wrap_pyfunction!(counts::weigh_terms, module)?)?;
    module.add_function(wrap_pyfunction!(mfom::train_mfom, module)?)?;
    module.add_function(wrap_pyfunction!(mfom::mfom_loss, module)?)?;
    module.add_function(wrap_pyfunction!(mfom::linear_scores, module)?)
}
