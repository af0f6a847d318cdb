//! JPEG's Huffman codes (ITU-T T.81, annexes C and F).

use std::iter::repeat_n;

use super::bits::BitReader;

/// The bits that one table look-up sees, in decoding a code and in skipping several. At these sizes
/// the tables of all three components stay in the first-level cache.
const LOOKUP_BITS: u32 = 10;
const SKIP_BITS: u32 = 12;

/// A code of 16 bits with its coefficient takes at most 27, so that one refill serves two.
const MAX_COEFFICIENT_BITS: u8 = 11;
const STEPS_PER_REFILL: usize = 2;

/// The index of a block's last coefficient, and an advance that passes it from anywhere.
const LAST: usize = 63;
const END_OF_BLOCK: u8 = 64;

/// A code, and the coefficient that follows it.
#[derive(Clone, Copy, Default)]
struct Symbol {
    /// The length of both together.
    bits: u8,
    /// The coefficients that it stands for: a run of zeros, and one more. For the end of a block,
    /// `END_OF_BLOCK` plus what [`AcCode::EndOfBand`] holds.
    advance: u8,
    /// A one for each of the coefficient's bits.
    mask: u16,
}

impl Symbol {
    fn new(code_length: u32, run_and_size: u8) -> Option<Self> {
        let (zeros, size) = (run_and_size >> 4, run_and_size & 15);
        if size > MAX_COEFFICIENT_BITS {
            return None;
        }
        let ends_block = size == 0 && zeros < 15;
        let advance = if ends_block { zeros + END_OF_BLOCK } else { zeros + 1 };
        Some(Self { bits: code_length as u8 + size, advance, mask: (1 << size) - 1 })
    }

    fn code_length(self) -> u32 {
        u32::from(self.bits) - self.mask.count_ones()
    }

    /// Consumes the code and its coefficient, which is negative if its first bit is 0.
    #[inline(always)]
    fn read_value(&self, bits: &mut BitReader) -> i16 {
        let mask = i32::from(self.mask);
        let stored = bits.consume(self.bits) as i32 & mask;
        (if 2 * stored > mask { stored } else { stored - mask }) as i16
    }
}

/// What a code says in a progressive AC scan.
pub enum AcCode {
    /// A run of zeros, and then a coefficient. Without `has_value` that is a zero too.
    Run { zeros: u32, has_value: bool, value: i16 },
    /// This block and some after it have no more codes. Their count follows, in this many bits.
    EndOfBand { count_bits: u32 },
}

/// One Huffman table, laid out for decoding.
pub struct HuffmanTable {
    /// Indexed by the next `LOOKUP_BITS`. A longer code has a symbol of 0 bits here.
    short: [Symbol; 1 << LOOKUP_BITS],
    /// Indexed by the next 16 bits, less `first_long`.
    long: Vec<Symbol>,
    first_long: usize,
}

impl HuffmanTable {
    /// `counts` has the number of codes of each length. None if an 8-bit JPEG cannot have them.
    pub fn new(counts: &[u8; 16], symbols: &[u8]) -> Option<Self> {
        let lengths = (1..).zip(counts).flat_map(|(length, &count)| repeat_n(length, count.into()));
        let (mut short, mut long) = (Vec::with_capacity(1 << LOOKUP_BITS), Vec::new());
        for (length, &run_and_size) in lengths.zip(symbols) {
            let symbol = Symbol::new(length, run_and_size)?;
            if length <= LOOKUP_BITS {
                short.extend(repeat_n(symbol, 1 << (LOOKUP_BITS - length)));
            } else {
                long.extend(repeat_n(symbol, 1 << (16 - length)));
            }
        }
        let first_long = short.len() << (16 - LOOKUP_BITS);
        if first_long + long.len() > 1 << 16 {
            return None;
        }
        short.resize(1 << LOOKUP_BITS, Symbol::default());
        Some(Self { short: *short.first_chunk()?, long, first_long })
    }

    /// Reads how far a block's DC coefficient is from that of the block before.
    #[inline(always)]
    pub fn read_dc_difference(&self, bits: &mut BitReader) -> Option<i16> {
        bits.refill();
        Some(self.look_up(bits.peek())?.read_value(bits))
    }

