//! What generated code calls. It checks at compile time that this is the release it was made for.

use core::marker::PhantomData;

pub use crate::cortex_m::traps_unaligned_access;
pub use crate::hook::*;
pub use crate::layer::LayerFacts;
pub use crate::op::*;
pub use crate::weights::array_of_bytes;
pub use crate::{Activation, Cpu, DType, Error, Input, KernelSet, MAX_RANK, Output, Quantization};
use crate::{Arena, Element, Fault, Unfilled};

/// Puts a model's weights in a linker section, so that generated code needs no `unsafe` of its own.
#[doc(hidden)]
#[macro_export]
macro_rules! weights_in_section {
    ($section:literal, static $name:ident: Arena<$bytes:literal> = $weights:expr;) => {
        const _: () = ::core::assert!($crate::codegen::can_hold_weights($section));
        // SAFETY: they are bytes that are only read, in no section that is known to be run or left unloaded.
        // Whoever names a section has the linker script load it as data.
        #[unsafe(link_section = $section)]
        static $name: $crate::Arena<$bytes> = $weights;
    };
}

/// Start-up code calls what these sections hold, or does not load it.
const SPECIAL_SECTIONS: &[&str] = &[
    ".init",
    ".fini",
    ".preinit_array",
    ".init_array",
    ".fini_array",
    ".ctors",
    ".dtors",
    ".vector_table",
    ".isr_vector",
    ".bss",
    ".sbss",
    ".uninit",
    ".noinit",
    ".tdata",
    ".tbss",
    ".CRT",
    "__DATA,__mod_init_func",
    "__DATA,__mod_term_func",
];

/// Whether `section` is neither a special one nor a part of one, such as `.bss.x`.
pub const fn can_hold_weights(section: &str) -> bool {
    let mut others = SPECIAL_SECTIONS;
    while let [special, rest @ ..] = others {
        if let Some((start, [] | [b'.' | b'$' | b',', ..])) =
            section.as_bytes().split_at_checked(special.len())
            && start.eq_ignore_ascii_case(special.as_bytes())
        {
            return false;
        }
        others = rest;
    }
    true
}

/// Unwraps a result in a `const` or `static`, where a failure stops the build.
#[expect(clippy::panic, reason = "generated code calls it only at compile time")]
pub const fn valid<T: Copy>(result: Result<T, Error>) -> T {
    match result {
        Ok(value) => value,
        Err(_) => panic!("this generated model is inconsistent: compile it again"),
    }
}

/// Whether code that the compiler of `version` generated for `kernels` can run here.
pub const fn is_compatible(version: &str, kernels: KernelSet) -> bool {
    let ours = env!("CARGO_PKG_VERSION");
    version.eq_ignore_ascii_case(ours)
        && kernels as u8 == KernelSet::NATIVE as u8
        && cfg!(target_endian = "little")
}

/// Whether a layer met a bad index or a zero divisor. Nothing else can fail, since its step was
/// checked in `const`.
#[inline(always)]
pub fn faulted(outcome: Result<(), Error>) -> bool {
    use crate::ErrorKind::{Misaligned, TooShort, WrongKernel};
    debug_assert!(
        !outcome
            .is_err_and(|error| matches!(error.kind(), WrongKernel | TooShort { .. } | Misaligned { .. }))
    );
    outcome.is_err()
}

/// The result of a run that can meet a fault.
#[inline(always)]
pub fn unless_faulted<T>(had_fault: bool, outputs: T) -> Result<T, Fault> {
    if had_fault { Err(Fault) } else { Ok(outputs) }
}

/// Withholds `next` until the input that `lend` finds in it is filled.
#[inline(always)]
pub fn unfilled<Next, T, const N: usize, const COLUMNS: usize>(
    next: Next,
    lend: fn(&mut Next) -> Input<'_, T, N, COLUMNS>,
) -> Unfilled<Next, T, N, COLUMNS> {
    Unfilled { next, lend }
}

/// The state of a model that has none.
#[inline(always)]
pub fn no_state<'a>() -> &'a mut Arena<0> {
    // SAFETY: a value of no size needs only an aligned pointer.
    unsafe { core::ptr::NonNull::dangling().as_mut() }
}

/// An aligned borrow of the first `BYTES` of an arena.
pub struct ModelMemory<'a, const BYTES: usize>(&'a mut Arena<BYTES>);

impl<'a, const BYTES: usize> ModelMemory<'a, BYTES> {
    /// An arena that is too small fails to compile.
    #[inline(always)]
    pub fn new<const ARENA: usize>(arena: &'a mut Arena<ARENA>) -> Self {
        const { assert!(ARENA >= BYTES, "this arena is smaller than the model's ARENA_BYTES") };
        // SAFETY: every arena is plain bytes with one alignment, and this one is at least as long.
        Self(unsafe { &mut *core::ptr::from_mut(arena).cast() })
    }

