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

    pub(super) fn transposed(&self) -> Self {
        let mut transposed = Self::zeros(self.height(), self.width);
        for x in 0..self.width {
            let rows = self.values.chunks_exact(self.width);
            for (to, row) in transposed.row_mut(x).iter_mut().zip(rows) {
                *to = row[x];
            }
        }
        transposed
    }
}

#[inline(always)]
fn thrice<T>(row: &[T], length: usize) -> [&[T]; 3] {
    [&row[..length], &row[1..][..length], &row[2..][..length]]
}

/// Converts three channels to three others, pixel by pixel.
#[inline(always)]
pub(super) fn map_channels<T: Copy + Default, U: Copy + Default>(
    [first, second, third]: &[Plane<T>; 3],
    convert: impl Fn([T; 3]) -> [U; 3],
) -> [Plane<U>; 3] {
    let count = first.values.len();
    let from = [&first.values[..count], &second.values[..count], &third.values[..count]];
    let mut mapped = [(); 3].map(|()| Plane::zeros(first.width, first.height()));
    let [a, b, c] = &mut mapped;
    let (a, b, c) = (&mut a.values[..count], &mut b.values[..count], &mut c.values[..count]);
    for at in 0..count {
        [a[at], b[at], c[at]] = convert([from[0][at], from[1][at], from[2][at]]);
    }
    mapped
}
