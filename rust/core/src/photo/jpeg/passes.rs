//! The scans of any JPEG, each a pass over some channels and coefficients, and whether one holds
//! all of its blocks.

use super::band::BandSkipper;
use super::header::{HUFFMAN_TABLES, Jpeg, RESTART_INTERVAL};
use super::huffman::{Bits, Skipper};
use super::segments::{SCAN, Segments, big_endian};
use super::{coded, tables};
use crate::simd::{Level, vectorized};

/// What one scan holds.
pub struct Pass<'a> {
    /// The number of each of its channels, and the names of that channel's tables.
    pub channels: Vec<(usize, u8)>,
    /// A one for each of its coefficients. The lowest is the block's mean.
    pub band: u64,
    /// Whether it adds a bit to coefficients that earlier scans began.
    pub refines: bool,
    /// Whether it brings them down to their last bit.
    pub finishes: bool,
    pub coded: &'a [u8],
    /// Where `coded` ends in [`Jpeg::scan`].
    pub end: usize,
    restart_interval: usize,
    /// How many of the file's segments of Huffman tables come before it.
    tables: usize,
}

/// How a scan's data compares with its blocks.
#[derive(Clone, Copy, PartialEq)]
pub enum Supply {
    Enough,
    RunsOut,
    /// The codes are arithmetic, which may leave their end unsaid, or are damaged.
    Unknown,
}

/// The scans up to the end of the image, or up to the first thing that cannot be part of it.
pub struct Passes<'a> {
    pub all: Vec<Pass<'a>>,
    jpeg: &'a Jpeg<'a>,
    huffman_tables: Vec<&'a [u8]>,
}

impl<'a> Passes<'a> {
    pub fn of(jpeg: &'a Jpeg) -> Self {
        let mut passes = Self { all: vec![], jpeg, huffman_tables: jpeg.huffman_tables.clone() };
        let (mut segments, mut interval) = (Segments(jpeg.scan), jpeg.restart_interval);
        let mut next = Some((SCAN, jpeg.scan_header));
        while let Some(segment) = next {
            match segment {
                (SCAN, header) => {
                    let Some(pass) = passes.read(header, segments.0, interval) else { break };
                    segments.0 = &jpeg.scan[pass.end..];
                    passes.all.push(pass);
                }
                (HUFFMAN_TABLES, body) => passes.huffman_tables.push(body),
                (RESTART_INTERVAL, &[high, low]) => interval = big_endian([high, low]),
                // Other tables, the number of lines, and metadata.
                (0xCC | 0xDB | 0xDC | 0xE0..=0xEF | 0xFE, _) => {}
                _ => break,
            }
            next = if jpeg.is_one_scan() { None } else { segments.next() };
        }
        passes
    }

