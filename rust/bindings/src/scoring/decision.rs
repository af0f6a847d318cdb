//! Scores, candidates and keywords. Each struct reads the attributes of its Python namesake.

use kintag_core::decision::{self, CandidateWord, PhotoEntries};
use numpy::prelude::*;
use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use super::transfer::Vector;
use crate::call::in_pool;
use crate::convert::{SparsePattern, values};

type Doubles<'py> = PyReadonlyArray1<'py, f64>;
type Flags<'py> = PyReadonlyArray1<'py, bool>;
type Words<'py> = PyReadonlyArray1<'py, i32>;

/// A `SparseRows` of float64.
pub struct Sparse<'py> {
    pattern: SparsePattern<'py>,
    data: Doubles<'py>,
}

impl<'py> FromPyObject<'_, 'py> for Sparse<'py> {
    type Error = PyErr;

    fn extract(rows: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        Ok(Self { pattern: rows.extract()?, data: rows.getattr("data")?.extract()? })
    }
}

impl Sparse<'_> {
    fn view(&self) -> PyResult<decision::Sparse<'_>> {
        Ok(decision::Sparse { pattern: self.pattern.view()?, values: values(&self.data)? })
    }
}

#[derive(FromPyObject)]
struct Copies<'py> {
    verdicts: Sparse<'py>,
    absences: Doubles<'py>,
    in_use: Flags<'py>,
}

#[derive(FromPyObject)]
struct Blend<'py> {
    words: Words<'py>,
    log_odds: PyReadonlyArray2<'py, f32>,
    familiarity: Doubles<'py>,
    fading: Doubles<'py>,
    total_weights: Doubles<'py>,
    vote_shares: Doubles<'py>,
    discount: f64,
    copies: Copies<'py>,
}

impl Blend<'_> {
    fn view(&self) -> PyResult<decision::Blend<'_>> {
        Ok(decision::Blend {
            words: values(&self.words)?,
            log_odds: values(&self.log_odds)?,
            familiarity: values(&self.familiarity)?,
            fading: values(&self.fading)?,
            total_weights: values(&self.total_weights)?,
            vote_shares: values(&self.vote_shares)?,
            discount: self.discount,
            copies: decision::Copies {
                verdicts: self.copies.verdicts.view()?,
                absences: values(&self.copies.absences)?,
                in_use: values(&self.copies.in_use)?,
            },
        })
    }
}

#[derive(FromPyObject)]
pub struct Evidence<'py> {
    raw: Sparse<'py>,
    blend: Option<Blend<'py>>,
}

impl Evidence<'_> {
    fn view(&self) -> PyResult<decision::Scores<'_>> {
        let blend = self.blend.as_ref().map(Blend::view).transpose()?;
        Ok(decision::Scores { sparse: self.raw.view()?, blend })
    }
}

#[derive(FromPyObject)]
struct ContextWords<'py> {
    given: Sparse<'py>,
    barred: SparsePattern<'py>,
    least_chance: f64,
}

#[derive(FromPyObject)]
pub struct Weighing<'py> {
    threshold: f64,
    knots: Doubles<'py>,
    rates: Doubles<'py>,
    shifts: Doubles<'py>,
    tilts: Doubles<'py>,
    raw_shares: Doubles<'py>,
    factors: Doubles<'py>,
    fillings: Doubles<'py>,
    ignored: Flags<'py>,
    context: Option<ContextWords<'py>>,
}

impl Weighing<'_> {
    fn view(&self) -> PyResult<decision::Weighing<'_>> {
        let context = match &self.context {
            Some(ContextWords { given, barred, least_chance }) => Some(decision::Context {
                given: given.view()?,
                barred: barred.view()?,
                least_chance: *least_chance,
            }),
            None => None,
        };
        Ok(decision::Weighing {
            threshold: self.threshold,
            knots: values(&self.knots)?,
            rates: values(&self.rates)?,
            shifts: values(&self.shifts)?,
            tilts: values(&self.tilts)?,
            raw_shares: values(&self.raw_shares)?,
            factors: values(&self.factors)?,
            fillings: values(&self.fillings)?,
            ignored: values(&self.ignored)?,
            context,
        })
    }
}

#[derive(FromPyObject)]
pub struct Selection<'py> {
    top: Option<usize>,
    by_chance: bool,
    least_chances: Option<Doubles<'py>>,
    permitted: Flags<'py>,
    shown_as: Words<'py>,
    parents: Words<'py>,
    spare: Words<'py>,
}

/// Each photo's number of entries, and the entries' words, strengths and chances.
type CandidateArrays<'py> =
    (Vector<'py, i64>, Vector<'py, i32>, Vector<'py, f64>, Vector<'py, f64>);

fn as_arrays(py: Python<'_>, rows: PhotoEntries<CandidateWord>) -> CandidateArrays<'_> {
    let entries = || rows.entries.iter();
    (
        rows.lengths.to_pyarray(py),
        entries().map(|entry| entry.word).collect::<Vec<_>>().into_pyarray(py),
        entries().map(|entry| entry.strength).collect::<Vec<_>>().into_pyarray(py),
        entries().map(|entry| entry.chance).collect::<Vec<_>>().into_pyarray(py),
    )
}

#[pyfunction]
pub fn scores<'py>(
    py: Python<'py>,
    evidence: Evidence<'py>,
    threads: usize,
) -> PyResult<(Vector<'py, i64>, Vector<'py, i32>, Vector<'py, f64>)> {
    let scores = evidence.view()?;
    let rows = in_pool(py, threads, |job| decision::scores(job, scores))?;
    let (words, scores): (Vec<_>, Vec<_>) = rows.entries.into_iter().unzip();
    Ok((rows.lengths.into_pyarray(py), words.into_pyarray(py), scores.into_pyarray(py)))
}

#[pyfunction]
pub fn candidates<'py>(
    py: Python<'py>,
    evidence: Evidence<'py>,
    weighing: Weighing<'py>,
    threads: usize,
) -> PyResult<CandidateArrays<'py>> {
    let (scores, weighing) = (evidence.view()?, weighing.view()?);
    let rows = in_pool(py, threads, |job| decision::candidates(job, scores, weighing))?;
    Ok(as_arrays(py, rows))
}

#[pyfunction]
pub fn keywords<'py>(
    py: Python<'py>,
    evidence: Evidence<'py>,
    weighing: Weighing<'py>,
    selection: Selection<'py>,
    known: Option<SparsePattern<'py>>,
    threads: usize,
) -> PyResult<CandidateArrays<'py>> {
    let (scores, weighing) = (evidence.view()?, weighing.view()?);
    let selection = decision::Selection {
        top: selection.top,
        by_chance: selection.by_chance,
        least_chances: selection.least_chances.as_ref().map(values).transpose()?,
        permitted: values(&selection.permitted)?,
        shown_as: values(&selection.shown_as)?,
        parents: values(&selection.parents)?,
        spare: values(&selection.spare)?,
        known: known.as_ref().map(SparsePattern::view).transpose()?,
    };
    let rows = in_pool(py, threads, |job| decision::keywords(job, scores, weighing, selection))?;
    Ok(as_arrays(py, rows))
}
