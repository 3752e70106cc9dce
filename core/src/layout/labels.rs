//! Says which loop each axis of a reduction or contraction belongs to, as Einstein's notation does.

use crate::MAX_RANK;

/// The loop that each axis of two inputs belongs to. Labels below [`MAX_RANK`] are the output's axes,
/// and the next as many are folded away. An axis of length 1 may have any label.
#[derive(Clone, Copy, Debug)]
pub struct Labels {
    #[doc(hidden)]
    pub inputs: [[u8; MAX_RANK]; 2],
    /// The length of each folded loop.
    #[doc(hidden)]
    pub folded: [usize; MAX_RANK],
}

impl Labels {
    pub(crate) const COUNT: usize = 2 * MAX_RANK;
    /// Those of the output's axes.
    pub(crate) const OUTPUT: [u8; MAX_RANK] = [0, 1, 2, 3, 4, 5];
    /// The first that is folded away.
    pub(crate) const FOLDED: u8 = MAX_RANK as u8;
    /// Those of a product of matrices.
    pub(crate) const MATMUL: [[u8; MAX_RANK]; 2] =
        [[0, 1, 2, 3, 4, Self::FOLDED], [0, 1, 2, 3, Self::FOLDED, 5]];

    /// Whether the last two axes are matrices to multiply, and the others the output's.
    #[cfg(float_vectors)]
    #[inline(always)]
    pub(crate) fn is_matmul(&self) -> bool {
        let mut are_equal = true;
        each!(axis < MAX_RANK => {
            are_equal &= self.inputs[0][axis] == Self::MATMUL[0][axis] && self.inputs[1][axis] == Self::MATMUL[1][axis];
        });
        are_equal
    }

    /// The elements that go into each output.
    #[cfg_attr(inlines_binding, inline(always))]
    pub fn count(&self) -> usize {
        self.folded.iter().fold(1, |count, &len| count.saturating_mul(len))
    }
}
