//! Index arithmetic, with no data.
//!
//! Every [`Layout`] upholds these, and `SAFETY` comments cite them:
//!
//! - **L1.** The product of the non-zero dims is at most `isize::MAX`.
//! - **L2.** Every index within the dims has an offset in `0..isize::MAX`.
//!
//! An empty layout has no index, so its strides and offset mean nothing.

mod axes;
mod indices;
mod labels;
mod rank;
mod views;

pub(crate) use axes::resolve;
pub(crate) use indices::indices;
pub use labels::Labels;
pub use rank::{AtLeast, OneLessThan, OneMoreThan, Rank};
pub(crate) use views::merge_axes;

use crate::{Dims, Error, ErrorKind};

const LIMIT: usize = isize::MAX as usize;

/// Maps an index of `R` axes to an element's place in a buffer: `offset + index · strides`.
///
/// ```
/// use tensorlet::Layout;
///
/// let upside_down = Layout::strided([2, 3], [-3, 1], 3)?;
/// assert_eq!(upside_down.offset_of([1, 2]), Some(2));
/// assert_eq!(upside_down.required_len(), 6);
/// # Ok::<(), tensorlet::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Layout<const R: usize> {
    dims: [usize; R],
    strides: [isize; R],
    offset: usize,
}

impl<const R: usize> Layout<R> {
    /// The contiguous, row-major layout of `dims`.
    ///
    /// # Errors
    /// If there would be more than `isize::MAX` elements.
    pub const fn new(dims: [usize; R]) -> Result<Self, Error> {
        let mut strides = [0; R];
        let mut stride = 1_usize;
        each!(inner < R => {
            let axis = R - 1 - inner;
            strides[axis] = stride as isize;
            stride = stride.saturating_mul(if dims[axis] == 0 { 1 } else { dims[axis] });
        });
        ensure!(stride <= LIMIT, "layout", ErrorKind::Overflow { dims: Dims::new(&dims) });
        Ok(Self { dims, strides, offset: 0 })
    }

    /// The contiguous layout of `dims` whose first axis varies fastest, as in Fortran.
    ///
    /// # Errors
    /// As [`new`](Self::new).
    pub const fn column_major(mut dims: [usize; R]) -> Result<Self, Error> {
        dims.reverse();
        Ok(attempt!(Self::new(dims)).transpose())
    }

    /// A row-major layout whose rows, along the last axis, start `pitch` elements apart.
    ///
    /// # Errors
    /// If a row is longer than that, or the padded rows overflow as in [`new`](Self::new).
    pub const fn padded_rows(dims: [usize; R], pitch: usize) -> Result<Self, Error> {
        let mut padded = dims;
        if let Some(row) = padded.last_mut() {
            ensure!(
                *row <= pitch,
                "layout",
                ErrorKind::TooShort { what: "the pitch", len: pitch, needed: *row }
            );
            *row = pitch;
        }
        Ok(Self { dims, ..attempt!(Self::new(padded)) })
    }

    /// A layout with any strides, whose first element is at `offset`. Both count elements.
    ///
    /// # Errors
    /// If an element would lie before the start of the buffer or past `isize::MAX`.
    pub const fn strided(dims: [usize; R], strides: [isize; R], offset: usize) -> Result<Self, Error> {
        attempt!(Self::new(dims));
        let layout = Self { dims, strides, offset };
        let (before, after) = layout.reach();
        let dims = Dims::new(&dims);
        ensure!(offset.saturating_add(after) < LIMIT, "layout", ErrorKind::Overflow { dims });
        ensure!(before <= offset, "layout", ErrorKind::BeforeStart { dims });
        Ok(layout)
    }

    /// The length of each axis.
    #[inline]
    pub const fn dims(&self) -> [usize; R] {
        self.dims
    }

    /// How many elements apart two neighbours on each axis are.
    #[inline]
    pub const fn strides(&self) -> [isize; R] {
        self.strides
    }

    /// Where the element with index zero is.
    #[inline]
    pub const fn offset(&self) -> usize {
        self.offset
    }

    /// The number of elements.
    #[cfg_attr(inlines_binding, inline(always))]
    pub const fn len(&self) -> usize {
        let mut len = 1;
        each!(axis < R => { len *= self.dims[axis] });
        len
    }

    /// Whether some axis has length zero.
    #[cfg_attr(inlines_binding, inline(always))]
    pub const fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The length of the shortest buffer that holds every element.
    pub const fn required_len(&self) -> usize {
        if self.is_empty() { 0 } else { self.offset + self.reach().1 + 1 }
    }

