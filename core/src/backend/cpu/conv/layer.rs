//! What a kernel for plain int8 is handed: its operands, with the packed weights taken apart.

use super::Int8Kernel;
use super::format::{Format, Header};
use super::requantize::Requantizer;
use crate::call::Operands;
use crate::op::{ConvCall, ConvGeometry};
use crate::quant::Clamp;
use crate::tensor::{Grid, GridMut};
use crate::{Host, KernelSet};

/// Everything that one run of a convolution works on.
pub(in crate::backend::cpu) struct Layer<'a> {
    pub(in crate::backend::cpu) conv: &'a ConvGeometry,
    pub(in crate::backend::cpu) input: Grid<'a, i8, 4>,
    pub(in crate::backend::cpu) output: GridMut<'a, i8, 4>,
    pub(in crate::backend::cpu) packed: Packed<'a>,
    pub(in crate::backend::cpu) scratch: &'a mut [i32],
}

/// Packed weights, or the part of them for one group.
#[derive(Clone, Copy)]
pub(in crate::backend::cpu) struct Packed<'a> {
    pub(in crate::backend::cpu) header: Header,
    pub(in crate::backend::cpu) table: &'a [i32],
    pub(in crate::backend::cpu) panels: &'a [i32],
    panel_words: usize,
}

impl<'a> Layer<'a> {
    #[inline(always)]
    pub(super) fn open(kernel: &Int8Kernel, call: ConvCall<'a, Host>) -> Option<Self> {
        let Operands { op: conv, inputs: [input], output, packed, scratch } = call.open()?;
        // A microcontroller runs no other set. Saying so leaves their formats out of the image.
        let is_native = cfg!(target_pointer_width = "32") && kernel.set != KernelSet::Portable;
        let set = if is_native { KernelSet::NATIVE } else { kernel.set };
        let Format { table_words, panel_words, .. } = Format::new(&Int8Kernel { set, ..*kernel }, conv);
        let (&header, rest) = packed.split_first()?;
        let (table, panels) = rest.split_at_checked(table_words)?;
        let [input_zero_point, output_zero_point, min, max] = bytemuck::cast(header);
        let header = Header { input_zero_point, output_zero_point, clamp: Clamp { min, max } };
        Some(Self { conv, input, output, packed: Packed { header, table, panels, panel_words }, scratch })
    }
}

impl<'a> Packed<'a> {
    /// Keeps `count` panels from `first` on.
    #[inline(always)]
    pub(in crate::backend::cpu) fn narrow(&self, first: usize, count: usize) -> Option<Self> {
        let panels = self.panels.get(first * self.panel_words..)?.get(..count * self.panel_words)?;
        Some(Self { panels, ..*self })
    }

    #[inline(always)]
    pub(super) fn requantizer(&self, filters: usize) -> Option<Requantizer<'a>> {
        Requantizer::new(self.header, self.table, filters)
    }
}
