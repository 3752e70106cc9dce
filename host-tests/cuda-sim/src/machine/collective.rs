//! Instructions in which the lanes of a warp exchange values.
//!
//! The fragment layouts follow CUTLASS (`mma_traits_sm80.hpp`, `copy_traits_sm75.hpp`) and not the
//! kernels under test, so that each checks the other. Lane `4 * group + member` holds a part of row
//! `group` of each 8-row tile, and `member` says which quarter of the row.

use std::array;

use super::warp::Warp;
use super::{Block, lanes};
use crate::ptx::{Collective, Register, Result, Row, Shuffle, WARP, from_f16};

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
                let mut rows = [[0u16; 8]; WARP];
                self.each(u32::MAX >> (WARP - 8 * to.len()), |warp, lane, thread| {
                    let bytes = block.read(warp.resolve(at, lane, 16)?, 16, thread)?;
                    rows[lane] = array::from_fn(|i| u16::from_le_bytes([bytes[2 * i], bytes[2 * i + 1]]));
                    Ok(())
                })?;
                for (tile, &to) in rows.chunks(8).zip(to) {
                    let get =
                        |i: usize, j: usize| u64::from(if transposed { tile[j][i] } else { tile[i][j] });
                    let pair = |group, member| get(group, 2 * member) | get(group, 2 * member + 1) << 16;
                    self.rows[to] = array::from_fn(|lane| pair(lane / 4, lane % 4));
                }
            }
            Collective::Mma { float, d, a, b, c } => {
                block.counts.mma += 1;
                block.counts.mma_macs += 16 * 8 * if float { 16 } else { 32 };
                let (a, b) = (a.map(|row| &self.rows[row]), b.map(|row| &self.rows[row]));
                let c = c.map(|row| &self.rows[row]);
                let sums = if float {
                    let unpack = |word: u32| [word as u16, (word >> 16) as u16].map(from_f16);
                    mma::<_, 2, 16>(a, b, c, unpack, |a, b, c| {
                        // The order and precision of the sum are unspecified. This rounds once.
                        let dot: f64 = a.iter().zip(b).map(|(&a, &b)| f64::from(a * b)).sum();
                        ((dot + f64::from(f32::from_bits(c))) as f32).to_bits()
                    })
                } else {
                    let unpack = |word: u32| word.to_le_bytes().map(|byte| i16::from(byte as i8));
                    mma::<_, 4, 32>(a, b, c, unpack, |a, b, c| {
                        c.wrapping_add_signed(
                            a.iter().zip(b).map(|(&a, &b)| i32::from(a) * i32::from(b)).sum(),
                        )
                    })
                };
                for (to, mut sums) in d.into_iter().zip(sums) {
                    sums.rotate_left(block.wrong_mma.into());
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

/// Multiplies 16 by `K` and `K` by 8 matrices, with `PACKED` elements in a register.
fn mma<T: Copy + Default, const PACKED: usize, const K: usize>(
    a: [&Row; 4],
    b: [&Row; 2],
    c: [&Row; 4],
    unpack: impl Fn(u32) -> [T; PACKED],
    dot_onto: impl Fn(&[T; K], &[T; K], u32) -> u32,
) -> [Row; 4] {
    // Two registers hold the two halves of `K`, for eight rows of A or for the eight columns of B.
    let lines = |halves: [&Row; 2]| {
        let mut lines = [[T::default(); K]; 8];
        for (half, row) in halves.into_iter().enumerate() {
            for (lane, &word) in row.iter().enumerate() {
                lines[lane / 4][half * K / 2 + lane % 4 * PACKED..][..PACKED]
                    .copy_from_slice(&unpack(word as u32));
            }
        }
        lines
    };
    let (rows, columns) = ([lines([a[0], a[2]]), lines([a[1], a[3]])], lines(b));
    array::from_fn(|index| {
        array::from_fn(|lane| {
            let (row, column) = (&rows[index / 2][lane / 4], &columns[lane % 4 * 2 + index % 2]);
            dot_onto(row, column, c[index][lane] as u32).into()
        })
    })
}
