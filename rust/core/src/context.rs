//! How far a photo lies, in time or on the globe, from the nearest example of each word.

use crate::matrix::Matrix;
use crate::pool::Job;
use crate::transfer::TValues;
use crate::{Error, Result};

/// Points of a few coordinates, each in a group such as a trip.
#[derive(Debug, Clone, Copy)]
pub struct Points<'a> {
    /// A row for each point. One that holds NaN is near to nothing.
    pub coordinates: Matrix<'a, f64>,
    /// Points of one group are never matched, unless its number is negative.
    pub groups: &'a [i64],
}

/// For each query, the words that have an example within `radius`, and the least distance to one.
///
/// The `examples` ascend by their first coordinate, and each is of one of `words`.
pub fn nearest_examples(
    job: &Job,
    queries: Points,
    examples: Points,
    words: &[i32],
    radius: f64,
) -> Result<TValues> {
    let (from, to) = (queries.coordinates, examples.coordinates);
    Error::check_size("coordinates", to.columns(), from.columns())?;
    Error::check_size("groups of queries", from.rows(), queries.groups.len())?;
    Error::check_size("groups of examples", to.rows(), examples.groups.len())?;
    Error::check_size("words", to.rows(), words.len())?;
    let firsts: Vec<f64> = (0..to.rows()).map(|example| to.row(example)[0]).collect();
    if words.iter().any(|&word| word < 0) {
        return Err(Error::Damaged("examples"));
    }
    let mut least = vec![f64::INFINITY; words.iter().max().map_or(0, |&last| last as usize + 1)];
    let (mut found, mut near) = (TValues::default(), Vec::new());
    for (query, &group) in queries.groups.iter().enumerate() {
        job.check()?;
        let point = from.row(query);
        let start = firsts.partition_point(|&first| first < point[0] - radius);
        let end = firsts.partition_point(|&first| first <= point[0] + radius);
        for example in (start..end).filter(|&at| group < 0 || examples.groups[at] != group) {
            let square: f64 = point.iter().zip(to.row(example)).map(|(a, b)| (a - b).powi(2)).sum();
            if square <= radius * radius {
                let least = &mut least[words[example] as usize];
                near.extend(least.is_infinite().then_some(words[example]));
                *least = least.min(square);
            }
        }
        near.sort_unstable();
        found.lengths.push(near.len() as i64);
        for word in near.drain(..) {
            found.words.push(word);
            found.values.push(std::mem::replace(&mut least[word as usize], f64::INFINITY).sqrt());
        }
    }
    Ok(found)
}
