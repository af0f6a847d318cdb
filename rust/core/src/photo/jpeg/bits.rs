//! Reading a scan's data bit by bit.

/// The zeros that must follow the data, so that a refill can always load a whole word.
pub const PADDING: usize = 8;

/// A stream of bits, the highest of each byte first, and zeros after its end.
pub struct BitReader<'a> {
    bytes: &'a [u8],
    next_byte: usize,
    /// The next bits, from the top down, of which `count` are valid.
    buffer: u64,
    count: u8,
}

impl<'a> BitReader<'a> {
    /// `bytes` must end in [`PADDING`].
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, next_byte: 0, buffer: 0, count: 0 }
    }

    /// Whether some of the padding has been taken for data.
    #[inline(always)]
    pub fn is_overrun(&self) -> bool {
        8 * self.next_byte - usize::from(self.count) > 8 * (self.bytes.len() - PADDING)
    }

    /// [`Self::is_overrun`], for use with `?`.
    #[inline(always)]
    pub fn check_not_overrun(&self) -> Option<()> {
        (!self.is_overrun()).then_some(())
    }

    /// Buffers at least 56 bits, without a branch on how many there were.
    #[inline(always)]
    pub fn refill(&mut self) {
        let next = self.bytes.get(self.next_byte..self.next_byte + 8);
        if let Some(&bytes) = next.and_then(<[u8]>::first_chunk) {
            self.buffer |= u64::from_be_bytes(bytes) >> self.count;
        }
        self.next_byte += usize::from(63 ^ self.count) / 8;
        self.count |= 56;
    }

    /// The buffered bits, with the next one highest.
    #[inline(always)]
    pub fn peek(&self) -> u64 {
        self.buffer
    }

    /// Consumes buffered bits, and gives them as the lowest of a word. Its other bits are junk.
    #[inline(always)]
    pub fn consume(&mut self, count: u8) -> u64 {
        let consumed = self.buffer.rotate_left(count.into());
        self.buffer <<= count;
        self.count -= count;
        consumed
    }

    /// Reads any number of bits, and shifts them into `word` from below.
    #[inline(always)]
    pub fn append_to(&mut self, word: &mut u64, mut count: u32) {
        while count > self.count.into() {
            count -= u32::from(self.count);
            self.append_buffered_to(word, self.count);
            self.refill();
        }
        self.append_buffered_to(word, count as u8);
    }

    /// Reads a number of at most 64 bits.
    #[inline(always)]
    pub fn read(&mut self, count: u32) -> u64 {
        let mut number = 0;
        self.append_to(&mut number, count);
        number
    }

    #[inline(always)]
    fn append_buffered_to(&mut self, word: &mut u64, count: u8) {
        *word = *word << count | self.consume(count) & ((1 << count) - 1);
    }
}
