//! What firmware sees of a layer that has just run.

use core::fmt;

use bytemuck::checked::try_pod_read_unaligned;

use crate::call::{Motion, Place};
use crate::{Cast, DType, Element, Error, ErrorKind, Quantization};

/// What generated code records of a layer. Nothing trusts it: every read is checked.
#[expect(missing_docs, reason = "`Layer` documents each")]
pub struct LayerFacts {
    pub operator: &'static str,
    pub index: usize,
    pub name: &'static str,
    pub dtype: DType,
    pub quantization: Option<Quantization>,
    pub shape: &'static [usize],
    /// In elements.
    pub strides: &'static [isize],
    /// Where the element with index zero is, in iteration 0.
    pub first: Place,
}

impl LayerFacts {
    /// The layer, right after it has run in these regions. By `iteration`, its output has moved as `motion` says.
    #[inline]
    pub fn in_memory<'a>(
        &'a self,
        motion: Motion,
        iteration: usize,
        arena: &'a [u8],
        state: &'a [u8],
    ) -> Layer<'a> {
        match motion.moved(self.first, iteration) {
            Place::Arena(first) => Layer { facts: self, region: arena, first },
            Place::State(first) => Layer { facts: self, region: state, first },
            Place::Constants(_) => Layer { facts: self, region: &[], first: 0 },
        }
    }
}

/// A layer of a compiled model that has just run, and the tensor that it wrote, which later layers
/// overwrite. A model's `run_observed` and `step` give these.
///
/// An operator of the model file may take several layers, or none. `Debug` prints it as `3 CONV_2D int8[1, 8, 8, 16]`.
#[derive(Clone, Copy)]
pub struct Layer<'a> {
    facts: &'a LayerFacts,
    region: &'a [u8],
    first: usize,
}

impl<'a> Layer<'a> {
    /// The operator's name in the model file, such as `CONV_2D`.
    pub fn operator(self) -> &'a str {
        self.facts.operator
    }

    /// The operator's index in the model file. Within a loop, it is that of the loop.
    pub fn index(self) -> usize {
        self.facts.index
    }

    /// The first 256 characters of the tensor's name in the model file, which may be any at all. It is empty
    /// for a tensor that only the operator's own layers use.
    pub fn name(self) -> &'a str {
        self.facts.name
    }

    /// The element type.
    pub fn dtype(self) -> DType {
        self.facts.dtype
    }

    /// The length of each axis, as the kernel sees them. That may differ from the model file: a layer may
    /// write part of a tensor, join or swap its axes, or leave out channels that nothing needs.
    pub fn shape(self) -> &'a [usize] {
        self.facts.shape
    }

    /// What the quantised values stand for, unless the tensor holds plain numbers.
    pub fn quantization(self) -> Option<Quantization> {
        self.facts.quantization
    }

    /// The elements, in row-major order.
    ///
    /// # Errors
    /// If they are not of type `T`.
    pub fn values<T: Element>(self) -> Result<impl ExactSizeIterator<Item = T> + 'a, Error> {
        let (found, expected) = (self.dtype(), T::DTYPE);
        ensure!(found == expected, "layer", ErrorKind::WrongDType { found, expected });
        Ok((0..self.len()).map(move |position| self.element(position)))
    }

    /// The numbers that the elements stand for, in row-major order, whatever their type.
    pub fn dequantized(self) -> impl ExactSizeIterator<Item = f32> + 'a {
        (0..self.len()).map(move |position| match self.dtype() {
            DType::Bool => self.element::<bool>(position).cast_to(),
            DType::I8 => self.real::<i8>(position),
            DType::U8 => self.real::<u8>(position),
            DType::I16 => self.real::<i16>(position),
            DType::I32 => self.real::<i32>(position),
            DType::I64 => self.real::<i64>(position),
            DType::F32 => self.element(position),
            // No model computes another type.
            _ => f32::NAN,
        })
    }

    fn len(self) -> usize {
        self.shape().iter().fold(1, |count, &len| count.wrapping_mul(len))
    }

    fn real<T: Element + Into<i64>>(self, position: usize) -> f32 {
        let params = self.quantization().unwrap_or(Quantization::new(1.0, 0));
        params.scale() * self.element::<T>(position).into().wrapping_sub(params.zero_point().into()) as f32
    }

    fn element<T: Element>(self, position: usize) -> T {
        let (mut outer, mut offset) = (position, 0_usize);
        for (&len, &stride) in self.shape().iter().zip(self.facts.strides).rev() {
            offset = offset.wrapping_add((outer % len.max(1)).wrapping_mul(stride as usize));
            outer /= len.max(1);
        }
        let start = self.first.wrapping_add(offset.wrapping_mul(size_of::<T>()));
        let bytes = self.region.get(start..start.wrapping_add(size_of::<T>()));
        bytes.and_then(|bytes| try_pod_read_unaligned(bytes).ok()).unwrap_or(T::ZERO)
    }
}

impl fmt::Debug for Layer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {}{:?}", self.index(), self.operator(), self.dtype(), self.shape())
    }
}

#[cfg(feature = "defmt")]
impl defmt::Format for Layer<'_> {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "{} {=str} {}{}", self.index(), self.operator(), self.dtype(), self.shape());
    }
}
