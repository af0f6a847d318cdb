//! A file's Huffman and quantisation tables.

use super::header::Jpeg;
use super::huffman::HuffmanTable;
use super::segments::big_endian;

const FIRST_AC_SLOT: usize = 0x10;

/// The slot of a component's DC table, from its byte in a scan's header.
pub fn dc_slot(selectors: u8) -> usize {
    usize::from(selectors >> 4)
}

/// The slot of its AC table.
pub fn ac_slot(selectors: u8) -> usize {
    FIRST_AC_SLOT + usize::from(selectors & 15)
}

/// A Huffman table as a file states it.
#[derive(Debug, Clone, Copy)]
struct Definition<'a> {
    /// The number of codes of each length, from 1 to 16 bits.
    counts: &'a [u8; 16],
    symbols: &'a [u8],
}

/// The latest definition in each slot.
#[derive(Debug, Default, Clone, Copy)]
pub struct HuffmanSlots<'a> {
    definitions: [Option<Definition<'a>>; 2 * FIRST_AC_SLOT],
    /// Whether a segment ended within a table. No definition is trusted after that.
    is_malformed: bool,
    /// Whether any table so far breaks a rule of the standard that libjpeg enforces.
    has_invalid: bool,
}

impl<'a> HuffmanSlots<'a> {
    /// Takes the tables in the body of a DHT segment.
    pub fn define(&mut self, mut body: &'a [u8]) {
        self.has_invalid |= body.is_empty();
        while let Some((&slot, rest)) = body.split_first() {
            let Some((definition, rest)) = Definition::read(rest) else {
                self.is_malformed = true;
                return;
            };
            self.has_invalid |= !definition.is_valid_in(slot);
            if let Some(entry) = self.definitions.get_mut(usize::from(slot)) {
                *entry = Some(definition);
            }
            body = rest;
        }
    }

    pub fn are_valid(&self) -> bool {
        !self.is_malformed && !self.has_invalid
    }

    pub fn is_defined(&self, slot: usize) -> bool {
        !self.is_malformed && self.definitions[slot].is_some()
    }

    /// The table that the file defines in a slot.
    pub fn table(&self, slot: usize) -> Option<HuffmanTable> {
        let definition = self.definitions[slot].filter(|_| !self.is_malformed)?;
        HuffmanTable::new(definition.counts, definition.symbols)
    }

    /// The same, or the table that decoders assume where a Motion JPEG frame defines none.
    pub fn table_or_standard(&self, slot: usize) -> Option<HuffmanTable> {
        if self.is_defined(slot) { self.table(slot) } else { standard(slot) }
    }
}

impl<'a> Definition<'a> {
    /// The definition that `bytes` starts with, and what follows it.
    fn read(bytes: &'a [u8]) -> Option<(Self, &'a [u8])> {
        let (counts, rest) = bytes.split_first_chunk()?;
        let (symbols, rest) = rest.split_at_checked(counts.map(usize::from).iter().sum())?;
        Some((Self { counts, symbols }, rest))
    }

    fn is_valid_in(self, slot: u8) -> bool {
        // No code may be all ones, so the codes must leave some of the 16-bit patterns unused.
        let patterns =
            (1..=16).zip(self.counts).map(|(length, &count)| usize::from(count) << (16 - length));
        let has_valid_symbols = match slot {
            0x00..=0x03 => self.symbols.iter().all(|&size| size <= 15),
            0x10..=0x13 => true,
            _ => false,
        };
        has_valid_symbols && self.symbols.len() <= 256 && patterns.sum::<usize>() < 1 << 16
    }
}

/// The tables of ITU-T T.81, annex K.3. The symbols that are not listed follow in rising order.
fn standard(slot: usize) -> Option<HuffmanTable> {
    let (counts, listed): (_, &[u8]) = match slot {
        0x00 => ([0, 1, 5, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0, 0, 0, 0], b""),
        0x01 => ([0, 3, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0, 0], b""),
        0x10 => (
            [0, 2, 1, 3, 3, 2, 4, 3, 5, 5, 4, 4, 0, 0, 1, 125],
            b"\x01\x02\x03\x00\x04\x11\x05\x12\x21\x31\x41\x06\x13\x51\x61\x07\x22\x71\x14\x32\
              \x81\x91\xA1\x08\x23\x42\xB1\xC1\x15\x52\xD1\xF0\x24\x33\x62\x72\x82",
        ),
        0x11 => (
            [0, 2, 1, 2, 4, 4, 3, 4, 7, 5, 4, 4, 0, 1, 2, 119],
            b"\x00\x01\x02\x03\x11\x04\x05\x21\x31\x06\x12\x41\x51\x07\x61\x71\x13\x22\x32\x81\
              \x08\x14\x42\x91\xA1\xB1\xC1\x09\x23\x33\x52\xF0\x15\x62\x72\xD1\x0A\x16\x24\x34\
              \xE1\x25\xF1",
        ),
        _ => return None,
    };
    let is_symbol = |&byte: &u8| listed.is_empty() || (1..=10).contains(&(byte & 15));
    let others = (0..=u8::MAX).filter(is_symbol).filter(|byte| !listed.contains(byte));
    HuffmanTable::new(&counts, &listed.iter().copied().chain(others).collect::<Vec<_>>())
}

/// The last definition of a quantisation table, whose factors take one byte each or two.
pub fn quantisation(jpeg: &Jpeg, wanted: u8) -> Option<[i32; 64]> {
    let mut found = None;
    for &segment in &jpeg.quantisation_tables {
        for_each_quantisation(segment, |slot, factors| {
            if slot == wanted {
                found = Some(factors);
            }
        })?;
    }
    found
}

/// Visits the slot and factors of each table in a DQT segment. None if it ends within one.
pub fn for_each_quantisation(mut body: &[u8], mut visit: impl FnMut(u8, [i32; 64])) -> Option<()> {
    while let Some((&precision_and_slot, rest)) = body.split_first() {
        let factors = if precision_and_slot >> 4 == 0 {
            let (bytes, rest) = rest.split_first_chunk()?;
            body = rest;
            bytes.map(i32::from)
        } else {
            let (bytes, rest) = rest.split_first_chunk::<128>()?;
            body = rest;
            std::array::from_fn(|at| big_endian([bytes[2 * at], bytes[2 * at + 1]]) as i32)
        };
        visit(precision_and_slot & 15, factors);
    }
    Some(())
}
