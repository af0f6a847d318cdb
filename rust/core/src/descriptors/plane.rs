//! One channel of an image.

/// A value for each pixel, row by row from the top left. It is never empty.
#[derive(Debug, Clone, PartialEq)]
pub struct Plane<T> {
    values: Vec<T>,
    width: usize,
    height: usize,
}

impl<T: Copy + Default> Plane<T> {
    pub(super) fn new(values: Vec<T>, width: usize) -> Self {
        debug_assert!(!values.is_empty() && values.len().is_multiple_of(width));
        Self { height: values.len() / width, values, width }
    }

    pub(super) fn zeros(width: usize, height: usize) -> Self {
        Self::new(vec![T::default(); width * height], width)
    }

    /// Pixels across.
    #[inline]
    pub fn width(&self) -> usize {
        self.width
    }

    /// Pixels down.
    #[inline]
    pub fn height(&self) -> usize {
        self.height
    }

    /// Every row, end to end.
    #[inline]
    pub fn values(&self) -> &[T] {
        &self.values
    }

    #[inline]
    pub(super) fn values_mut(&mut self) -> &mut [T] {
        &mut self.values
    }

    /// One row.
    #[inline]
    pub fn row(&self, y: usize) -> &[T] {
        &self.values[y * self.width..][..self.width]
    }

    #[inline]
    pub(super) fn row_mut(&mut self, y: usize) -> &mut [T] {
        &mut self.values[y * self.width..][..self.width]
    }

    /// Row `y + offset`, or the top or bottom row if that lies outside.
    #[inline]
    pub(super) fn row_near(&self, y: usize, offset: isize) -> &[T] {
        self.row(y.saturating_add_signed(offset).min(self.height() - 1))
    }

    // `collect` is not inlined, so its loop would miss the caller's instruction set.
    #[inline(always)]
    pub(super) fn map<U: Copy + Default>(&self, convert: impl Fn(T) -> U) -> Plane<U> {
        let mut mapped = Plane::zeros(self.width, self.height());
        for (to, &from) in mapped.values.iter_mut().zip(&self.values) {
            *to = convert(from);
        }
        mapped
    }

    /// Makes one value of each 2 x 2, given in reading order. Both sides must be even.
    #[inline(always)]
    pub(super) fn map_quads<U: Copy + Default>(&self, merge: impl Fn([T; 4]) -> U) -> Plane<U> {
        let mut merged = Plane::zeros(self.width / 2, self.height / 2);
        for y in 0..merged.height {
            let quads = self.row(2 * y).as_chunks().0.iter().zip(self.row(2 * y + 1).as_chunks().0);
            for (to, (&[a, b], &[c, d])) in merged.row_mut(y).iter_mut().zip(quads) {
                *to = merge([a, b, c, d]);
            }
        }
        merged
    }

    /// This plane with its edge pixels repeated `margin` times on every side.
    pub(super) fn padded(&self, margin: usize) -> Self {
        let mut padded = Self::zeros(self.width + 2 * margin, self.height() + 2 * margin);
        for y in 0..padded.height() {
            let from = self.row_near(y, -(margin as isize));
            let to = padded.row_mut(y);
            to[..margin].fill(from[0]);
            to[margin..][..self.width].copy_from_slice(from);
            to[margin + self.width..].fill(from[self.width - 1]);
        }
        padded
    }

    /// The runs of `length` pixels that start at each of the nine places whose top left is in
    /// column 0 of row `y`. Index `x` of them is then the 3 x 3 neighbourhood at column `x`.
    #[inline(always)]
    pub(super) fn neighbourhoods(&self, y: usize, length: usize) -> [[&[T]; 3]; 3] {
        [
            thrice(self.row(y), length),
            thrice(self.row(y + 1), length),
            thrice(self.row(y + 2), length),
        ]
    }
}

#[inline(always)]
fn thrice<T>(row: &[T], length: usize) -> [&[T]; 3] {
    [&row[..length], &row[1..][..length], &row[2..][..length]]
}

/// Converts three channels to `N` others, pixel by pixel.
#[inline(always)]
pub(super) fn map_channels<T: Copy + Default, U: Copy + Default, const N: usize>(
    [first, second, third]: &[Plane<T>; 3],
    convert: impl Fn([T; 3]) -> [U; N],
) -> [Plane<U>; N] {
    let count = first.values.len();
    let from = [&first.values[..count], &second.values[..count], &third.values[..count]];
    let mut mapped = [(); N].map(|()| Plane::zeros(first.width, first.height));
    let mut to = mapped.each_mut().map(|plane| plane.values.as_mut_slice());
    for channel in &mut to {
        // Lengths that the compiler can see spare the loop its bounds checks.
        *channel = &mut std::mem::take(channel)[..count];
    }
    for at in 0..count {
        for (channel, value) in to.iter_mut().zip(convert([from[0][at], from[1][at], from[2][at]]))
        {
            channel[at] = value;
        }
    }
    mapped
}
