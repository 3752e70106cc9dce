//! Multiplies a line of values by rows of int8 weights that are not packed, as a recurrence's are not.

use bytemuck::{Pod, must_cast as cast};

use super::LANES;
use super::lanes::{self, Lanes, lanewise};
use super::vectors::{DotProducts, read};
use crate::Element;
use crate::call::Operand;
use crate::tensor::Grid;

/// The terms of one step.
const CHUNK: usize = 2 * LANES;
/// A line is copied to the stack.
const MAX_DEPTH: usize = 4096;
/// The products of so many chunks of int16 add up within 32 bits.
const INT16_CHUNKS: usize = 511 / CHUNK;

/// For weights whose last two axes are rows and terms.
pub(super) fn suits<const R: usize>(weights: &Operand<R>) -> bool {
    let layout = weights.layout();
    layout.is_contiguous() && layout.len() >= CHUNK && layout.dims()[R - 1] <= MAX_DEPTH
}

/// A matrix, and the line that its rows meet.
pub(super) struct RowProducts<'a, V> {
    vectors: V,
    /// The rows end to end. There is at least a chunk.
    weights: Grid<'a, i8, 1>,
    dims: [usize; 2],
    /// A row's last chunk runs on into the next rows. Where it would run past them, it is read from this copy of the end.
    end: [[i8; CHUNK]; 2],
    /// The line less its zero point, and then zeros to the end of a chunk.
    line: heapless::Vec<[i16; CHUNK], { MAX_DEPTH / CHUNK }>,
}

impl<'a, V: DotProducts> RowProducts<'a, V> {
    #[inline(always)]
    pub(super) fn new(vectors: V, matrix: Grid<'a, i8, 2>) -> Option<Self> {
        let weights = matrix.as_one_line()?;
        let end = [read(weights, weights.len().checked_sub(CHUNK)?)?, [0; CHUNK]];
        Some(Self { vectors, weights, dims: matrix.dims(), end, line: heapless::Vec::new() })
    }

    /// The values less the zero point must fit 16 bits.
    #[inline(always)]
    pub(super) fn set_line<T: Element + Pod + Into<i32>>(
        &mut self,
        line: Grid<'_, T, 1>,
        zero_point: i32,
    ) -> Option<()> {
        const INDICES: Lanes = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];
        let line = line.narrow(0, 0, self.dims[1])?;
        self.line.clear();
        for chunk in 0..line.len().div_ceil(CHUNK) {
            let mut halves = [[0; LANES]; 2];
            each!(half < 2 => {
                let first = (chunk * CHUNK + half * LANES).min(line.len());
                let (values, left) = (lanes::load(line, first)?, (line.len() - first) as i32);
                halves[half] = lanewise(|lane| (values[lane] - zero_point) as i16 & -i16::from(INDICES[lane] < left));
            });
            self.line.push(cast(halves)).ok()?;
        }
        Some(())
    }

    /// For a line of int8, the totals of `count` rows from `first` on. The other lanes may be anything.
    #[inline(always)]
    pub(super) fn totals(&self, first: usize, count: usize) -> Option<Lanes> {
        self.add_up([first, count], [0, self.line.len()])
    }

    /// The same for a line of int16.
    #[inline(always)]
    pub(super) fn wide_totals(&self, first: usize, count: usize) -> Option<[i64; LANES]> {
        let mut totals = [0; LANES];
        for start in (0..self.line.len()).step_by(INT16_CHUNKS) {
            let part = self.add_up([first, count], [start, self.line.len().min(start + INT16_CHUNKS)])?;
            totals = lanewise(|lane| totals[lane] + i64::from(part[lane]));
        }
        Some(totals)
    }

    /// Takes four rows at a time, over the chunks from `start` to `end`.
    #[inline(never)]
    fn add_up(&self, [first, count]: [usize; 2], [start, end]: [usize; 2]) -> Option<Lanes> {
        let (vectors, [rows, depth], weights) = (self.vectors, self.dims, self.weights.as_ptr().cast_const());
        let (last_row, last_chunk) = (rows.checked_sub(1)?, self.weights.len() - CHUNK);
        let (whole, part) =
            self.line.get(start..end)?.split_at_checked(end.min(depth / CHUNK).checked_sub(start)?)?;
        vectors.enable(
            #[inline(always)]
            || {
                let zeros = vectors.load(&[0; LANES]);
                let mut fours = [zeros; 4];
                for (four, totals) in fours.iter_mut().take(count.div_ceil(4)).enumerate() {
                    let (mut accs, mut offsets) = ([zeros; 4], [0; 4]);
                    each!(row < 4 => { offsets[row] = (first + 4 * four + row).min(last_row) * depth + start * CHUNK });
                    for (chunk, values) in whole.iter().enumerate() {
                        each!(row < 4 => {
                            // SAFETY: a whole chunk is within its row.
                            let weights = unsafe { weights.add(offsets[row] + chunk * CHUNK).cast::<[i8; CHUNK]>().read() };
                            accs[row] = vectors.add_products(accs[row], values, weights);
                        });
                    }
                    if let Some(values) = part.first() {
                        each!(row < 4 => {
                            let offset = offsets[row] + whole.len() * CHUNK;
                            let weights = match offset.checked_sub(last_chunk) {
                                Some(past) => *self.end.as_flattened().get(past..)?.first_chunk()?,
                                // SAFETY: the chunk starts before the last that the weights have.
                                None => unsafe { weights.add(offset).cast::<[i8; CHUNK]>().read() },
                            };
                            accs[row] = vectors.add_products(accs[row], values, weights);
                        });
                    }
                    *totals = quartered(vectors, accs);
                }
                Some(cast(quartered(vectors, fours)))
            },
        )
    }
}

/// The sums of each four lanes, in order.
#[inline(always)]
fn quartered<V: DotProducts>(vectors: V, [a, b, c, d]: [V::Accumulators; 4]) -> V::Accumulators {
    vectors.add_neighbours(vectors.add_neighbours(a, b), vectors.add_neighbours(c, d))
}
