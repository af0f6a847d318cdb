//! Cutting scores by rank, for annotations of a fixed length.

use crate::matrix::Pattern;
use crate::{Error, Result};

/// Marks the `count` highest scores of each photo. Of equal scores, the earlier word wins.
pub fn strongest(scored: Pattern, values: &[f64], count: usize) -> Result<Vec<bool>> {
    Error::check_size("scores", scored.entries(), values.len())?;
    let (mut marks, mut entries) = (vec![false; values.len()], Vec::new());
    for row in 0..scored.rows() {
        entries.extend(scored.span(row));
        if count < entries.len() {
            entries.select_nth_unstable_by(count, |&a, &b| {
                values[b].total_cmp(&values[a]).then(a.cmp(&b))
            });
        }
        entries.drain(..).take(count).for_each(|entry| marks[entry] = true);
    }
    Ok(marks)
}
