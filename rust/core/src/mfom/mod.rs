//! Multi-class maximal figure-of-merit (MC-MFoM) training of linear classifiers.
//!
//! A class's score is `g = w . x + b`. Each score competes with its rivals, a sigmoid turns the
//! outcome into a smooth hit, and the hits of all rows make a smooth metric (`loss`, `objective`).
//! Training starts from a ridge solution (`ridge`) and descends that metric's gradient (`train`).
//!
//! Every step moves the weights by a combination of rows, so training keeps one coefficient for
//! each row and class, and meets the rows only in the product `X X' V` (`gram`). Sixteen classes
//! share a vector, and sums run in a fixed order, so neither the thread count nor the
//! instruction set changes a bit of the result.

mod gram;
mod loss;
mod objective;
mod ridge;
mod rows;
mod scores;
mod table;
mod train;

pub use loss::{Smoothing, loss_and_gradient};
pub use objective::TrainingObjective;
pub use rows::FeatureRows;
pub use scores::scores;
pub use train::{TrainedClassifier, TrainingSettings, train};
