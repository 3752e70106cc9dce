//! Makes a [`Call`] of borrowed tensors.

use core::marker::PhantomData;

use super::{Addresses, Bound, Call, Needs, Operand, completed};
use crate::layout::Labels;
use crate::tensor::{Grid, GridMut};
use crate::{Element, Error, Host, Layout, MAX_RANK, Memory, Storage, StorageMut, Tensor, ViewMut};

/// A borrowed tensor with its type and rank erased.
pub struct Source<'a, M: Memory> {
    operand: Operand,
    address: M::Address,
    borrow: PhantomData<&'a ()>,
}

/// As [`Source`], borrowed mutably.
pub struct Target<'a, M: Memory>(Source<'a, M>);

impl<'a, M: Memory> Source<'a, M> {
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    #[cfg_attr(not(target_pointer_width = "64"), inline(never))]
    pub(crate) fn of<const R: usize>(tensor: &'a Tensor<impl Storage<Memory = M>, R>) -> Result<Self, Error> {
        Ok(Self { operand: Operand::of(tensor)?, address: tensor.address(), borrow: PhantomData })
    }

    pub(crate) fn operand(&self) -> &Operand {
        &self.operand
    }
}

impl<'a> Source<'a, Host> {
    pub(crate) fn scalar<T: Element>(value: &'a T) -> Result<Self, Error> {
        let address = core::ptr::from_ref(value).cast_mut().cast();
        Ok(Self { operand: Operand::contiguous(T::DTYPE, &[])?, address, borrow: PhantomData })
    }
}

impl Target<'_, Host> {
    /// The inputs and this output as plain runs of `T`, if all are contiguous and of one shape.
    #[inline(always)]
    pub(crate) fn lines<'s, T: Element>(
        &'s mut self,
        inputs: &'s [Source<'_, Host>; 2],
    ) -> Option<([Grid<'s, T, 1>; 2], GridMut<'s, T, 1>)> {
        let ([a, b], y) = (inputs, &self.0);
        let layout = y.operand.layout();
        let alike = |other: &Source<'_, Host>| {
            other.operand.dtype() == T::DTYPE && other.operand.layout().matches(layout)
        };
        let line = Layout::new([layout.len()])
            .ok()
            .filter(|_| layout.is_contiguous() && alike(a) && alike(b) && alike(y))?;
        // SAFETY: T1 and T2, since a contiguous tensor has no gaps. Grids may overlap each other.
        unsafe {
            Some(([Grid::new(a.address, &line), Grid::new(b.address, &line)], Grid::new(y.address, &line)))
        }
    }
}

impl<'a, M: Memory> Target<'a, M> {
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    #[cfg_attr(not(target_pointer_width = "64"), inline(never))]
    pub(crate) fn of<const R: usize>(
        tensor: &'a mut Tensor<impl StorageMut<Memory = M>, R>,
    ) -> Result<Self, Error> {
        Ok(Self(Source { operand: Operand::of(tensor)?, address: tensor.address_mut(), borrow: PhantomData }))
    }

    pub(crate) fn operand(&self) -> &Operand {
        &self.0.operand
    }

    /// The tensor as an input too. Only for an elementwise op, which allows that.
    pub(crate) fn in_place(self) -> (Source<'a, M>, Self) {
        (Source { ..self.0 }, self)
    }

    /// The tensor as an input that the op updates.
    pub(crate) fn updated(self) -> Source<'a, M> {
        self.0
    }

    /// The elements from index `start` on, `dims` of them.
    pub(crate) fn block(
        &mut self,
        start: [usize; MAX_RANK],
        dims: [usize; MAX_RANK],
    ) -> Result<Target<'_, M>, Error> {
        let Source { operand, address, .. } = self.0;
        let mut layout = *operand.layout();
        for axis in 0..MAX_RANK {
            layout = layout.split_at(axis as isize, start[axis])?.1.split_at(axis as isize, dims[axis])?.0;
        }
        let skipped = if layout.is_empty() { 0 } else { layout.lowest_offset() * operand.dtype().size() };
        Ok(Target(Source {
            operand: operand.with_layout(layout.rebased()),
            address: M::advance(address, skipped),
            borrow: PhantomData,
        }))
    }
}