    /// Gives `store` the zigzag index and value of each AC coefficient that a baseline block codes.
    #[inline(always)]
    pub fn read_ac(&self, bits: &mut BitReader, mut store: impl FnMut(usize, i16)) -> Option<()> {
        let mut index = 0;
        loop {
            bits.refill();
            for _ in 0..STEPS_PER_REFILL {
                let symbol = self.look_up(bits.peek())?;
                let value = symbol.read_value(bits);
                index += usize::from(symbol.advance);
                if index > LAST {
                    return (symbol.advance >= END_OF_BLOCK).then_some(());
                }
                store(index, value);
                if index == LAST {
                    return Some(());
                }
            }
        }
    }

    /// Reads one code of a progressive AC scan, with its coefficient.
    #[inline(always)]
    pub fn read_ac_code(&self, bits: &mut BitReader) -> Option<AcCode> {
        bits.refill();
        let symbol = self.look_up(bits.peek())?;
        let value = symbol.read_value(bits);
        if let Some(count_bits) = symbol.advance.checked_sub(END_OF_BLOCK) {
            return Some(AcCode::EndOfBand { count_bits: count_bits.into() });
        }
        let zeros = u32::from(symbol.advance) - 1;
        Some(AcCode::Run { zeros, has_value: symbol.mask != 0, value })
    }

    #[inline(always)]
    fn look_up(&self, next_bits: u64) -> Option<&Symbol> {
        match &self.short[(next_bits >> (64 - LOOKUP_BITS)) as usize] {
            Symbol { bits: 0, .. } => self.long.get((next_bits >> 48) as usize - self.first_long),
            symbol => Some(symbol),
        }
    }
}

/// All the symbols whose codes lie in one window of `SKIP_BITS`, taken together.
#[derive(Clone, Copy)]
struct Skip {
    bits: u8,
    /// The coefficients that they stand for, plus `FINAL_SKIP` if they end the block.
    advance: u8,
}

const FINAL_SKIP: u8 = 128;

/// Skips the AC coefficients of baseline blocks, several codes at each look-up.
pub struct AcSkipper<'a> {
    table: &'a HuffmanTable,
    skips: Box<[Skip; 1 << SKIP_BITS]>,
}

impl<'a> AcSkipper<'a> {
    /// Works out the skip for every window.
    pub fn new(table: &'a HuffmanTable) -> Self {
        let skip = |window: usize| Self::skip_for(table, (window as u64) << (64 - SKIP_BITS));
        Self { table, skips: Box::new(std::array::from_fn(skip)) }
    }

    fn skip_for(table: &HuffmanTable, window: u64) -> Skip {
        let (mut bits, mut advance) = (0, 0);
        while let Some(symbol) = table.look_up(window << bits)
            && u32::from(bits) + symbol.code_length() <= SKIP_BITS
            && advance < LAST as u8
        {
            bits += symbol.bits;
            if symbol.advance >= END_OF_BLOCK {
                return Skip { bits, advance: advance + FINAL_SKIP };
            }
            advance += symbol.advance;
        }
        if bits == 0 {
            // The code is longer than the window. No block has room for this advance.
            advance = LAST as u8;
        }
        Skip { bits, advance }
    }

    /// Moves to the end of the block. None if the bits are no code.
    #[inline(always)]
    pub fn skip_block(&self, bits: &mut BitReader) -> Option<()> {
        let mut index = 0;
        loop {
            bits.refill();
            for _ in 0..STEPS_PER_REFILL {
                let skip = self.skips[(bits.peek() >> (64 - SKIP_BITS)) as usize];
                let next_index = index + usize::from(skip.advance % FINAL_SKIP);
                let is_done = if next_index < LAST {
                    bits.consume(skip.bits);
                    index = next_index;
                    skip.advance >= FINAL_SKIP
                } else {
                    // A full block has no end code, so a skip could run on into the next block.
                    let symbol = self.table.look_up(bits.peek())?;
                    bits.consume(symbol.bits);
                    index += usize::from(symbol.advance);
                    index >= LAST
                };
                if is_done {
                    return Some(());
                }
            }
        }
    }
}
