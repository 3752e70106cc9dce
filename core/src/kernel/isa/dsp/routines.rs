//! The set's assembly, as the shared nests ask for it.

use super::asm;
use super::mixed::MicroKernels;
use crate::kernel::nest::int8::LANES;
use crate::kernel::nest::mixed::Value;
use crate::kernel::nest::mixed::assembly::{Assembly, Outputs, Window};
use crate::kernel::nest::{add, copy, lstm, matmul, max_pool, pool, product, routines, scaled, softmax};
use crate::op::{AddCall, ArithmeticCall, LstmCall, MapCall, MatmulCall, PoolCall, ScaledCall, SoftmaxCall};
use crate::{Element, Error, Host};

pub(crate) struct Routines;

impl routines::Routines for Routines {
    #[inline(always)]
    fn pool(call: PoolCall<'_, Host>) -> Option<()> {
        if max_pool::suits::<Self>(call.bound()) { max_pool::run::<Self>(call) } else { pool::run(call) }
    }

    #[inline(always)]
    fn add(call: AddCall<'_, Host>) -> Option<()> {
        add::run::<super::add::ByFours>(call)
    }

    #[inline(always)]
    fn lstm(call: LstmCall<'_, Host>) -> Option<()> {
        lstm::run::<super::lstm::ByWords>(call)
    }

    #[inline(always)]
    fn scaled(call: ScaledCall<'_, Host>) -> Option<()> {
        scaled::run::<super::lstm::ByWords>(call)
    }

    #[inline(always)]
    fn arithmetic(call: ArithmeticCall<'_, Host>) -> Result<(), Error> {
        product::run::<super::product::Saturating>(call)
    }

    #[inline(always)]
    fn softmax(call: SoftmaxCall<'_, Host>) -> Option<()> {
        softmax::run(call)
    }

    #[inline(always)]
    fn matmul(call: MatmulCall<'_, Host>) -> Option<()> {
        matmul::run_on::<super::lstm::ByWords, 8>(call)
    }

    #[inline(always)]
    fn copy<T: Element>(call: MapCall<'_, 1, Host>) -> Option<()> {
        copy::run::<Self, T>(call)
    }
}

impl copy::CopyBytes for Routines {
    #[inline(always)]
    unsafe fn copy_block(&copy::Block { from, to, steps: [step, pitch], rows, len }: &copy::Block) {
        // SAFETY: the caller's promise.
        unsafe {
            asm::rows::copy(asm::rows::Rows { from, step, count: rows, len }, to, pitch.cast_unsigned())
        }
    }
}

impl max_pool::Maxima for Routines {
    const LEAST_CHANNELS: usize = asm::max::LEAST_CHANNELS;

    #[inline(always)]
    unsafe fn maxima(window: &max_pool::Window) {
        // SAFETY: the caller's promise.
        unsafe { asm::max::maxima(window) }
    }
}

impl Assembly for MicroKernels {
    type InPatch<X: Value> = i16;

    #[inline(always)]
    unsafe fn dense<V: Value, const BITS: usize, const P: usize>(
        weights: *const i32,
        patches: [*const V; P],
        len: usize,
        accs: &mut [[i32; LANES]; P],
    ) {
        // SAFETY: the caller's promise.
        unsafe { asm::mixed::dense::<V, BITS, P>(weights, patches, len, accs) }
    }

    #[inline(always)]
    unsafe fn depthwise<X: Value>(window: &Window, zero_point: i32, accs: *mut [i32; LANES]) {
        // SAFETY: the caller's promise.
        unsafe { asm::mixed::depthwise::<X>(window, zero_point, accs) }
    }

    #[inline(always)]
    unsafe fn round_twice<Y: Value>(outputs: &Outputs) {
        // SAFETY: the caller's promise.
        unsafe { asm::mixed::round_twice::<Y>(outputs) }
    }
}