/// Runs an op that needs no memory beside its tensors. `bind` must be one of `op`'s binders, and each
/// input that it marks as updated must come from [`Target::updated`].
#[inline(always)]
pub(crate) fn submit<O: Copy, const N: usize, const R: usize, M: Memory, E: From<Error>>(
    inputs: [Source<'_, M>; N],
    Target(output): Target<'_, M>,
    bind: impl FnOnce([&Operand; N], &Operand) -> Result<Bound<O, N, R>, Error>,
    run: impl FnOnce(Call<'_, O, N, R, M>) -> Result<(), E>,
) -> Result<(), E> {
    let bound = bind(inputs.each_ref().map(|input| &input.operand), &output.operand)?;
    let (inputs, output) = (inputs.map(|input| input.address), output.address);
    let addresses = Addresses { inputs, output, packed: output, scratch: output };
    // SAFETY: binding only repeats, reorders and merges axes, so the operands reach just the tensors'
    // own elements (C1, from T1 and T2). The output's borrow is exclusive but for `in_place` (C2),
    // and C3 is for no bytes.
    run(unsafe { Call::new(&bound, addresses) })
}

impl<O: Copy, const N: usize, const R: usize, M: Memory> Call<'_, O, N, R, M> {
    /// Shows the optimiser that the output holds `T`, so that an image links the op's code for no other type.
    #[inline(always)]
    pub(crate) fn writing<T: Element>(self, op: &'static str) -> Result<Self, Error> {
        completed(op, (self.bound().output().dtype() == T::DTYPE).then_some(())).map(|()| self)
    }
}

/// Lends a contraction as many whole words of `scratch` as there are.
#[inline(always)]
pub(crate) fn with_scratch<M: Memory, E: From<Error>>(
    call: Call<'_, Labels, 2, MAX_RANK, M>,
    mut scratch: ViewMut<'_, u8, 1, M>,
    run: impl FnOnce(Call<'_, Labels, 2, MAX_RANK, M>) -> Result<(), E>,
) -> Result<(), E> {
    let bytes = scratch.len() / Needs::ALIGNMENT * Needs::ALIGNMENT;
    if bytes > 0 {
        scratch.check_region("contract", "the scratch", bytes, Needs::ALIGNMENT)?;
    }
    let bound = call.bound().with_scratch(bytes);
    // SAFETY: C1 and C2 are those of `call`. The scratch was checked, and is a borrow of its own (C3).
    run(unsafe { Call::new(&bound, Addresses { scratch: scratch.address_mut(), ..*call.addresses() }) })
}

/// As [`submit`], for an op whose binder asks for scratch.
#[inline(always)]
pub(crate) fn submit_with_scratch<O: Copy, const N: usize, const R: usize, M: Memory, E: From<Error>>(
    name: &'static str,
    inputs: [Source<'_, M>; N],
    output: Target<'_, M>,
    mut scratch: ViewMut<'_, u8, 1, M>,
    bind: impl FnOnce([&Operand; N], &Operand) -> Result<Bound<O, N, R>, Error>,
    run: impl FnOnce(Call<'_, O, N, R, M>) -> Result<(), E>,
) -> Result<(), E> {
    let bound = bind(inputs.each_ref().map(|input| &input.operand), output.operand())?;
    scratch.check_region(name, "the scratch", bound.needs().scratch_bytes(), Needs::ALIGNMENT)?;
    let (inputs, output) = (inputs.map(|input| input.address), output.0.address);
    let addresses = Addresses { inputs, output, packed: output, scratch: scratch.address_mut() };
    // SAFETY: C1 and C2 are as in `submit`. The scratch was checked, and is a borrow of its own (C3).
    run(unsafe { Call::new(&bound, addresses) })
}
