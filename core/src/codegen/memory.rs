//! A generated model's arena, and its inputs and outputs there.

use core::marker::PhantomData;

use crate::backend::Machine;
use crate::{Arena, Cpu, DType, Element, Error, Input, Output, Quantization};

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
            // A loop of known length would be unrolled, at about 10 bytes of flash for each element.
            for byte in core::hint::black_box(self.input_bytes(port)) {
                keep_rolled!();
                *byte = u8::from(*byte != 0);
            }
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
