//! Instructions in which the lanes of a warp exchange values.
//!
//! The fragment layouts follow CUTLASS (`mma_traits_sm80.hpp`, `copy_traits_sm75.hpp`) and not the
//! kernels under test, so that each checks the other. Lane `4 * group + member` holds a part of row
//! `group` of each 8-row tile, and `member` says which quarter of the row.

use std::array;
use std::ops::{Add, Mul};

use super::warp::Warp;
use super::{Block, lanes};
use crate::ptx::{Collective, Register, Result, Row, Shuffle, WARP, from_f16, vectorised};

impl Warp<'_> {
    pub(super) fn collective(
        &mut self,
        op: &Collective,
        mask: u32,
        members: Register,
        block: &mut Block,
    ) -> Result {
        let members = self.rows[members];
        if let Some(lane) = lanes(mask).find(|&lane| members[lane] >> lane & 1 == 0) {
            return Err(format!("thread {} is absent from its own member mask", self.first_thread + lane));
        }
        match *op {
            Collective::Sync => block.shared.warp_barrier(lanes(mask).map(|lane| self.first_thread + lane)),
            Collective::Shuffle { mode, to, in_range, from } => {
                let [values, operands, limits] = from.map(|row| self.rows[row]);
                self.each(mask, |warp, lane, _| {
                    let found = shuffle_source(mode, lane as i32, operands[lane] as i32, limits[lane] as i32);
                    let source = found.unwrap_or(lane);
                    if members[lane] >> source & 1 == 0 {
                        return Err(format!("lane {source} is absent from the member mask"));
                    }
                    (warp.rows[to][lane], warp.rows[in_range][lane]) =
                        (values[source], found.is_some().into());
                    Ok(())
                })?;
            }
            Collective::LoadMatrix { ref to, at, transposed } => {
                // Lane `8 * tile + row` gives the address of that row.
                let mut rows = [[0; 16]; WARP];
                self.each(u32::MAX >> (WARP - 8 * to.len()), |warp, lane, thread| {
                    rows[lane].copy_from_slice(block.shared.read(
                        warp.resolve(at, lane, 16)?.1 as usize,
                        16,
                        thread,
                    )?);
                    Ok(())
                })?;
                for (tile, &to) in rows.as_chunks::<8>().0.iter().zip(to) {
                    let (row, halves) = (&mut self.rows[to], tile.as_flattened().as_chunks::<2>().0);
                    let get = |i: usize, j: usize| u64::from(u16::from_le_bytes(halves[8 * i + j]));
                    for (lane, pair) in row.iter_mut().enumerate() {
                        let (group, first) = (lane / 4, lane % 4 * 2);
                        *pair = match transposed {
                            true => get(first, group) | get(first + 1, group) << 16,
                            false => get(group, first) | get(group, first + 1) << 16,
                        };
                    }
                }
            }
            Collective::Mma { float, d, a, b, c } => {
                block.counts.mma += 1;
                block.counts.mma_macs += 16 * 8 * if float { 16 } else { 32 };
                let operands = (
                    a.map(|row| &self.rows[row]),
                    b.map(|row| &self.rows[row]),
                    c.map(|row| &self.rows[row]),
                );
                let mut sums = [[0; WARP]; 4];
                if float {
                    mma::<Halves, 2, 16>(operands, &mut sums)
                } else {
                    mma::<Bytes, 4, 32>(operands, &mut sums)
                }
                for (to, mut sums) in d.into_iter().zip(sums) {
                    if block.wrong_mma {
                        sums.rotate_left(1);
                    }
                    self.rows[to] = sums;
                }
            }
        }
        Ok(())
    }
}

/// The lane that a shuffle reads, unless that is outside this lane's segment.
fn shuffle_source(mode: Shuffle, lane: i32, operand: i32, limits: i32) -> Option<usize> {
    let (operand, segment) = (operand & 31, limits >> 8 & 31);
    let bound = lane & segment | limits & 31 & !segment;
    let source = match mode {
        Shuffle::Up => return (lane - operand >= bound).then_some((lane - operand) as usize),
        Shuffle::Down => lane + operand,
        Shuffle::Butterfly => lane ^ operand,
        Shuffle::Index => lane & segment | operand & !segment,
    };
    (source <= bound).then_some(source as usize)
}

/// The arithmetic of an `mma` that has `PACKED` elements in a register.
trait Elements<const PACKED: usize> {
    /// It holds any element, and their products exactly.
    type Sum: Copy + Add<Output = Self::Sum> + Mul<Output = Self::Sum>;
    const ZERO: Self::Sum;
    fn element(word: u32, index: usize) -> Self::Sum;
    fn onto(dot: Self::Sum, c: u32) -> u32;
}

struct Bytes;

impl Elements<4> for Bytes {
    type Sum = i32;
    const ZERO: i32 = 0;

    #[inline(always)]
    fn element(word: u32, index: usize) -> i32 {
        ((word >> (8 * index)) as i8).into()
    }

    #[inline(always)]
    fn onto(dot: i32, c: u32) -> u32 {
        c.wrapping_add_signed(dot)
    }
}

struct Halves;

/// The order and precision of the sum are unspecified. This rounds once.
impl Elements<2> for Halves {
    type Sum = f64;
    const ZERO: f64 = -0.0;

    #[inline(always)]
    fn element(word: u32, index: usize) -> f64 {
        from_f16((word >> (16 * index)) as u16).into()
    }

    #[inline(always)]
    fn onto(dot: f64, c: u32) -> u32 {
        ((dot + f64::from(f32::from_bits(c))) as f32).to_bits()
    }
}

/// Multiplies 16 by `K` and `K` by 8 matrices.
fn mma<E: Elements<PACKED>, const PACKED: usize, const K: usize>(
    (a, b, c): ([&Row; 4], [&Row; 2], [&Row; 4]),
    d: &mut [Row; 4],
) {
    vectorised(
        #[inline(always)]
        |d: &mut [Row; 4]| {
            let columns = unpack::<E, PACKED, K>(b);
            for half in 0..2 {
                let rows = unpack::<E, PACKED, K>([a[half], a[half + 2]]);
                for group in 0..8 {
                    let mut dots = [E::ZERO; 8];
                    for (row, columns) in rows.iter().zip(&columns) {
                        for column in 0..8 {
                            dots[column] = dots[column] + row[group] * columns[column];
                        }
                    }
                    for (column, dot) in dots.into_iter().enumerate() {
                        let (register, lane) = (2 * half + column % 2, 4 * group + column / 2);
                        d[register][lane] = E::onto(dot, c[register][lane] as u32).into();
                    }
                }
            }
        },
        d,
    );
}

/// Two registers hold the two halves of `K`, for eight rows of A or for the eight columns of B.
#[inline(always)]
fn unpack<E: Elements<PACKED>, const PACKED: usize, const K: usize>(halves: [&Row; 2]) -> [[E::Sum; 8]; K] {
    let mut lines = [[E::ZERO; 8]; K];
    for (quarter, lines) in lines.chunks_exact_mut(PACKED).enumerate() {
        let (row, member) = (halves[quarter / 4], quarter % 4);
        let words: [u32; 8] = array::from_fn(|group| row[4 * group + member] as u32);
        for (index, line) in lines.iter_mut().enumerate() {
            for group in 0..8 {
                line[group] = E::element(words[group], index);
            }
        }
    }
    lines
}
