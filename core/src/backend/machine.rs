//! Runs steps. Generated firmware and the compiler's runner both come through here.

use core::borrow::Borrow;
use core::slice;

use super::Run;
use crate::call::{self, Addresses, Bound, Call, Lending, Place, REGION_ALIGNMENT, Step};
use crate::op::*;
use crate::{Backend, Error, ErrorKind, Host, MAX_RANK, Memory, View, ViewMut};

/// A backend with the three regions of one model.
///
/// Everything is inlined, so that with `static` steps and regions of known size no check is left.
/// Not so in a debug build, where each inlined layer would keep its own share of the stack.
pub struct Machine<'a, B: Backend> {
    backend: &'a mut B,
    memory: Regions<'a, B::Memory>,
}

struct Regions<'a, M: Memory> {
    arena: ViewMut<'a, u8, 1, M>,
    constants: View<'a, u8, 1, M>,
    state: Option<ViewMut<'a, u8, 1, M>>,
}

impl<'a, B: Backend> Machine<'a, B> {
    /// Each step checks that the regions are large enough for it, and aligned.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn new(
        backend: &'a mut B,
        arena: ViewMut<'a, u8, 1, B::Memory>,
        constants: View<'a, u8, 1, B::Memory>,
    ) -> Self {
        Self { backend, memory: Regions { arena, constants, state: None } }
    }

    /// Adds the region of a model that has state.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn with_state(mut self, state: ViewMut<'a, u8, 1, B::Memory>) -> Self {
        self.memory.state = Some(state);
        self
    }

    /// Runs a convolution on the kernel that its weights were packed for.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn conv(
        &mut self,
        step: &Step<ConvGeometry, 1, 4, impl Borrow<BoundConv>>,
        kernel: &B::ConvKernel,
    ) -> Result<(), B::Error> {
        self.backend.run_conv(kernel, self.memory.call(step)?)
    }

    /// As [`conv`](Self::conv), with an epilogue.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn fused_conv(
        &mut self,
        step: &Step<FusedConv<ConvGeometry>, 3, 4, impl Borrow<BoundFusedConv>>,
        kernel: &B::ConvKernel,
    ) -> Result<(), B::Error> {
        self.backend.run_fused_conv(kernel, self.memory.call(step)?)
    }

    /// The backend that runs the steps.
    pub fn backend(&mut self) -> &mut B {
        self.backend
    }
}

impl<B: Backend<Memory = Host>> Machine<'_, B> {
    /// Whether the `bool` at this offset in the arena is true.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn holds(&self, offset: usize) -> bool {
        self.memory.arena.get([offset]).is_some_and(|&byte| byte != 0)
    }

    /// The bytes of a custom operator's inputs and outputs.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[expect(clippy::type_complexity, reason = "generated code takes it apart at once")]
    pub fn lend<const I: usize, const O: usize>(
        &mut self,
        lending: &Lending<I, O>,
    ) -> Result<([&[u8]; I], [&mut [u8]; O]), Error> {
        let address = self.memory.addresses(lending.regions)?;
        // SAFETY: a `Lending` lies within regions of the sizes just checked, which stay borrowed. Its outputs are in
        // those that are borrowed exclusively, and meet nothing else.
        Ok(unsafe {
            (
                lending.inputs.map(|(place, bytes)| slice::from_raw_parts(address(place), bytes)),
                lending.outputs.map(|(place, bytes)| slice::from_raw_parts_mut(address(place), bytes)),
            )
        })
    }
}

macro_rules! methods {
    (Op { $($op:ident => $method:ident $_inputs:tt: <$geometry:ty, $count:literal, $rank:tt>, $_cpu:ident;)* }
     GenericOp { $($generic:ident => $name:ident: <$bound:ty, $arity:literal, $axes:tt>;)* }) => {
        #[expect(missing_docs, reason = "each runs the op of its name")]
        impl<B: Backend> Machine<'_, B> {
            $(#[cfg_attr(not(debug_assertions), inline(always))]
            pub fn $method(
                &mut self,
                step: &Step<$geometry, $count, $rank, impl Borrow<Bound<$geometry, $count, $rank>>>,
            ) -> Result<(), B::Error> {
                Run::<$op>::run(self.backend, self.memory.call(step)?)
            })*

            $(#[cfg_attr(not(debug_assertions), inline(always))]
            pub fn $name<T>(
                &mut self,
                op: $generic,
                step: &Step<$bound, $arity, $axes, impl Borrow<Bound<$bound, $arity, $axes>>>,
            ) -> Result<(), B::Error>
            where
                $generic: GenericOp<T>,
            {
                self.backend.run_generic::<T>(op, self.memory.call(step)?)
            })*
        }
    };
}

crate::for_each_op!(methods);

impl<M: Memory> Regions<'_, M> {
    /// Checks that the regions are as large as `needed`, and gives the way from a place to its address.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn addresses(
        &mut self,
        needed: call::Regions,
    ) -> Result<impl Fn(Place) -> M::Address + Copy + use<M>, Error> {
        self.arena.check_region("step", "the arena", needed.arena, REGION_ALIGNMENT)?;
        self.constants.check_region("step", "the constant region", needed.constants, REGION_ALIGNMENT)?;
        let (arena, constants) = (self.arena.address_mut(), self.constants.address());
        let state = match (&mut self.state, needed.state) {
            (_, 0) => arena,
            (Some(state), needed) => {
                state.check_region("step", "the state", needed, REGION_ALIGNMENT)?;
                state.address_mut()
            }
            (None, needed) => {
                return Err(Error::new("step", ErrorKind::TooShort { what: "the state", len: 0, needed }));
            }
        };
        Ok(move |place| match place {
            Place::Arena(start) => M::advance(arena, start),
            Place::Constants(start) => M::advance(constants, start),
            Place::State(start) => M::advance(state, start),
        })
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn call<'c, O, const N: usize, const R: usize>(
        &'c mut self,
        step: &'c Step<O, N, R, impl Borrow<Bound<O, N, R>>>,
    ) -> Result<Call<'c, O, N, R, M>, Error> {
        let address = self.addresses(step.regions)?;
        let addresses = Addresses {
            inputs: step.at.inputs.map(address),
            output: address(step.at.output),
            packed: address(Place::Constants(step.at.packed)),
            scratch: address(Place::Arena(step.at.scratch)),
        };
        // SAFETY: making the step checked C1 to C3 for regions of the sizes and alignment checked above.
        // All stay borrowed for the call, exclusively but for the constants, and are bytes, which take any write.
        Ok(unsafe { Call::new(step.bound.borrow(), addresses) })
    }
}
