//! Reductions and contractions. Both say which loop each axis belongs to, as Einstein's notation does.

use core::marker::PhantomData;

use super::GenericOp;
use super::folders::{Extremum, Find, Sum};
use super::loops::{Loops, Tunable};
#[cfg(feature = "rayon")]
use crate::call::part::{Divisible, Part};
use crate::call::{Bound, Call, Operand, completed};
use crate::layout::Labels;
use crate::tensor::Folder;
use crate::{DType, Dims, Element, Error, ErrorKind, Host, Integer, MAX_RANK, Number};

/// A way to make one value of many. Any NaN gives NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Reduce {
    /// The sum, made in [`Number::Wide`](crate::Number::Wide). Of nothing it is 0.
    Sum,
    /// The sum over the count. An integer's is rounded towards zero. Of nothing it is NaN, or 0.
    Mean,
    /// The least. There must be an element.
    Min,
    /// The greatest. There must be an element.
    Max,
}

/// Which element's index to find. The first of equals wins, and the first NaN before any number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Extreme {
    /// The least.
    Min,
    /// The greatest.
    Max,
}

/// Sums the products of two inputs over the axes that they share and the output lacks.
#[derive(Clone, Copy, Debug)]
pub struct Contract;

/// A validated reduction or contraction.
pub type BoundFold<const N: usize> = Bound<Labels, N, MAX_RANK>;
/// A run of a reduction or a contraction.
pub type FoldCall<'a, const N: usize, M> = Call<'a, Labels, N, MAX_RANK, M>;

/// Checks that axes with one label have one length, where 1 broadcasts along the output's axes.
#[cfg_attr(target_pointer_width = "64", inline(always))]
pub const fn bind<const N: usize>(
    name: &'static str,
    inputs: [&Operand; N],
    labels: [[u8; MAX_RANK]; N],
    output: &Operand,
) -> Result<BoundFold<N>, Error> {
    bind_from([1; Labels::COUNT], name, inputs, labels, output)
}

/// As [`bind`], where the output may also have axes that no input has.
pub(crate) fn bind_repeating<const N: usize>(
    name: &'static str,
    inputs: [&Operand; N],
    labels: [[u8; MAX_RANK]; N],
    output: &Operand,
) -> Result<BoundFold<N>, Error> {
    let lengths = core::array::from_fn(|label| output.layout.dims().get(label).copied().unwrap_or(1));
    bind_from(lengths, name, inputs, labels, output)
}

#[cfg_attr(target_pointer_width = "64", inline(always))]
const fn bind_from<const N: usize>(
    mut lengths: [usize; Labels::COUNT],
    name: &'static str,
    inputs: [&Operand; N],
    labels: [[u8; MAX_RANK]; N],
    output: &Operand,
) -> Result<BoundFold<N>, Error> {
    let mut operands = [*output; N];
    each!(i < N => {
        operands[i] = *inputs[i];
        each!(axis < MAX_RANK => {
            let (len, known) = (inputs[i].layout.dims()[axis], &mut lengths[labels[i][axis] as usize % Labels::COUNT]);
            if len != 1 {
                let label = labels[i][axis] as usize;
                ensure!(label < Labels::COUNT, name, ErrorKind::parameter("a label", label, "be below 12"));
                ensure!(*known == 1 || *known == len, name, ErrorKind::AxisLengths { lhs: *known, rhs: len });
                *known = len;
            }
        });
    });
    let (mut kept, mut folded) = ([1; MAX_RANK], [1; MAX_RANK]);
    each!(axis < MAX_RANK => { (kept[axis], folded[axis]) = (lengths[axis], lengths[MAX_RANK + axis]) });
    attempt!(output.expect_dims(name, "output", kept));
    Bound::new(name, Labels { inputs: [labels[0], labels[N - 1]], folded }, operands, *output)
}

