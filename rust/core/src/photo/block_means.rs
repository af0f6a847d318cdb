//! A JPEG at an eighth of its size, without decoding its detail.
//!
//! The first coefficient of each 8 by 8 block is the block's mean. A general decoder still reads
//! the other 63 one by one, which is most of its time at this size; here they are leapt over.

use super::huffman::{Bits, Codes, Skipper};
use super::jpeg::{Component, Jpeg, big_endian};
use crate::simd::{Level, vectorized};

/// The standard allows no more in one unit of a scan.
const MOST_BLOCKS_PER_UNIT: usize = 10;

/// RGB with a pixel for each block: an eighth of the width and height, rounded up.
///
/// None unless the file is what cameras write, one whole YCbCr scan in Huffman codes. The caller
/// then turns to a general decoder, which also judges whether the file is damaged.
pub fn block_means(level: Level, jpeg: &Jpeg) -> Option<Vec<u8>> {
    let [luma, blue, red] = jpeg.components.as_slice() else { return None };
    let plain_chroma = [blue, red].iter().all(|chroma| (chroma.across, chroma.down) == (1, 1));
    let plain_luma = (1..=MOST_BLOCKS_PER_UNIT - 2).contains(&(luma.across * luma.down));
    if !(jpeg.is_sequential_huffman() && plain_chroma && plain_luma) || jpeg.stored_as_rgb {
        return None;
    }
    let units_across = jpeg.width.div_ceil(8 * luma.across);
    let units = units_across * jpeg.height.div_ceil(8 * luma.down);
    let means = read_units(level, jpeg, units)?;

    let (width, height) = (jpeg.width.div_ceil(8), jpeg.height.div_ceil(8));
    let luma_blocks = luma.across * luma.down;
    let mut rgb = Vec::with_capacity(width * height + luma.across);
    let unit_rows = means.chunks_exact(units_across * (luma_blocks + 2));
    let rows = unit_rows.flat_map(|units| (0..luma.down).map(move |down| (units, down)));
    for (y, (units, down)) in rows.take(height).enumerate() {
        for unit in units.chunks_exact(luma_blocks + 2) {
            let tint = tint(unit[luma_blocks], unit[luma_blocks + 1]);
            let greys = unit[down * luma.across..][..luma.across].iter();
            rgb.extend(greys.map(|&grey| tint.map(|shift| to_byte(i32::from(grey) + shift))));
        }
        rgb.truncate((y + 1) * width);
    }
    Some(rgb.into_flattened())
}

/// What reads one component's blocks.
struct Channel<'a> {
    blocks_per_unit: usize,
    step: i32,
    mean: Codes<'a>,
    detail: &'a Skipper<'a>,
}

/// The mean of every block, in the order of the file.
fn read_units(level: Level, jpeg: &Jpeg, units: usize) -> Option<Vec<u8>> {
    let &[3, id0, tables0, id1, tables1, id2, tables2, ..] = jpeg.scan_header else { return None };
    let in_order = jpeg.components.iter().map(|component| component.id).eq([id0, id1, id2]);
    if !in_order || tables1 != tables2 {
        return None;
    }
    let skipper = |tables: u8| huffman_table(jpeg, 0x10 | tables & 15).map(Skipper::new);
    let (luma, chroma) = (skipper(tables0)?, skipper(tables1)?);
    let channel = |index: usize, tables: u8, detail| {
        let component = &jpeg.components[index];
        Some(Channel {
            blocks_per_unit: component.across * component.down,
            step: quantisation_step(jpeg, component)?,
            mean: huffman_table(jpeg, tables >> 4)?,
            detail,
        })
    };
    let channels =
        [channel(0, tables0, &luma)?, channel(1, tables1, &chroma)?, channel(2, tables2, &chroma)?];

    let interval = if jpeg.restart_interval == 0 { units } else { jpeg.restart_interval };
    let (mut rest, mut bytes, mut means) = (jpeg.scan, Vec::new(), Vec::new());
    for (number, first) in (0..units).step_by(interval).enumerate() {
        if number > 0 {
            rest = rest.strip_prefix(&[0xFF, 0xD0 + ((number - 1) % 8) as u8])?;
        }
        rest = unstuff(rest, &mut bytes);
        let count = interval.min(units - first);
        vectorized(
            level,
            #[inline(always)]
            || read_interval(&channels, Bits::new(&bytes), count, &mut means),
        )?;
    }
    Some(means)
}

