//! Ops that read or write the elements at some indices along one axis.

use super::loops::{Loops, Tunable};
use super::{Along, AlongCall, Binary, BoundAlong, Combine, GenericOp};
use crate::call::{Bound, Operand, completed};
use crate::tensor::Grid;
use crate::{DType, Element, Error, ErrorKind, Host, Integer, Layout, MAX_RANK, Number};

/// A shorter row is quicker to move an element at a time, down the indexed axis.
const MIN_ROW: usize = 8;

/// Takes the elements at some indices.
#[derive(Clone, Copy, Debug)]
pub struct Gather;

/// Writes elements at some indices.
#[derive(Clone, Copy, Debug)]
pub struct Scatter;

/// Adds to the elements at some indices.
#[derive(Clone, Copy, Debug)]
pub struct ScatterAdd;

/// Copies a base, and then combines updates with its elements at some indices, or replaces those.
#[derive(Clone, Copy, Debug)]
pub struct ScatterOnto(pub Option<Combine>);

/// The inputs are the values and the indices.
#[cfg_attr(inlines_binding, inline(always))]
pub const fn bind_gather(
    axis: isize,
    [values, indices]: [&Operand; 2],
    output: &Operand,
) -> Result<BoundAlong<2>, Error> {
    let axis = attempt!(values.axis("gather", axis));
    let indices = attempt!(index_for("gather", axis, indices, values));
    let mut dims = values.layout.dims();
    unrolled!(each < MAX_RANK => {
        if each == axis {
            dims[each] = indices.layout.dims()[each];
        }
    });
    attempt!(output.expect_dims("gather", "output", dims));
    Bound::new("gather", Along(axis), [*values, attempt!(indices.broadcast_like("gather", output))], *output)
}

/// The inputs are the updates and the indices, both broadcast to the elements that are written.
pub(crate) const fn bind_scatter(
    name: &'static str,
    axis: isize,
    [updates, indices]: [&Operand; 2],
    output: &Operand,
) -> Result<BoundAlong<2>, Error> {
    let axis = attempt!(output.axis(name, axis));
    let indices = attempt!(index_for(name, axis, indices, output));
    let mut dims = output.layout.dims();
    dims[axis] = indices.layout.dims()[axis];
    let written = output.with_layout(attempt!(Layout::new(dims)));
    let inputs =
        [attempt!(updates.broadcast_like(name, &written)), attempt!(indices.broadcast_like(name, &written))];
    Bound::new(name, Along(axis), inputs, *output)
}

/// The inputs are those of a scatter, and then the base, which broadcasts to the output or is replaced by it.
pub const fn bind_scatter_onto(
    axis: isize,
    [updates, indices, base]: [&Operand; 3],
    output: &Operand,
) -> Result<BoundAlong<3>, Error> {
    let scatter = attempt!(bind_scatter("scatter", axis, [updates, indices], output));
    let inputs = [scatter.inputs()[0], scatter.inputs()[1], attempt!(base.broadcast_like("scatter", output))];
    Ok(attempt!(Bound::new("scatter", *scatter.op(), inputs, *output))
        .allowing_in_place()
        .apart_from(0)
        .apart_from(1))
}

/// Indices are a vector along `axis`, or have the rank of what they index.
#[cfg_attr(inlines_binding, inline(always))]
const fn index_for(
    name: &'static str,
    axis: usize,
    indices: &Operand,
    indexed: &Operand,
) -> Result<Operand, Error> {
    let (found, expected) = (indices.rank(), indexed.rank());
    ensure!(found == 1 || found == expected, name, ErrorKind::WrongRank { found, expected });
    Ok(indices.along(axis))
}

impl<T: Element, I: Integer> GenericOp<(T, I)> for Gather {
    const NAME: &str = "gather";
    const DTYPES: &[DType] = &[T::DTYPE, I::DTYPE, T::DTYPE];
    const KEEPS_ORDER: bool = true;

    #[inline(always)]
    fn on_host<H: Tunable>(self, host: H, call: AlongCall<'_, 2, Host>) -> Result<(), Error> {
        host.gather::<T, I>(call)
    }
}

impl<T: Element, I: Integer> GenericOp<(T, I)> for Scatter {
    const NAME: &str = "scatter";
    const DTYPES: &[DType] = &[T::DTYPE, I::DTYPE, T::DTYPE];
    const KEEPS_ORDER: bool = true;

    #[inline(always)]
    fn on_host<H: Tunable>(self, _: H, call: AlongCall<'_, 2, Host>) -> Result<(), Error> {
        scatter::<T, I, 2>("scatter", call, |_, update| update)
    }
}

impl<T: Number, I: Integer> GenericOp<(T, I)> for ScatterAdd {
    const NAME: &str = "scatter_add";
    const DTYPES: &[DType] = &[T::DTYPE, I::DTYPE, T::DTYPE];
    const KEEPS_ORDER: bool = true;

    #[inline(always)]
    fn on_host<H: Tunable>(self, _: H, call: AlongCall<'_, 2, Host>) -> Result<(), Error> {
        scatter::<T, I, 2>("scatter_add", call, |old, update| old.binary(Binary::Add, update))
    }
}

impl<T: Number, I: Integer> GenericOp<(T, I)> for ScatterOnto {
    const NAME: &str = "scatter_onto";
    const DTYPES: &[DType] = &[T::DTYPE, I::DTYPE, T::DTYPE, T::DTYPE];
    const KEEPS_ORDER: bool = true;