/// An output of the input's rank keeps the reduced axes with length 1, and any other drops them.
pub fn bind_reduction(
    name: &'static str,
    axes: &[isize],
    input: &Operand,
    output: &Operand,
) -> Result<BoundFold<1>, Error> {
    let mut reduced = [false; MAX_RANK];
    for &axis in axes {
        input.claim_axis(name, axis, &mut reduced)?;
    }
    let mut labels = Labels::OUTPUT;
    let mut kept = Labels::OUTPUT.into_iter().rev();
    for axis in (0..MAX_RANK).rev() {
        if !reduced[axis] || output.rank() == input.rank() {
            labels[axis] = kept.next().unwrap_or(0);
        }
        if reduced[axis] {
            labels[axis] = Labels::FOLDED + axis as u8;
        }
    }
    bind(name, [input], [labels], output)
}

/// As [`bind_reduction`], for one that has no value for no elements.
pub fn bind_selection(
    name: &'static str,
    axes: &[isize],
    input: &Operand,
    output: &Operand,
) -> Result<BoundFold<1>, Error> {
    let bound = bind_reduction(name, axes, input, output)?;
    ensure!(bound.op().count() > 0, name, ErrorKind::parameter("the reduced axes' length", 0, "be positive"));
    Ok(bound)
}

/// Sums over each pair of axes. The output has the other axes of `lhs`, then those of `rhs`.
pub(crate) fn bind_contraction(
    pairs: &[[isize; 2]],
    inputs: [&Operand; 2],
    output: &Operand,
) -> Result<BoundFold<2>, Error> {
    const NAME: &str = "contract";
    let (mut labels, mut paired) = ([Labels::OUTPUT; 2], [[false; MAX_RANK]; 2]);
    for (pair, label) in pairs.iter().zip(Labels::FOLDED..) {
        let [a, b] = [
            inputs[0].claim_axis(NAME, pair[0], &mut paired[0])?,
            inputs[1].claim_axis(NAME, pair[1], &mut paired[1])?,
        ];
        expect_equal(NAME, inputs[0].layout.dims()[a], inputs[1].layout.dims()[b])?;
        (labels[0][a], labels[1][b]) = (label, label);
    }
    let found = inputs[0].rank() + inputs[1].rank() - 2 * pairs.len();
    let mut free = Labels::OUTPUT.into_iter().rev();
    for side in [1, 0] {
        for axis in (0..MAX_RANK).rev().take(inputs[side].rank()).filter(|&axis| !paired[side][axis]) {
            labels[side][axis] =
                free.next().ok_or(Error::new(NAME, ErrorKind::Rank { found, max: MAX_RANK }))?;
        }
    }
    bind(NAME, inputs, labels, output)
}

/// As NumPy's `matmul`: leading axes broadcast, and a vector acts as a row or a column that is then dropped.
#[cfg_attr(target_pointer_width = "64", inline(always))]
pub fn bind_matmul(inputs @ [lhs, rhs]: [&Operand; 2], output: &Operand) -> Result<BoundFold<2>, Error> {
    const NAME: &str = "matmul";
    const K: u8 = Labels::FOLDED;
    ensure!(
        lhs.rank() > 0 && rhs.rank() > 0,
        NAME,
        ErrorKind::parameter("an input's rank", 0, "be positive")
    );
    let (labels, depth_axis) = match (lhs.rank(), rhs.rank()) {
        (_, 1) => ([[1, 2, 3, 4, 5, K], [0, 0, 0, 0, 0, K]], 5),
        (1, _) => ([[0, 0, 0, 0, 0, K], [1, 2, 3, 4, K, 5]], 4),
        _ => (Labels::MATMUL, 4),
    };
    if lhs.layout.dims()[5] != rhs.layout.dims()[depth_axis] {
        let shapes: [Dims; 2] = inputs.map(Operand::shape);
        return Err(Error::new(NAME, ErrorKind::Product { lhs: shapes[0], rhs: shapes[1] }));
    }
    bind(NAME, inputs, labels, output)
}

fn expect_equal(name: &'static str, lhs: usize, rhs: usize) -> Result<(), Error> {
    ensure!(lhs == rhs, name, ErrorKind::AxisLengths { lhs, rhs });
    Ok(())
}

impl<T: Number, Y: Number> GenericOp<(T, Y)> for Reduce {
    const NAME: &str = "reduce";
    const DTYPES: &[DType] = &[T::DTYPE, Y::DTYPE];