#[inline(always)]
fn read_interval(
    channels: &[Channel; 3],
    mut bits: Bits,
    units: usize,
    means: &mut Vec<u8>,
) -> Option<()> {
    let mut coefficients = [0i16; 3];
    for _ in 0..units {
        for (channel, coefficient) in channels.iter().zip(&mut coefficients) {
            for _ in 0..channel.blocks_per_unit {
                let difference = channel.mean.read_difference(&mut bits)?;
                channel.detail.skip_detail(&mut bits)?;
                *coefficient = coefficient.wrapping_add(difference as i16);
                means.push(to_byte(((i32::from(*coefficient) * channel.step + 4) >> 3) + 128));
            }
        }
        if bits.is_overrun() {
            return None;
        }
    }
    Some(())
}

/// Copies coded data up to the next marker into `bytes`, less the zero that follows each 0xFF and
/// with the padding that `Bits` needs. Gives what is left.
fn unstuff<'a>(mut coded: &'a [u8], bytes: &mut Vec<u8>) -> &'a [u8] {
    bytes.clear();
    loop {
        let (plain, rest) = coded.split_at(run_without_ff(coded));
        bytes.extend_from_slice(plain);
        let Some(more) = rest.strip_prefix(&[0xFF, 0]) else {
            bytes.extend([0; 8]);
            return rest;
        };
        bytes.push(0xFF);
        coded = more;
    }
}

fn run_without_ff(bytes: &[u8]) -> usize {
    const ONES: u128 = u128::MAX / 255;
    let (words, tail) = bytes.as_chunks();
    for (index, &word) in words.iter().enumerate() {
        // Adding one to the low seven bits carries into the top bit only if all seven are set.
        let word = u128::from_le_bytes(word);
        let found = ((word & (0x7F * ONES)) + ONES) & word & (0x80 * ONES);
        if found != 0 {
            return 16 * index + found.trailing_zeros() as usize / 8;
        }
    }
    16 * words.len() + tail.iter().take_while(|&&byte| byte != 0xFF).count()
}

/// The last definition of a table; `wanted` has its class in the high half.
fn huffman_table<'a>(jpeg: &Jpeg<'a>, wanted: u8) -> Option<Codes<'a>> {
    let mut found = None;
    for mut rest in jpeg.huffman_tables.iter().copied() {
        while let Some((&name, table)) = rest.split_first() {
            let (counts, table) = table.split_first_chunk()?;
            let values;
            (values, rest) = table.split_at_checked(counts.map(usize::from).iter().sum())?;
            found = if name == wanted { Some((counts, values)) } else { found };
        }
    }
    found.map(|(counts, values)| Codes::new(counts, values))
}

/// What one unit of a component's first coefficient is worth.
fn quantisation_step(jpeg: &Jpeg, component: &Component) -> Option<i32> {
    let mut found = None;
    for mut rest in jpeg.quantisation_tables.iter().copied() {
        while let &[name, first, second, ..] = rest {
            let wide = name >> 4 != 0;
            let step = big_endian(if wide { [first, second] } else { [0, first] }) as i32;
            found = if name & 15 == component.quantisation_table { Some(step) } else { found };
            rest = rest.get(if wide { 129 } else { 65 }..)?;
        }
    }
    found
}

/// What JFIF's chroma adds to grey in red, green and blue, with 16 bits of fraction.
fn tint(blue: u8, red: u8) -> [i32; 3] {
    let (blue, red) = (i32::from(blue) - 128, i32::from(red) - 128);
    [91_881 * red, -22_554 * blue - 46_802 * red, 116_130 * blue].map(|sum| (sum + 32_768) >> 16)
}

fn to_byte(value: i32) -> u8 {
    value.clamp(0, 255) as u8
}
