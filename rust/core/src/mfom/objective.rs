//! The metrics that training can lower, as functions of smooth counts.

use crate::Result;
use crate::error::look_up;

/// A figure of merit. The loss is the detection error itself, and one minus each of the others.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TrainingObjective {
    /// The mean over classes of half the false-positive and false-negative rates.
    DetError,
    /// The mean precision of the classes.
    Precision,
    /// The mean recall of the classes.
    Recall,
    /// F1 over all pairs of row and class.
    MicroF1,
    /// The mean F1 of the classes.
    MacroF1,
    /// F1 of the mean precision and the mean recall.
    WordF1,
    /// The mean of `WordF1` and `MicroF1`.
    Balanced,
}

const OBJECTIVES: [(&str, TrainingObjective); 7] = [
    ("det_error", TrainingObjective::DetError),
    ("precision", TrainingObjective::Precision),
    ("recall", TrainingObjective::Recall),
    ("micro_f1", TrainingObjective::MicroF1),
    ("macro_f1", TrainingObjective::MacroF1),
    ("word_f1", TrainingObjective::WordF1),
    ("balanced", TrainingObjective::Balanced),
];

/// One class's smooth counts.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct SmoothCounts {
    pub true_hits: f64,
    pub false_hits: f64,
    pub positives: f64,
    pub negatives: f64,
}

/// A figure, and its derivatives by each class's true and false hits.
#[derive(Debug)]
pub(super) struct ValueAndGradient {
    pub value: f64,
    pub gradient: Vec<[f64; 2]>,
}

/// Keeps the precision of a class that is never predicted at 0, with a bounded slope.
const LEAST_HITS: f64 = 1e-3;

impl TrainingObjective {
    /// Finds an objective by its metric's name.
    pub fn named(name: &str) -> Result<Self> {
        look_up("objective", name, &OBJECTIVES)
    }

    pub(super) fn loss(self, classes: &[SmoothCounts]) -> ValueAndGradient {
        let ValueAndGradient { value, gradient } = self.merit(classes);
        ValueAndGradient {
            value: 1.0 - value,
            gradient: gradient.iter().map(|&[a, b]| [-a, -b]).collect(),
        }
    }

    fn merit(self, classes: &[SmoothCounts]) -> ValueAndGradient {
        match self {
            Self::DetError => mean(classes, detection),
            Self::Precision => mean(classes, precision),
            Self::Recall => mean(classes, recall),
            Self::MacroF1 => mean(classes, f1),
            Self::MicroF1 => {
                let mut all = SmoothCounts::default();
                for class in classes {
                    all.true_hits += class.true_hits;
                    all.false_hits += class.false_hits;
                    all.positives += class.positives;
                }
                let (value, gradient) = f1(&all);
                ValueAndGradient { value, gradient: vec![gradient; classes.len()] }
            }
            Self::WordF1 => combine(mean(classes, precision), mean(classes, recall), |p, r| {
                let sum = (p + r).max(f64::EPSILON);
                (2.0 * p * r / sum, [2.0 * (r / sum).powi(2), 2.0 * (p / sum).powi(2)])
            }),
            Self::Balanced => {
                let (word, micro) = (Self::WordF1.merit(classes), Self::MicroF1.merit(classes));
                combine(word, micro, |word, micro| ((word + micro) / 2.0, [0.5, 0.5]))
            }
        }
    }
}

/// A value and its two partial derivatives.
type ValueAndPartials = (f64, [f64; 2]);

fn detection(class: &SmoothCounts) -> ValueAndPartials {
    let gradient = [0.5 / class.positives, -0.5 / class.negatives.max(1.0)];
    (0.5 + gradient[0] * class.true_hits + gradient[1] * class.false_hits, gradient)
}

fn precision(class: &SmoothCounts) -> ValueAndPartials {
    let hits = class.true_hits + class.false_hits + LEAST_HITS;
    let value = class.true_hits / hits;
    (value, [(1.0 - value) / hits, -value / hits])
}

fn recall(class: &SmoothCounts) -> ValueAndPartials {
    (class.true_hits / class.positives, [1.0 / class.positives, 0.0])
}

fn f1(class: &SmoothCounts) -> ValueAndPartials {
    let total = class.true_hits + class.false_hits + class.positives;
    let value = 2.0 * class.true_hits / total;
    (value, [(2.0 - value) / total, -value / total])
}

/// The mean of a figure over the classes that have examples.
fn mean(
    classes: &[SmoothCounts],
    figure: fn(&SmoothCounts) -> ValueAndPartials,
) -> ValueAndGradient {
    let present = classes.iter().filter(|class| class.positives > 0.0).count() as f64;
    let mut mean = ValueAndGradient { value: 0.0, gradient: vec![[0.0; 2]; classes.len()] };
    for (class, mean_gradient) in classes.iter().zip(&mut mean.gradient) {
        if class.positives > 0.0 {
            let (value, gradient) = figure(class);
            mean.value += value / present;
            *mean_gradient = gradient.map(|slope| slope / present);
        }
    }
    mean
}

/// A function of two figures, by the chain rule.
fn combine(
    first: ValueAndGradient,
    second: ValueAndGradient,
    function: fn(f64, f64) -> ValueAndPartials,
) -> ValueAndGradient {
    let (value, [by_first, by_second]) = function(first.value, second.value);
    let pairs = first.gradient.iter().zip(&second.gradient);
    let gradient = pairs.map(|(a, b)| [0, 1].map(|at| by_first * a[at] + by_second * b[at]));
    ValueAndGradient { value, gradient: gradient.collect() }
}
