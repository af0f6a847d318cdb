//! Gradient descent on the smooth figure of merit.

use super::gram::{Gram, Transpose};
use super::loss::{Loss, Smoothing};
use super::objective::TrainingObjective;
use super::ridge::{DualWeights, ridge};
use super::rows::FeatureRows;
use super::table::Table;
use crate::matrix::Pattern;
use crate::pool::Job;
use crate::simd::{Level, floats, floats_mut};
use crate::{Error, Result};

// The start is scaled to one spread of scores, whatever the scale of the rows, and the other
// constants refer to that. All were chosen by cross-validation on Corel's training photos and on
// small dense sets. Nearby values do about as well.
const SPREAD: f64 = 0.3;
/// The sigmoid's steepness. It is wide, so that rows which are only just right still count.
const ALPHA: f64 = 0.5 / SPREAD;
/// The root mean square change of the scores in the first epoch. It falls to 0 over the epochs.
const FIRST_STEP: f64 = 0.4 * SPREAD;
/// Descent can loosen a stiff start, but cannot undo one that fits every row.
const RIDGE_PENALTY: f64 = 8.0;
/// Training ends when a step that has been halved this often still does not lower the loss.
const MOST_HALVINGS: usize = 12;

/// What the caller chooses.
#[derive(Debug, Clone, Copy)]
pub struct TrainingSettings {
    /// What to optimise.
    pub objective: TrainingObjective,
    /// See [`Smoothing::eta`].
    pub eta: f32,
    /// The most passes over the rows. With none, the result is the ridge solution.
    pub epochs: usize,
}

/// A linear classifier.
#[derive(Debug, Clone, PartialEq)]
pub struct TrainedClassifier {
    /// Columns by classes.
    pub weights: Vec<f32>,
    /// One for each class.
    pub bias: Vec<f32>,
    /// The loss at the start and after each epoch. It never rises.
    pub losses: Vec<f64>,
}

/// Trains a classifier of `rows`, whose classes `labels` lists.
pub fn train(
    job: &Job,
    rows: FeatureRows,
    labels: Pattern,
    settings: TrainingSettings,
) -> Result<TrainedClassifier> {
    let (count, columns) = rows.shape()?;
    Error::check_size("rows of labels", count, labels.rows())?;
    let smoothing = Smoothing { eta: settings.eta, alpha: ALPHA as f32 };
    let loss = Loss::new(labels, settings.objective, smoothing)?;
    let transpose = Transpose::new(job, rows)?;
    let mut gram = Gram::new(rows, &transpose)?;

    // With more rows than columns there is less to overfit.
    let penalty = RIDGE_PENALTY * (columns as f64 / count as f64).min(1.0);
    let mut model = start(job, &mut gram, labels, penalty)?;
    let losses = descend(job, &mut gram, &loss, &mut model, settings.epochs)?;

    let classes = labels.columns();
    let weights = gram.weights(job, &model.coefficients)?.to_values(classes);
    // The mean row must get the mean score.
    let means = model.scores.means();
    let mut bias: Vec<f64> = floats(&means)[..classes].iter().map(|&mean| mean.into()).collect();
    for (weights, &centre) in weights.chunks(classes).zip(gram.centre) {
        bias.iter_mut()
            .zip(weights)
            .for_each(|(bias, &weight)| *bias -= centre * f64::from(weight));
    }
    Ok(TrainedClassifier {
        weights,
        bias: bias.into_iter().map(|bias| bias as f32).collect(),
        losses,
    })
}

/// The ridge solution, scaled so that its scores have the spread that the constants assume.
fn start(job: &Job, gram: &mut Gram, labels: Pattern, penalty: f64) -> Result<DualWeights> {
    let (rows, classes) = (labels.rows(), labels.columns());
    let cells = (rows * classes) as f64;
    let density = (labels.entries() as f64 / cells) as f32;
    let mut targets = Table::zeros(Level::chosen()?, rows, classes);
    for row in 0..rows {
        let targets = floats_mut(targets.row_mut(row));
        targets[..classes].fill(-density);
        labels.row(row).iter().for_each(|&class| targets[class as usize] += 1.0);
    }
    let mut model = ridge(job, gram, targets, penalty)?;
    let spread = (model.scores.dot(&model.scores) / cells).sqrt();
    let scale = (SPREAD / spread.max(1e-3)) as f32;
    for table in [&mut model.coefficients, &mut model.scores] {
        floats_mut(&mut table.blocks).iter_mut().for_each(|value| *value *= scale);
    }
    Ok(model)
}

/// Lowers the loss, and returns its course.
fn descend(
    job: &Job,
    gram: &mut Gram,
    loss: &Loss,
    model: &mut DualWeights,
    epochs: usize,
) -> Result<Vec<f64>> {
    let mut current = loss.of(job, &model.scores)?;
    let mut losses = vec![current.value];
    let cells = (model.scores.rows() * current.gradient.len()) as f64;
    let (mut gradient, mut trial) = (model.clone(), model.scores.clone());
    let mut step_size = FIRST_STEP;
    'epochs: for epoch in 0..epochs {
        loss.gradient(job, &model.scores, &current, &mut gradient.coefficients)?;
        through_weights(job, gram, &mut gradient)?;
        let size = (gradient.scores.dot(&gradient.scores) / cells).sqrt();
        if size == 0.0 {
            break;
        }
        // Scores are linear in the step, so a trial needs no pass over the rows.
        for _ in 0..MOST_HALVINGS {
            let step = step_size * (1.0 - epoch as f64 / epochs as f64) / size;
            trial.blocks.copy_from_slice(&model.scores.blocks);
            trial.scale_and_add(1.0, &gradient.scores, -step);
            let next = loss.of(job, &trial)?;
            if next.value < current.value {
                std::mem::swap(&mut model.scores, &mut trial);
                model.coefficients.scale_and_add(1.0, &gradient.coefficients, -step);
                losses.push(next.value);
                (current, step_size) = (next, FIRST_STEP.min(1.5 * step_size));
                continue 'epochs;
            }
            step_size /= 2.0;
        }
        break;
    }
    Ok(losses)
}

/// Given the loss's derivatives by the scores as coefficients, which are then its gradient by the
/// weights, finds how the scores change when the weights and biases follow that gradient.
fn through_weights(job: &Job, gram: &mut Gram, gradient: &mut DualWeights) -> Result<()> {
    let by_bias = gradient.coefficients.means();
    gradient.coefficients.shift(&by_bias, -1.0);
    gram.apply(job, &gradient.coefficients, &mut gradient.scores)?;
    // The biases move as a constant column would that was as strong as the columns now moving.
    let gain = gradient.scores.dot(&gradient.scores) / gradient.squared_length();
    gradient.scores.shift(&by_bias, if gain.is_normal() { gain.abs() } else { 1.0 });
    Ok(())
}