    /// Where the element at `index` is, or `None` if the index is out of range.
    pub const fn offset_of(&self, index: [usize; R]) -> Option<usize> {
        let mut offset = self.offset;
        each!(axis < R => {
            if index[axis] >= self.dims[axis] {
                return None;
            }
            offset = offset.wrapping_add(index[axis].wrapping_mul(self.strides[axis] as usize));
        });
        Some(offset)
    }

    /// Whether the elements follow each other in row-major order with no gaps. The stride of an
    /// axis of length 1 does not matter.
    // Always inline, so that a `static` copy of adjacent elements links no strided loop.
    #[inline(always)]
    pub const fn is_contiguous(&self) -> bool {
        let mut expected = 1;
        each!(inner < R => {
            let axis = R - 1 - inner;
            if self.dims[axis] != 1 && self.strides[axis] != expected as isize {
                return self.is_empty();
            }
            expected *= self.dims[axis];
        });
        true
    }

    /// As [`is_contiguous`](Self::is_contiguous), in column-major order.
    pub const fn is_column_major(&self) -> bool {
        self.transpose().is_contiguous()
    }

    /// Whether two indices might share an element. It is sure that they do not when each axis
    /// steps over everything that the axes with smaller strides span.
    #[cfg_attr(inlines_binding, inline(always))]
    #[doc(hidden)]
    pub const fn may_alias(&self) -> bool {
        // The copy leaves this layout in registers where the first test is enough.
        !self.is_empty() && !self.has_nested_rows() && Self::axes_interleave(&{ *self })
    }

    /// Whether each axis steps over everything that the later ones span. The layout is not empty.
    #[cfg_attr(inlines_binding, inline(always))]
    const fn has_nested_rows(&self) -> bool {
        let (mut spanned, mut are_nested) = (0, true);
        each!(inner < R => {
            let (turns, stride) = (self.dims[R - 1 - inner] - 1, self.strides[R - 1 - inner].unsigned_abs());
            are_nested &= turns == 0 || stride > spanned;
            spanned += turns * stride;
        });
        are_nested
    }

    #[inline(never)]
    const fn axes_interleave(&self) -> bool {
        each!(axis < R => {
            if self.dims[axis] > 1 {
                let (stride, mut spanned) = (self.strides[axis].unsigned_abs(), 0);
                each!(other < R => {
                    let other_stride = self.strides[other].unsigned_abs();
                    if other != axis && other_stride <= stride {
                        spanned += (self.dims[other] - 1) * other_stride;
                    }
                });
                if stride <= spanned {
                    return true;
                }
            }
        });
        false
    }

    /// The offset of the element that comes first in memory.
    #[cfg_attr(inlines_binding, inline(always))]
    pub(crate) const fn lowest_offset(&self) -> usize {
        self.offset - self.reach_back()
    }

    /// How far the elements lie before the first one. By L2 nothing overflows, which makes it quicker than `reach`.
    #[cfg_attr(inlines_binding, inline(always))]
    const fn reach_back(&self) -> usize {
        let mut back = 0_isize;
        each!(axis < R => {
            let stride = if self.strides[axis] < 0 { self.strides[axis] } else { 0 };
            back = back.wrapping_sub(stride.wrapping_mul(self.dims[axis] as isize - 1));
        });
        if self.is_empty() { 0 } else { back as usize }
    }

    /// Whether both layouts put every index at the same offset.
    #[cfg_attr(inlines_binding, inline(always))]
    pub(crate) const fn matches(&self, other: &Self) -> bool {
        each!(axis < R => {
            let steps_differ = self.dims[axis] > 1 && self.strides[axis] != other.strides[axis];
            if self.dims[axis] != other.dims[axis] || steps_differ {
                return false;
            }
        });
        self.offset == other.offset
    }

    /// How far the elements lie before and after the first one. It saturates, for `strided` to see.
    const fn reach(&self) -> (usize, usize) {
        let (mut before, mut after) = (0_usize, 0_usize);
        if !self.is_empty() {
            each!(axis < R => {
                let span = (self.dims[axis] - 1).saturating_mul(self.strides[axis].unsigned_abs());
                let side = if self.strides[axis] < 0 { &mut before } else { &mut after };
                *side = side.saturating_add(span);
            });
        }
        (before, after)
    }
}

impl Layout<1> {
    /// The layout of a slice. Slices of elements are never longer than `isize::MAX`.
    pub(crate) const fn of_slice<T: crate::Element>(slice: &[T]) -> Self {
        Self { dims: [slice.len()], strides: [1], offset: 0 }
    }
}
