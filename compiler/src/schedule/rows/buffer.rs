//! The rows of a buffer, and how a view goes through them.

use std::ops::Range;

use crate::graph::{BufferId, Graph, Value};

/// Where a buffer has its rows: it is `[blocks, rows, pitch]`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct RowAxis {
    pub(crate) blocks: usize,
    pub(crate) rows: usize,
    pub(crate) pitch: usize,
}

/// Index `i` of a view's `axis` touches `extent` rows, from row `first + i * step` on.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Track {
    pub(crate) axis: usize,
    pub(crate) first: usize,
    pub(crate) step: usize,
    extent: usize,
}

impl Track {
    /// The rows under some indices, which may be past either end of the view.
    pub(crate) fn rows(self, indices: Range<isize>) -> Range<isize> {
        let [first, step, extent] = [self.first, self.step, self.extent].map(usize::cast_signed);
        first + indices.start * step..first + (indices.end - 1) * step + extent
    }
}

impl RowAxis {
    /// The rows of a buffer of which `output` writes one with each index of its `axis`, and the first of those.
    pub(crate) fn written_by(graph: &Graph, output: &Value, axis: usize) -> Option<(Self, usize)> {
        let (pitch, elements) =
            (usize::try_from(output.strides()[axis]).ok()?, graph[output.buffer].elements);
        let larger = output.long_axes().map(|(_, stride)| stride.unsigned_abs()).filter(|&it| it > pitch);
        let block = larger.min().unwrap_or(elements);
        if !block.is_multiple_of(pitch) || !elements.is_multiple_of(block) {
            return None;
        }
        let this = Self { blocks: elements / block, rows: block / pitch, pitch };
        let track = this.track(output).filter(|it| (it.axis, it.step, it.extent) == (axis, 1, 1))?;
        Some((this, track.first))
    }

    /// A block, a row, and a place in that row. Each has the sign of `elements`.
    fn digits(self, elements: isize) -> [isize; 3] {
        let [block, pitch] = [self.rows * self.pitch, self.pitch].map(usize::cast_signed);
        [elements / block, elements % block / pitch, elements % pitch]
    }

    /// The rows that `value` touches, unless one of its axes runs over the end of a row or of a block.
    fn exact_reach(self, value: &Value) -> Option<Range<usize>> {
        let mut lowest = self.digits(value.offset().cast_signed());
        let mut highest = lowest;
        for (len, stride) in value.long_axes() {
            let end = if stride < 0 { &mut lowest } else { &mut highest };
            end.iter_mut()
                .zip(self.digits(stride))
                .for_each(|(end, digit)| *end += digit * (len as isize - 1));
        }
        let fits = |digit: usize, len: usize| lowest[digit] >= 0 && highest[digit] < len.cast_signed();
        (fits(1, self.rows) && fits(2, self.pitch)).then(|| lowest[1] as usize..highest[1] as usize + 1)
    }

    /// Rows that hold all of `value`. It can be [moved](Self::moved) to any buffer that has those.
    pub(crate) fn reach(self, value: &Value) -> Range<usize> {
        self.exact_reach(value).unwrap_or_else(|| match self.blocks {
            1 => value.span().start / self.pitch..value.span().end.div_ceil(self.pitch),
            _ => 0..self.rows,
        })
    }

    /// `None` unless one of the axes of `value` goes forwards by whole rows.
    pub(crate) fn track(self, value: &Value) -> Option<Track> {
        let reach = self.exact_reach(value)?;
        let digits = |axis: usize| self.digits(value.strides()[axis]);
        let long_axes = (0..value.rank()).filter(|&axis| value.shape()[axis] > 1);
        let axis = long_axes.rev().max_by_key(|&axis| digits(axis)[1].abs())?;
        let [0, step @ (1..), 0] = digits(axis) else { return None };
        let step = step.cast_unsigned();
        Some(Track { axis, first: reach.start, step, extent: reach.len() - step * (value.shape()[axis] - 1) })
    }

    /// The same elements in a `buffer` that has only the rows `held` of each block.
    pub(crate) fn moved(self, value: &Value, buffer: BufferId, held: &Range<isize>) -> Value {
        let [rows, pitch] = [self.rows, self.pitch].map(usize::cast_signed);
        let dropped = (rows - (held.end - held.start)) * pitch;
        let closer = |elements: isize| elements - self.digits(elements)[0] * dropped;
        let axes = value.shape().iter().zip(value.strides());
        let axes = axes.map(|(&len, &stride)| (len, if len > 1 { closer(stride) } else { stride }));
        let offset = closer(value.offset().cast_signed()) - held.start * pitch;
        let mut moved = value.with_axes(axes, offset.cast_unsigned());
        moved.buffer = buffer;
        moved
    }
}
