//! JPEG's Huffman codes (ITU-T T.81, annexes C and F), read for each block's mean alone.

/// The bits that one look-up sees. At 12 a table takes 8 KiB, so that both that a colour photo
/// uses stay in the first-level cache.
const WINDOW: u32 = 12;
const SHORT_CODE: u32 = 10;
const LONGEST_CODE: u32 = 16;
const COEFFICIENTS: u32 = 64;

/// A stream of bits, the highest of each byte first, and zeros after its end.
pub struct Bits<'a> {
    bytes: &'a [u8],
    next_byte: usize,
    ahead: u64,
    count: u32,
}

impl<'a> Bits<'a> {
    /// `bytes` must end in eight bytes of padding.
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, next_byte: 0, ahead: 0, count: 0 }
    }

    /// Whether some of the padding has been taken for data.
    pub fn is_overrun(&self) -> bool {
        8 * self.next_byte - self.count as usize > 8 * (self.bytes.len() - 8)
    }

    /// Makes at least 56 bits ready, without a branch on how many there were.
    #[inline(always)]
    fn refill(&mut self) {
        let next = self.bytes.get(self.next_byte..).and_then(<[u8]>::first_chunk);
        self.ahead |= next.map_or(0, |&bytes| u64::from_be_bytes(bytes)) >> self.count;
        self.next_byte += (63 - self.count as usize) / 8;
        self.count |= 56;
    }

    #[inline(always)]
    fn peek(&self, count: u32) -> u32 {
        (self.ahead >> 1 >> (63 - count)) as u32
    }

    #[inline(always)]
    fn skip(&mut self, count: u32) {
        self.ahead <<= count;
        self.count -= count;
    }
}

/// A code's meaning: a run of zeros in the high half of `value`, and in the low half how many bits
/// of a coefficient follow.
#[derive(Clone, Copy)]
struct Symbol {
    length: u8,
    value: u8,
}

impl Symbol {
    fn coefficient_bits(self) -> u32 {
        u32::from(self.value & 15)
    }

    fn all_bits(self) -> u32 {
        u32::from(self.length) + self.coefficient_bits()
    }

    /// The coefficients that it stands for, or None if it ends the block.
    fn span(self) -> Option<u32> {
        (self.value & 15 != 0 || self.value == 0xF0).then_some(u32::from(self.value >> 4) + 1)
    }
}

/// One table of codes.
pub struct Codes<'a> {
    counts: &'a [u8; LONGEST_CODE as usize],
    values: &'a [u8],
    short: Box<[Symbol; 1 << SHORT_CODE]>,
}

/// Stands in `short` for the start of a longer code.
const LONG: Symbol = Symbol { length: 0, value: 0 };

impl<'a> Codes<'a> {
    /// `counts` has the number of codes of each length, and `values` their meanings in order.
    pub fn new(counts: &'a [u8; LONGEST_CODE as usize], values: &'a [u8]) -> Self {
        let mut codes = Self { counts, values, short: Box::new([LONG; _]) };
        for prefix in 0..1 << SHORT_CODE {
            let found = codes.search(prefix << (LONGEST_CODE - SHORT_CODE));
            let short = found.filter(|symbol| u32::from(symbol.length) <= SHORT_CODE);
            codes.short[prefix as usize] = short.unwrap_or(LONG);
        }
        codes
    }

    /// Reads how far a block's first coefficient is from that of the block before.
    #[inline(always)]
    pub fn read_difference(&self, bits: &mut Bits) -> Option<i32> {
        bits.refill();
        let symbol = self.decode(bits.peek(LONGEST_CODE))?;
        bits.skip(symbol.length.into());
        let size = symbol.coefficient_bits();
        let magnitude = bits.peek(size) as i32;
        bits.skip(size);
        Some(if 2 * magnitude < 1 << size { magnitude + 1 - (1 << size) } else { magnitude })
    }

    /// The symbol that 16 bits start with.
    #[inline(always)]
    fn decode(&self, bits: u32) -> Option<Symbol> {
        match self.short[(bits >> (LONGEST_CODE - SHORT_CODE)) as usize] {
            Symbol { length: 0, .. } => self.search(bits),
            symbol => Some(symbol),
        }
    }

    fn search(&self, bits: u32) -> Option<Symbol> {
        let (mut first_code, mut first_value) = (0, 0);
        for (length, count) in (1..).zip(self.counts.map(u32::from)) {
            let place = (bits >> (LONGEST_CODE - length)).wrapping_sub(first_code);
            if place < count {
                let value = *self.values.get((first_value + place) as usize)?;
                return Some(Symbol { length: length as u8, value });
            }
            (first_code, first_value) = (2 * (first_code + count), first_value + count);
        }
        None
    }
}

/// All the symbols whose codes lie in one window, taken together.
#[derive(Clone, Copy)]
struct Leap {
    /// The bits that they take, plus `ENDS_BLOCK` if the last of them does.
    bits: u8,
    /// The coefficients that they stand for.
    span: u8,
}

const ENDS_BLOCK: u8 = 128;

/// Passes over the 63 coefficients that hold a block's detail, several at each step.
pub struct Skipper<'a> {
    codes: Codes<'a>,
    leaps: Box<[Leap; 1 << WINDOW]>,
}

impl<'a> Skipper<'a> {
    /// Works out the leap for every window.
    pub fn new(codes: Codes<'a>) -> Self {
        let leaps = Box::new(std::array::from_fn(|window| Self::leap(&codes, window as u32)));
        Self { codes, leaps }
    }

    fn leap(codes: &Codes, window: u32) -> Leap {
        let (mut bits, mut span) = (0, 0);
        while bits < WINDOW
            && let Some(symbol) = codes.decode((window << (LONGEST_CODE - WINDOW + bits)) & 0xFFFF)
            && bits + u32::from(symbol.length) <= WINDOW
        {
            bits += symbol.all_bits();
            match symbol.span() {
                Some(more) => span += more,
                None => return Leap { bits: bits as u8 | ENDS_BLOCK, span: span as u8 },
            }
        }
        // A code longer than the window gets a span that no block has room for.
        Leap { bits: bits as u8, span: if bits == 0 { COEFFICIENTS } else { span } as u8 }
    }

    /// Moves to the end of the block. None if the bits are no code.
    #[inline(always)]
    pub fn skip_detail(&self, bits: &mut Bits) -> Option<()> {
        let mut next = 1;
        loop {
            // At least a window is left from the last refill, so the look-up need not wait for it.
            let leap = self.leaps[bits.peek(WINDOW) as usize];
            bits.refill();
            if next + u32::from(leap.span) < COEFFICIENTS {
                bits.skip(u32::from(leap.bits) % 64);
                next += u32::from(leap.span);
                if leap.bits >= ENDS_BLOCK {
                    return Some(());
                }
            } else {
                // A full block has no end code, so a leap could run on into the next one.
                let symbol = self.codes.decode(bits.peek(LONGEST_CODE))?;
                bits.skip(symbol.all_bits());
                next += symbol.span().unwrap_or(COEFFICIENTS);
                if next >= COEFFICIENTS {
                    return Some(());
                }
            }
        }
    }
}
