//! A scan's entropy-coded data. Within it, 0xFF is followed by a stuffed zero or a restart marker.

use std::ops::Range;

use super::bits::{BitReader, PADDING};

const FIRST_RESTART: u8 = 0xD0;

/// The data of the scan that `bytes` starts with, including any markers that have no body.
pub fn scan_data(bytes: &[u8]) -> &[u8] {
    let mut end = 0;
    loop {
        end += run_without_ff(&bytes[end..]);
        match bytes.get(end + 1) {
            Some(0 | 1 | 0xD0..=0xD7 | 0xFF) => end += 1,
            _ => return &bytes[..end],
        }
    }
}

/// The MCUs between each two restart markers. A `restart_interval` of 0 means no markers.
pub fn intervals(mcus: usize, restart_interval: usize) -> impl Iterator<Item = Range<usize>> {
    let length = if restart_interval == 0 { mcus } else { restart_interval };
    (0..mcus).step_by(length).map(move |first| first..mcus.min(first + length))
}

/// Calls `read` with each interval and its bits. None if `read` fails or takes more bits than there
/// are, or if a restart marker is not the one that is due.
#[inline(always)]
pub fn read_intervals(
    mut data: &[u8],
    intervals: impl Iterator<Item = Range<usize>>,
    mut read: impl FnMut(Range<usize>, &mut BitReader) -> Option<()>,
) -> Option<()> {
    let mut unstuffed = Vec::with_capacity(data.len() + PADDING);
    for (index, mcus) in intervals.enumerate() {
        if index > 0 {
            data = data.strip_prefix(&[0xFF, FIRST_RESTART + ((index - 1) % 8) as u8])?;
        }
        data = unstuff(data, &mut unstuffed);
        let mut bits = BitReader::new(&unstuffed);
        read(mcus, &mut bits)?;
        bits.check_not_overrun()?;
    }
    Some(())
}

/// What follows the next restart marker.
pub fn after_restart(data: &[u8]) -> Option<&[u8]> {
    let at = data.windows(2).position(|pair| matches!(pair, [0xFF, 0xD0..=0xD7]))?;
    Some(&data[at + 2..])
}

/// Copies data up to the next marker into `unstuffed`, without the stuffed zeros and with the
/// padding that [`BitReader`] needs. Returns the rest, from that marker on.
pub fn unstuff<'a>(mut data: &'a [u8], unstuffed: &mut Vec<u8>) -> &'a [u8] {
    unstuffed.clear();
    loop {
        let (plain, rest) = data.split_at(run_without_ff(data));
        unstuffed.extend_from_slice(plain);
        let Some(more) = rest.strip_prefix(&[0xFF, 0]) else {
            unstuffed.extend([0; PADDING]);
            return rest;
        };
        unstuffed.push(0xFF);
        data = more;
    }
}

fn run_without_ff(bytes: &[u8]) -> usize {
    memchr::memchr(0xFF, bytes).unwrap_or(bytes.len())
}