    #[inline(always)]
    fn on_host<H: Tunable>(self, host: H, call: AlongCall<'_, 3, Host>) -> Result<(), Error> {
        completed("scatter", copy_base::<T>(host, &call))?;
        match self.0 {
            None => scatter::<T, I, 3>("scatter", call, |_, update| update),
            Some(combine) => scatter::<T, I, 3>("scatter", call, |old, update| combine.apply(old, update)),
        }
    }
}

#[inline(never)]
fn copy_base<T: Element>(loops: impl Loops, call: &AlongCall<'_, 3, Host>) -> Option<()> {
    let (base, output) = (call.input::<T>(2)?, call.output::<T>()?);
    if base.as_ptr() == output.as_ptr() {
        Some(())
    } else {
        loops.map((base, base, base), output, |x, _, _| x)
    }
}

/// Where `index` points among `len` elements. One below zero counts from the end.
#[inline]
pub(crate) fn position(index: impl Integer, len: usize) -> Option<usize> {
    let index: i64 = index.into();
    usize::try_from(if index < 0 { index + len as i64 } else { index }).ok().filter(|&at| at < len)
}

/// The indices of a call, which are all in range.
#[derive(Clone, Copy)]
struct Indices<'a, I> {
    grid: Grid<'a, I, MAX_RANK>,
    axis: usize,
    len: usize,
}

impl<'a, I: Integer> Indices<'a, I> {
    /// `dims` are those of the operand that is indexed.
    fn checked<const N: usize>(
        name: &'static str,
        call: &AlongCall<'a, N, Host>,
        dims: [usize; MAX_RANK],
    ) -> Result<Self, Error> {
        let axis = call.bound().op().0 % MAX_RANK;
        let (grid, len) = (call.input::<I>(1).ok_or(Error::new(name, ErrorKind::WrongKernel))?, dims[axis]);
        // An index that is repeated needs only one check.
        let repeats = (0..MAX_RANK).filter(|&axis| grid.strides()[axis] == 0);
        let distinct = repeats.fold(grid, |grid, axis| grid.narrow(axis, 0, 1).unwrap_or(grid));
        let mut all = distinct.line_starts().filter_map(|start| distinct.line(start)).flat_map(Grid::values);
        match all.find(|&index| position(index, len).is_none()) {
            Some(index) => {
                Err(Error::new(name, ErrorKind::OutOfRange { what: "index", index: index.into(), len }))
            }
            None => Ok(Self { grid, axis, len }),
        }
    }

    /// Whether each index stands for a whole row along the last axis, as in a table of embeddings.
    fn pick_rows(self) -> bool {
        const LAST: usize = MAX_RANK - 1;
        self.axis != LAST && self.grid.strides()[LAST] == 0 && self.grid.dims()[LAST] >= MIN_ROW
    }

    /// The element of the indexed operand that the index `at` points to.
    fn follow(self, mut at: [usize; MAX_RANK]) -> Option<[usize; MAX_RANK]> {
        *at.get_mut(self.axis)? = position(self.grid.get(at)?, self.len)?;
        Some(at)
    }
}

// Inlined for its one caller, it would be unrolled for that shape.
#[inline(never)]
pub(crate) fn gather<T: Element, I: Integer>(call: AlongCall<'_, 2, Host>) -> Result<(), Error> {
    let indices = Indices::<I>::checked("gather", &call, call.bound().inputs()[0].layout().dims())?;
    let work = || {
        let (values, output) = (call.input::<T>(0)?, call.output::<T>()?);
        if indices.pick_rows() {
            return output.line_starts().try_for_each(|start| {
                let (from, to) = (values.line(indices.follow(start)?)?, output.line(start)?);
                match from.contiguous().zip(to.contiguous()) {
                    Some((from, to)) => to.fill_from(from.values()),
                    None => to.fill_from(from.values()),
                }
                Some(())
            });
        }
        let Indices { grid, axis, len } = indices;
        let (values, indices, output) =
            (values.with_last(axis)?, grid.with_last(axis)?, output.with_last(axis)?);
        for start in output.line_starts() {
            let values = values.line(start)?;
            let picked = indices.line(start)?.values().map_while(|index| values.get([position(index, len)?]));
            output.line(start)?.fill_from(picked);
        }
        Some(())
    };
    completed("gather", work())
}

/// `combine` takes the old element and the update.
#[inline(never)]
fn scatter<T: Element, I: Integer, const N: usize>(
    name: &'static str,
    call: AlongCall<'_, N, Host>,
    combine: impl Fn(T, T) -> T,
) -> Result<(), Error> {
    let indices = Indices::<I>::checked(name, &call, call.bound().output().layout().dims())?;
    let work = || {
        let (updates, output) = (call.input::<T>(0)?, call.output::<T>()?);
        if indices.pick_rows() {
            return updates.line_starts().try_for_each(|start| {
                let (updates, row) = (updates.line(start)?, output.line(indices.follow(start)?)?);
                row.fill_from(row.values().zip(updates.values()).map(|(old, update)| combine(old, update)));
                Some(())
            });
        }
        let Indices { grid, axis, len } = indices;
        let (updates, indices, output) =
            (updates.with_last(axis)?, grid.with_last(axis)?, output.with_last(axis)?);
        for start in updates.line_starts() {
            let output = output.line(start)?;
            for (update, index) in updates.line(start)?.values().zip(indices.line(start)?.values()) {
                let at = [position(index, len)?];
                output.set(at, combine(output.get(at)?, update))?;
            }
        }
        Some(())
    };
    completed(name, work())
}