    #[inline(always)]
    fn on_host<H: Tunable>(self, host: &H, call: FoldCall<'_, 1, Host>) -> Result<(), Error> {
        completed("reduce", host.reduce::<T, Y>(self, call))
    }
}

impl<T: Element, I: Integer> GenericOp<(T, I)> for Extreme {
    const NAME: &str = "find";
    const DTYPES: &[DType] = &[T::DTYPE, I::DTYPE];

    #[inline(always)]
    fn on_host<H: Tunable>(self, _: &H, call: FoldCall<'_, 1, Host>) -> Result<(), Error> {
        completed("find", find::<H, T, I>(self, call))
    }
}

impl<T: Number, Y: Number> GenericOp<(T, Y)> for Contract {
    const NAME: &str = "contract";
    const DTYPES: &[DType] = &[T::DTYPE, T::DTYPE, Y::DTYPE];

    fn macs_per_output(bound: &BoundFold<2>) -> usize {
        bound.op().count()
    }

    #[inline(always)]
    fn on_host<H: Tunable>(self, host: &H, call: FoldCall<'_, 2, Host>) -> Result<(), Error> {
        completed("contract", host.contract::<T, Y>(call))
    }
}

#[inline(always)]
pub(crate) fn run_fold<L: Loops, T: Element, F: Folder<T>, const N: usize>(
    call: FoldCall<'_, N, Host>,
    folder: &F,
) -> Option<()> {
    L::fold(call.bound().op(), [call.input(0)?, call.input(N - 1)?], call.output()?, folder)
}

#[inline(always)]
pub(crate) fn reduce<L: Loops, T: Number, Y: Number>(op: Reduce, call: FoldCall<'_, 1, Host>) -> Option<()> {
    match op {
        Reduce::Sum | Reduce::Mean => {
            run_fold::<L, T, _, 1>(call, &Sum::<Y, false> { mean: op == Reduce::Mean, output: PhantomData })
        }
        Reduce::Min => run_fold::<L, T, _, 1>(call, &Extremum::<Y, false>(PhantomData)),
        Reduce::Max => run_fold::<L, T, _, 1>(call, &Extremum::<Y, true>(PhantomData)),
    }
}

pub(crate) fn contract<L: Loops, T: Number, Y: Number>(call: FoldCall<'_, 2, Host>) -> Option<()> {
    run_fold::<L, T, _, 2>(call, &Sum::<Y, true> { mean: false, output: PhantomData })
}

fn find<L: Loops, T: Element, I: Integer>(op: Extreme, call: FoldCall<'_, 1, Host>) -> Option<()> {
    run_fold::<L, T, _, 1>(call, &Find::<I>(op, PhantomData))
}

/// The order of a reduction's additions follows its shape.
#[cfg(feature = "rayon")]
impl Divisible<1, MAX_RANK> for Labels {}

#[cfg(feature = "rayon")]
impl Divisible<2, MAX_RANK> for Labels {
    fn depth(bound: &BoundFold<2>) -> usize {
        bound.op().count()
    }

    /// A matrix must stay one, since the product with a vector may add in another order.
    fn shortest(bound: &BoundFold<2>, label: usize) -> Option<usize> {
        let has_axis = |side: usize| {
            let layout = bound.inputs()[side].layout();
            (0..MAX_RANK).any(|axis| {
                usize::from(bound.op().inputs[side][axis]) == label
                    && layout.dims()[axis] > 1
                    && layout.strides()[axis] != 0
            })
        };
        match (has_axis(0), has_axis(1)) {
            (true, true) => Some(1),
            (false, false) => None,
            _ => Some(2),
        }
    }

    fn narrow(
        part: &mut Part<Self, 2, MAX_RANK>,
        label: usize,
        indices: core::ops::Range<usize>,
    ) -> Option<()> {
        for (input, labels) in part.inputs.iter_mut().zip(part.op.inputs) {
            let dims = input.operand.layout.dims();
            (0..MAX_RANK)
                .filter(|&axis| usize::from(labels[axis]) == label && dims[axis] != 1)
                .try_for_each(|axis| input.narrow(axis, indices.clone()))?;
        }
        Some(())
    }
}
