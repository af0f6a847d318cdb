//! `kintag._core`: converts arguments, releases the GIL, calls the core and maps its errors.

mod call;
mod convert;
mod descriptors;
mod files;
mod network;
mod photo;
mod ranking;
mod regions;
mod scoring;
mod search;
mod terms;

use kintag_core::simd::Level;
use pyo3::prelude::*;

use call::OrRaise;

type Register = fn(&Bound<'_, PyModule>) -> PyResult<()>;

const SUBMODULES: [(&str, Register); 9] = [
    ("descriptors", descriptors::register),
    ("files", files::register),
    ("network", network::register),
    ("photo", photo::register),
    ("ranking", ranking::register),
    ("regions", regions::register),
    ("scoring", scoring::register),
    ("search", search::register),
    ("terms", terms::register),
];

/// The instruction set in use.
#[pyfunction]
fn simd_level() -> PyResult<&'static str> {
    Ok(Level::chosen().or_raise()?.name())
}

/// The instruction sets that this processor has, the fastest last.
#[pyfunction]
fn simd_levels() -> Vec<&'static str> {
    Level::available().into_iter().map(Level::name).collect()
}

#[pymodule(gil_used = true)]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_function(wrap_pyfunction!(simd_level, module)?)?;
    module.add_function(wrap_pyfunction!(simd_levels, module)?)?;
    let importable = module.py().import("sys")?.getattr("modules")?;
    for (name, register) in SUBMODULES {
        let path = format!("kintag._core.{name}");
        let submodule = PyModule::new(module.py(), &path)?;
        register(&submodule)?;
        module.add(name, &submodule)?;
        importable.set_item(path, submodule)?;
    }
    Ok(())
}
