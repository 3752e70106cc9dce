//! A block of outputs in registers, from their first values to their last.

use super::Vectors;
use crate::kernel::nest::opaque::opaque;
use crate::tensor::step;

/// The offsets in bytes of `N` floats that are `stride` apart, each in a register of its own.
#[inline(always)]
pub(super) fn offsets<const N: usize>(stride: isize) -> [isize; N] {
    let mut offsets = [0; N];
    for (index, offset) in offsets.iter_mut().enumerate().skip(1) {
        *offset = opaque(stride.cast_unsigned().wrapping_mul(index * size_of::<f32>())).cast_signed();
    }
    offsets
}

/// Moves an address on, in the register that holds it.
#[inline(always)]
pub(super) fn advance(address: &mut *mut f32, floats: isize) {
    *address = address.wrapping_offset(floats).map_addr(opaque);
}

/// The accumulators of `R` rows of `V` vectors. With a `part`, the last of a row has only so many lanes.
pub(super) struct Tile<I: Vectors, const R: usize, const V: usize> {
    pub(super) accs: [[I::Vector; V]; R],
    isa: I,
    part: Option<usize>,
}

impl<I: Vectors, const R: usize, const V: usize> Tile<I, R, V> {
    /// # Safety
    /// The tile's floats may be read, with its rows `pitch` apart.
    #[inline(always)]
    pub(super) unsafe fn load(isa: I, from: *mut f32, pitch: isize, part: Option<usize>) -> Self {
        let mut tile = Self { accs: [[isa.splat(0.0); V]; R], isa, part };
        for row in 0..R {
            // SAFETY: the caller's promise.
            tile.accs[row] = unsafe { tile.load_row(step(from, row, pitch)) };
        }
        tile
    }

    #[inline(always)]
    fn part_of(&self, vector: usize) -> Option<usize> {
        if vector + 1 == V { self.part } else { None }
    }

    /// # Safety
    /// As many floats may be read as a row has.
    #[inline(always)]
    pub(super) unsafe fn load_row(&self, from: *const f32) -> [I::Vector; V] {
        let mut row = [self.isa.splat(0.0); V];
        for (index, vector) in row.iter_mut().enumerate() {
            // SAFETY: the caller's promise.
            *vector = unsafe { self.isa.load(from.add(index * I::LANES), self.part_of(index)) };
        }
        row
    }

    /// Adds to each row the vectors at the `gaps` from `factors`, times one float, at that row's offset from `values`.
    ///
    /// # Safety
    /// Those floats may be read, and as many factors as a row has.
    #[inline(always)]
    pub(super) unsafe fn add_products(
        &mut self,
        mut values: *const f32,
        offsets: &[isize; R],
        (factors, gaps): (*const f32, &[isize; V]),
    ) {
        // SAFETY: the caller's promise.
        unsafe {
            let isa = self.isa;
            let mut vectors = [isa.splat(0.0); V];
            each!(index < V => { vectors[index] = isa.load(factors.byte_offset(gaps[index]), self.part_of(index)) });
            for (row, &offset) in offsets.iter().enumerate() {
                if row == 3 {
                    values = isa.after(self.accs[2][V - 1], values);
                }
                let accs = &mut self.accs[row];
                let value = isa.splat(values.byte_offset(offset).read());
                for index in 0..V {
                    accs[index] = isa.multiply_add(accs[index], vectors[index], value);
                }
            }
        }
    }

    /// # Safety
    /// The tile's floats may be written, with its rows `pitch` apart.
    #[inline(always)]
    pub(super) unsafe fn store(mut self, to: *mut f32, pitch: isize, limits: Option<[f32; 2]>) {
        let isa = self.isa;
        if let Some([low, high]) = limits {
            for acc in self.accs.as_flattened_mut() {
                *acc = isa.limit(*acc, isa.splat(low), isa.splat(high));
            }
        }
        for row in 0..R {
            for index in 0..V {
                // SAFETY: the caller's promise.
                unsafe {
                    isa.store(
                        step(to, row, pitch).add(index * I::LANES),
                        self.part_of(index),
                        self.accs[row][index],
                    )
                };
            }
        }
    }
}
