//! Other shapes for a grid's elements, as the vector kernels want them.

use core::marker::PhantomData;

use super::Grid;
use crate::{DType, Element};

impl<'a, T: Element, const R: usize, const WRITE: bool> Grid<'a, T, R, WRITE> {
    /// # Safety
    /// As [`new`](Self::new).
    #[inline(always)]
    pub(in crate::tensor) unsafe fn from_parts(start: *mut T, dims: [usize; R], strides: [isize; R]) -> Self {
        Self { start, dims, strides, borrow: PhantomData }
    }

    /// The bits of elements of four bytes, for code that only moves them.
    #[inline(always)]
    pub(crate) fn as_floats(self) -> Option<Grid<'a, f32, R, WRITE>> {
        let Self { start, dims, strides, .. } = self;
        // Every such element is `Plain`, and as aligned as it is large.
        (size_of::<T>() == size_of::<f32>()).then_some(Grid {
            start: start.cast(),
            dims,
            strides,
            borrow: PhantomData,
        })
    }

    /// The bytes of the elements, if lines are adjacent.
    #[inline(always)]
    pub(crate) fn as_bytes(self) -> Option<Grid<'a, i8, R, WRITE>>
    where
        T: bytemuck::Pod,
    {
        let (mut dims, mut strides) = (self.dims, self.strides);
        each!(axis < R => { strides[axis] = strides[axis].wrapping_mul(size_of::<T>() as isize) });
        (dims[R - 1], strides[R - 1]) = (dims[R - 1].checked_mul(size_of::<T>())?, 1);
        self.has_adjacent_lines().then_some(Grid {
            start: self.start.cast(),
            dims,
            strides,
            borrow: PhantomData,
        })
    }

    /// Whether neighbours on the last axis are neighbours in memory.
    #[inline(always)]
    pub(crate) fn has_adjacent_lines(self) -> bool {
        self.strides[R - 1] == 1 || self.dims[R - 1] <= 1
    }

    /// Index 0 of `axis`, `len` times over.
    #[inline(always)]
    pub(crate) fn repeating_first(self, axis: usize, len: usize) -> Option<Grid<'a, T, R>> {
        let mut grid = self.narrow(axis, 0, 1)?.read_only();
        (*grid.dims.get_mut(axis)?, *grid.strides.get_mut(axis)?) = (len, 0);
        Some(grid)
    }

    /// Exchanges two axes, which are constants.
    #[inline(always)]
    pub(crate) fn swapped(mut self, a: usize, b: usize) -> Self {
        self.dims.swap(a % R, b % R);
        self.strides.swap(a % R, b % R);
        self
    }

    /// Adds leading axes of length 1.
    #[inline(always)]
    pub(crate) fn lifted<const Q: usize>(self) -> Grid<'a, T, Q, WRITE> {
        const { assert!(Q >= R) };
        let (mut dims, mut strides) = ([1; Q], [0; Q]);
        each!(axis < R => { (dims[Q - R + axis], strides[Q - R + axis]) = (self.dims[axis], self.strides[axis]) });
        Grid { start: self.start, dims, strides, borrow: PhantomData }
    }

    /// Moves all of `axis` into the next, if it carries on where that ends.
    #[inline(always)]
    pub(crate) fn merged(mut self, axis: usize) -> Option<Self> {
        let [outer, inner] = self.dims.get_mut(axis..)?.first_chunk_mut()?;
        let [outer_stride, stride] = self.strides.get_mut(axis..)?.first_chunk_mut()?;
        if *inner == 1 {
            *stride = *outer_stride;
        } else if *outer_stride != stride.wrapping_mul(*inner as isize) {
            return None;
        }
        (*outer, *inner) = (1, outer.checked_mul(*inner)?);
        Some(self)
    }
}

impl<'a, T: Element, const WRITE: bool> Grid<'a, T, 1, WRITE> {
    /// The first elements, in row-major order.
    #[inline(always)]
    pub(crate) fn shaped<const R: usize>(self, dims: [usize; R]) -> Option<Grid<'a, T, R, WRITE>> {
        let (mut strides, mut len) = ([0; R], 1_usize);
        for axis in (0..R).rev() {
            strides[axis] = self.strides[0].wrapping_mul(len as isize);
            len = len.checked_mul(dims[axis])?;
        }
        (len <= self.len()).then_some(Grid { start: self.start, dims, strides, borrow: PhantomData })
    }

    /// Row-major matrices that start `pitch` elements apart.
    #[inline(always)]
    pub(crate) fn matrices(self, dims: [usize; 3], pitch: usize) -> Option<Grid<'a, T, 3, WRITE>> {
        let Grid { start, strides: [next, across], borrow, .. } = self.shaped([dims[0], pitch])?;
        let strides = [next, across.wrapping_mul(dims[2] as isize), across];
        (dims[1].checked_mul(dims[2])? <= pitch).then_some(Grid { start, dims, strides, borrow })
    }
}

impl<T: Element> Grid<'_, T, 1, true> {
    /// `None` unless the lines are equally long.
    #[inline(always)]
    pub(crate) fn copy_from(self, line: Grid<'_, T, 1>) -> Option<()> {
        /// Fewer elements take less time than a call does.
        const LEAST_MOVED: usize = 4;
        (line.len() == self.len()).then_some(())?;
        // Reading a `bool` makes it 0 or 1.
        if T::DTYPE != DType::Bool && self.len() >= LEAST_MOVED && (self.strides, line.strides) == ([1], [1])
        {
            // SAFETY: both are that many adjacent elements, and `copy` lets them overlap.
            unsafe { self.start.copy_from(line.start, self.len()) };
        } else {
            self.fill_from(line.values());
        }
        Some(())
    }
}

impl<'a, T: Element> Grid<'a, T, 1> {
    /// The line as every row of a matrix.
    #[inline(always)]
    pub(crate) fn repeated(self, rows: usize) -> Grid<'a, T, 2> {
        Grid {
            start: self.start,
            dims: [rows, self.len()],
            strides: [0, self.strides[0]],
            borrow: PhantomData,
        }
    }
}

impl<'a, T: Element> Grid<'a, T, 2> {
    /// The first `count` strips of `width` columns, as `[strip, row, column]`.
    #[inline(always)]
    pub(crate) fn strips(self, count: usize, width: usize) -> Option<Grid<'a, T, 3>> {
        let ([rows, columns], [down, across]) = (self.dims, self.strides);
        let (dims, strides) = ([count, rows, width], [across.wrapping_mul(width as isize), down, across]);
        (count.checked_mul(width)? <= columns).then_some(Grid {
            start: self.start,
            dims,
            strides,
            borrow: PhantomData,
        })
    }
}
