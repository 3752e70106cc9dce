//! Carries views of one buffer over to where its elements are in another.

use std::cmp::Reverse;

use crate::graph::{Graph, Value, merged_axes};

/// Says where each element of a buffer is in a view of another.
pub(crate) struct Relocation {
    /// The buffer's index has a digit for each of these: a length, its weight, and its stride in the view.
    digits: Vec<(usize, [isize; 2])>,
    view: Value,
}

impl Relocation {
    /// From the two sides of a copy, if `whole` has each element of its buffer once.
    pub(crate) fn new(graph: &Graph, whole: &Value, view: &Value) -> Option<Self> {
        let (mut whole, mut view) = (whole.clone(), view.broadcast(whole.shape())?);
        for (axis, len) in whole.shape().to_vec().into_iter().enumerate() {
            if whole.strides()[axis] < 0 {
                [whole, view] = [whole, view].map(|value| value.stepped(axis, len - 1, len, -1));
            }
        }
        let mut order: Vec<_> = (0..whole.rank()).collect();
        order.sort_by_key(|&axis| Reverse(whole.strides()[axis]));
        let (whole, view) = (whole.permuted(&order), view.permuted(&order));
        graph.is_whole(&whole).then(|| Self { digits: merged_axes(&whole, &view), view })
    }

    /// The same elements in the other buffer, unless they lie unevenly there. That is so when some step
    /// would carry from one digit into the next.
    pub(crate) fn apply(&self, value: &Value) -> Option<Value> {
        let first = self.digits_of(value.offset() as isize);
        let mut ranges: Vec<_> = first.iter().map(|&digit| (digit, digit)).collect();
        let mut axes = Vec::new();
        for (&len, &stride) in value.shape().iter().zip(value.strides()) {
            let step = self.digits_of(if len > 1 { stride } else { 0 });
            for ((lowest, highest), &digit) in ranges.iter_mut().zip(&step) {
                *(if digit < 0 { lowest } else { highest }) += digit * (len as isize - 1);
            }
            axes.push((len, self.distance(&step)));
        }
        let fits = ranges
            .iter()
            .zip(&self.digits)
            .all(|(&(lowest, highest), &(len, _))| lowest >= 0 && highest < len as isize);
        let mut moved = value.with_axes(axes, self.view.offset().wrapping_add_signed(self.distance(&first)));
        moved.buffer = self.view.buffer;
        fits.then_some(moved)
    }

    /// Each has the number's sign.
    fn digits_of(&self, number: isize) -> Vec<isize> {
        self.digits.iter().map(|&(len, [weight, _])| number / weight % len as isize).collect()
    }

    fn distance(&self, digits: &[isize]) -> isize {
        digits.iter().zip(&self.digits).map(|(digit, (_, [_, stride]))| digit * stride).sum()
    }
}