    /// Runs `layers`, and says whether one met a bad index or a zero divisor.
    #[inline(always)]
    pub fn run<const CONSTANTS: usize, const STATE: usize>(
        &mut self,
        constants: &Arena<CONSTANTS>,
        state: &mut Arena<STATE>,
        layers: impl FnOnce(&mut Machine<'_, Cpu>) -> bool,
    ) -> bool {
        layers(
            &mut Machine::new(&mut Cpu::new(), self.0.view_mut(), constants.view())
                .with_state(state.view_mut()),
        )
    }

    /// The whole arena.
    #[inline(always)]
    pub fn as_bytes(&self) -> &[u8] {
        self.0.as_bytes()
    }

    /// The input at `port`.
    #[inline(always)]
    pub fn input<T: Element, const N: usize, const COLUMNS: usize>(
        &mut self,
        port: Port<T, N, BYTES>,
    ) -> Input<'_, T, N, COLUMNS> {
        self.make_valid(port);
        // SAFETY: a port is aligned and within the arena, and its bytes are valid elements.
        let values = unsafe { &mut *self.0.as_bytes_mut().as_mut_ptr().add(port.offset).cast() };
        Input { values, quantization: port.quantization }
    }

    /// Fills the input at `port`.
    #[inline(always)]
    pub fn copy_in<T: Element, const N: usize>(&mut self, port: Port<T, N, BYTES>, values: &[T; N]) {
        self.input::<T, N, N>(port).copy_from(values);
    }

    /// Makes each byte of a `bool` port 0 or 1. Any bytes are valid for the other types.
    #[inline(always)]
    pub fn make_valid<T: Element, const N: usize>(&mut self, port: Port<T, N, BYTES>) {
        if T::DTYPE == DType::Bool {
            self.input_bytes(port).iter_mut().for_each(|byte| *byte = u8::from(*byte != 0));
        }
    }

    /// The output at `port`. Of `bool`s, it is all `false` unless they [are valid](Self::make_valid).
    #[inline(always)]
    pub fn output<T: Element, const N: usize, const CLASSES: usize>(
        &self,
        port: Port<T, N, BYTES>,
    ) -> Output<'_, T, N, CLASSES> {
        let bytes = self.output_bytes(port);
        let is_valid = T::DTYPE != DType::Bool || bytes.iter().all(|&byte| byte <= 1);
        let bytes = if is_valid { bytes } else { const { &[0; N] } };
        // SAFETY: as for an input. A `bool` is one byte.
        let values = unsafe { &*bytes.as_ptr().cast() };
        Output { values, quantization: port.quantization }
    }

    /// The bytes of the input at `port`.
    #[inline(always)]
    pub fn input_bytes<T: Element, const N: usize>(&mut self, port: Port<T, N, BYTES>) -> &mut [u8] {
        self.0.as_bytes_mut().get_mut(port.offset..port.offset + size_of::<[T; N]>()).unwrap_or_default()
    }

    /// The bytes of the output at `port`.
    #[inline(always)]
    pub fn output_bytes<T: Element, const N: usize>(&self, port: Port<T, N, BYTES>) -> &[u8] {
        self.0.as_bytes().get(port.offset..port.offset + size_of::<[T; N]>()).unwrap_or_default()
    }
}

/// `N` aligned elements within an arena of `BYTES`: one of a model's inputs or outputs.
#[derive(Clone, Copy)]
pub struct Port<T, const N: usize, const BYTES: usize> {
    offset: usize,
    quantization: Quantization,
    element: PhantomData<T>,
}

impl<T: Element, const N: usize, const BYTES: usize> Port<T, N, BYTES> {
    /// Checks the offset. Floats ignore the quantisation.
    pub const fn new(offset: usize, quantization: Quantization) -> Result<Self, Error> {
        let (what, alignment) = ("an input or output", align_of::<T>());
        let needed = offset.saturating_add(size_of::<[T; N]>());
        ensure!(
            needed <= BYTES,
            "model",
            crate::ErrorKind::TooShort { what: "the arena", len: BYTES, needed }
        );
        ensure!(offset.is_multiple_of(alignment), "model", crate::ErrorKind::Misaligned { what, alignment });
        Ok(Self { offset, quantization, element: PhantomData })
    }
}

/// A generated model seen as bytes, for harnesses that take any model.
pub trait RawModel {
    /// The bytes of an input, or `None` past the last.
    fn input_bytes(&mut self, index: usize) -> Option<&mut [u8]>;
    /// Runs the model once.
    fn invoke(&mut self);
    /// Runs it once, and shows `observer` each layer.
    fn invoke_observed(&mut self, observer: impl FnMut(crate::Layer<'_>))
    where
        Self: Sized;
    /// Whether a run can change the next.
    fn has_state(&self) -> bool;
    /// Restores the state.
    fn reset(&mut self);
    /// The bytes of an output, or `None` past the last.
    fn output_bytes(&self, index: usize) -> Option<&[u8]>;
}
