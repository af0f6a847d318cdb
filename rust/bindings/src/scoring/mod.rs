//! `kintag._core.scoring`: keyword transfer, logistic regression, the threshold sweep and keywords.

mod context;
mod decision;
mod kriging;
mod linear;
mod sweep;
mod transfer;

use kintag_core::transfer::Transfer;
use pyo3::prelude::*;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("PUBLISHED_TRANSFERS", Transfer::names())?;
    module.add_function(wrap_pyfunction!(context::nearest_examples, module)?)?;
    module.add_function(wrap_pyfunction!(sweep::best_cut, module)?)?;
    module.add_function(wrap_pyfunction!(sweep::best_cuts, module)?)?;
    module.add_function(wrap_pyfunction!(sweep::scores_at, module)?)?;
    module.add_function(wrap_pyfunction!(sweep::strongest, module)?)?;
    module.add_function(wrap_pyfunction!(transfer::published_weights, module)?)?;
    module.add_function(wrap_pyfunction!(kriging::kriging_slopes, module)?)?;
    module.add_function(wrap_pyfunction!(kriging::kriging_weights, module)?)?;
    module.add_function(wrap_pyfunction!(linear::products, module)?)?;
    module.add_function(wrap_pyfunction!(linear::gather_columns, module)?)?;
    module.add_function(wrap_pyfunction!(linear::unit_rows, module)?)?;
    module.add_function(wrap_pyfunction!(linear::fit_logistic, module)?)?;
    module.add_function(wrap_pyfunction!(decision::scores, module)?)?;
    module.add_function(wrap_pyfunction!(decision::candidates, module)?)?;
    module.add_function(wrap_pyfunction!(decision::keywords, module)?)?;
    module.add_function(wrap_pyfunction!(transfer::t_values, module)?)
}