    fn read(&self, header: &[u8], rest: &'a [u8], restart_interval: usize) -> Option<Pass<'a>> {
        let (&count, header) = header.split_first()?;
        let (named, &[first, last, bits]) = header.split_last_chunk()?;
        let mut channels = Vec::new();
        for &[id, names] in named.as_chunks().0 {
            // Some writers give several channels one name.
            let is_next = |&at: &usize| {
                self.jpeg.components[at].id == id && channels.iter().all(|&(taken, _)| taken != at)
            };
            channels.push(((0..self.jpeg.channels()).find(is_next)?, names));
        }
        // Decoders ignore these three in a sequential file, and some phones leave them at zero.
        let (first, last, bits) =
            if self.jpeg.is_progressive() { (first, last, bits) } else { (0, 63, 0) };
        if count == 0 || channels.len() != usize::from(count) || first > last || last > 63 {
            return None;
        }
        let coded = coded::of_scan(rest);
        Some(Pass {
            channels,
            band: u64::MAX << first & u64::MAX >> (63 - last),
            refines: bits >> 4 != 0,
            finishes: bits & 15 == 0,
            coded,
            end: self.jpeg.scan.len() - rest.len() + coded.len(),
            restart_interval,
            tables: self.huffman_tables.len(),
        })
    }

    /// How many units a scan has. A unit is one block, or a few of each of several channels.
    pub fn units(&self, pass: &Pass) -> usize {
        let along = |axis: usize, pixels: usize| {
            let blocks = |channel: usize| self.jpeg.components[channel].unit[axis];
            let most = (0..self.jpeg.channels()).map(blocks).fold(1, usize::max);
            let share = if let [(only, _)] = pass.channels[..] { blocks(only) } else { 1 };
            (pixels * share).div_ceil(8 * most)
        };
        along(0, self.jpeg.width) * along(1, self.jpeg.height)
    }

    /// Walks a scan's codes. `marked` passes from each scan of a channel's detail to the next.
    pub fn supply(&self, level: Level, pass: &Pass, marked: &mut Vec<u64>) -> Supply {
        let supply = match (self.jpeg.is_huffman(), pass.band & 1 == 1) {
            (true, true) => self.walk_means(level, pass),
            (true, false) => self.walk_band(level, pass, marked),
            _ => None,
        };
        supply.unwrap_or(Supply::Unknown)
    }

    /// A scan of each block's mean, and in a sequential file of its detail too.
    fn walk_means(&self, level: Level, pass: &Pass) -> Option<Supply> {
        let table = |name| tables::defined_or_usual(&self.huffman_tables[..pass.tables], name);
        let mut codes = Vec::new();
        for &(channel, names) in &pass.channels {
            let [across, down] = self.jpeg.components[channel].unit;
            let blocks = if pass.channels.len() == 1 { 1 } else { across * down };
            let mean = if pass.refines { None } else { Some(table(tables::mean(names))?) };
            let detail = if pass.band == 1 { None } else { Some(table(tables::detail(names))?) };
            codes.push((blocks, mean, detail));
        }
        let skippers: Vec<_> = codes.iter().map(|each| each.2.as_ref().map(Skipper::new)).collect();
        Some(self.walk(
            level,
            pass,
            #[inline(always)]
            |units, bits| {
                for _ in units {
                    for ((blocks, mean, _), skipper) in codes.iter().zip(&skippers) {
                        for _ in 0..*blocks {
                            match mean {
                                Some(mean) => _ = mean.read_difference(bits)?,
                                None => bits.skip(1),
                            }
                            if let Some(skipper) = skipper {
                                skipper.skip_detail(bits)?;
                            }
                        }
                    }
                    (!bits.is_overrun()).then_some(())?;
                }
                Some(())
            },
        ))
    }

    fn walk_band(&self, level: Level, pass: &Pass, marked: &mut Vec<u64>) -> Option<Supply> {
        let [(_, names)] = pass.channels[..] else { return None };
        let codes = tables::defined(&self.huffman_tables[..pass.tables], tables::detail(names))?;
        marked.resize(self.units(pass), 0);
        Some(self.walk(
            level,
            pass,
            #[inline(always)]
            |blocks, bits| {
                let mut skipper = BandSkipper::new(&codes, pass.band, pass.refines);
                for block in &mut marked[blocks] {
                    skipper.skip_block(bits, block)?;
                    (!bits.is_overrun()).then_some(())?;
                }
                Some(())
            },
        ))
    }

    /// Gives `skip` the units and bits between each two restarts. Damage ends at a restart, so
    /// only the last stretch counts.
    #[inline(always)]
    fn walk(
        &self,
        level: Level,
        pass: &Pass,
        mut skip: impl FnMut(std::ops::Range<usize>, &mut Bits) -> Option<()>,
    ) -> Supply {
        let units = self.units(pass);
        let interval = if pass.restart_interval == 0 { units } else { pass.restart_interval };
        let (mut rest, mut bytes) = (Some(pass.coded), Vec::with_capacity(pass.coded.len() + 8));
        let mut supply = Supply::RunsOut;
        for first in (0..units).step_by(interval) {
            let Some(stretch) = rest else { return Supply::RunsOut };
            rest = coded::after_restart(coded::unstuff(stretch, &mut bytes));
            supply = vectorized(
                level,
                #[inline(always)]
                || {
                    let mut bits = Bits::new(&bytes);
                    match skip(first..units.min(first + interval), &mut bits) {
                        Some(()) => Supply::Enough,
                        None if bits.is_overrun() => Supply::RunsOut,
                        None => Supply::Unknown,
                    }
                },
            );
        }
        supply
    }
}
