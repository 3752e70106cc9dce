//! Starts the plain convolution kernel, for the quantised values that the product kernels do not take.

use bytemuck::{Pod, Zeroable};
use tensorlet::DType::{self, I8, I16};
use tensorlet::hook::Rounding;

use super::conv::{Layer, Places};
use crate::launch::{Axis, Divisor, Launch, Module, OutputRange, module};
use crate::{Cuda, Result};

static MODULE: Module = module!("conv_direct");

const THREADS: u32 = 128;

/// What only this kernel needs to know of a layer.
#[derive(Clone, Copy, Debug)]
pub(super) struct Direct {
    pub(super) weight_zero_point: i8,
    pub(super) rounding: Rounding,
    pub(super) can_overflow: bool,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Parameters {
    places: Places,
    weight_strides: [i64; 4],
    record_pitch: i64,
    window: [Axis; 2],
    filters: Divisor,
    group_filters: Divisor,
    group_channels: u32,
    threads: u32,
    input_zero_point: i32,
    weight_zero_point: i32,
    rounding: u16,
    can_overflow: u16,
    range: OutputRange,
}

impl Cuda {
    /// # Safety
    /// The layer's parts are memory that `with_pointers` is lending, with the dims that its geometry gives.
    /// Its input and its output hold quantised values, the second of the type `output`, and it has four lists of records.
    pub(super) unsafe fn launch_direct(
        &self,
        layer: &Layer<'_>,
        output: DType,
        direct: Direct,
    ) -> Result<()> {
        let conv = layer.conv;
        let kernel = match (layer.dtype, output) {
            (I16, _) => "conv_direct_i16",
            (_, I8) => "conv_direct_i8",
            _ => "conv_direct_i8_i16",
        };
        let parameters = Parameters {
            places: layer.places(),
            weight_strides: layer.filter.strides,
            record_pitch: layer.records.pitch,
            window: layer.window()?,
            filters: Divisor::new(conv.filters() as u32),
            group_filters: Divisor::new(conv.group_filters as u32),
            group_channels: conv.group_channels as u32,
            threads: layer.outputs()?,
            input_zero_point: layer.padding.into(),
            weight_zero_point: direct.weight_zero_point.into(),
            rounding: direct.rounding as u16,
            can_overflow: direct.can_overflow.into(),
            range: layer.limits.range,
        };
        // SAFETY: the caller's promise, and the kernel has the operands' types.
        unsafe { self.launch(Launch::covering(&MODULE, kernel, parameters.threads, THREADS), &parameters) }
    }
}
