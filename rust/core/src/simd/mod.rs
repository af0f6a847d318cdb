//! Instruction sets, chosen at run time. All of the crate's unsafe code lives under this module.

mod level;

pub use level::{Level, vectorized};
