//! Starts the plain convolution kernel, for the quantised values that the product kernels do not take.

use bytemuck::{Pod, Zeroable};
use tensorlet::DType::{self, I8, I16};
use tensorlet::hook::Rounding;

use super::conv::Layer;
use crate::launch::{Axis, Divisor, Launch, Module, OutputRange, module};
use crate::{Cuda, Result};

static MODULE: Module = module!("conv_direct");

const THREADS: u32 = 128;

/// What only this kernel needs to know of a layer.
#[derive(Clone, Copy, Debug)]
pub(super) struct Direct {
    /// Of the input and the output.
    pub(super) dtypes: [DType; 2],
    pub(super) rounding: Rounding,
    pub(super) can_overflow: bool,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Parameters {
    input: u64,
    output: u64,
    weights: u64,
    records: u64,
    input_strides: [i64; 4],
    output_strides: [i64; 4],
    weight_strides: [i64; 4],
    window: [Axis; 2],
    filters: Divisor,
    group_filters: Divisor,
    group_channels: u32,
    threads: u32,
    zero_points: [i32; 2],
    rounding: u16,
    can_overflow: u16,
    range: OutputRange,
}

impl Cuda {
    /// # Safety
    /// The layer's parts are memory that `with_pointers` is lending, with the dims that its geometry gives and the types
    /// that `direct` does. So are the records, of which each filter has one.
    pub(super) unsafe fn launch_direct(
        &self,
        layer: &Layer<'_>,
        direct: Direct,
        records: u64,
        range: OutputRange,
    ) -> Result<()> {
        let Layer { conv, input, output, filter, .. } = *layer;
        let kernel = match direct.dtypes {
            [I16, _] => "conv_direct_i16",
            [_, I8] => "conv_direct_i8",
            _ => "conv_direct_i8_i16",
        };
        let parameters = Parameters {
            input: input.pointer,
            output: output.pointer,
            weights: filter.pointer,
            records,
            input_strides: input.strides,
            output_strides: output.strides,
            weight_strides: filter.strides,
            window: layer.window()?,
            filters: Divisor::new(conv.filters() as u32),
            group_filters: Divisor::new(conv.group_filters as u32),
            group_channels: conv.group_channels as u32,
            threads: layer.outputs()?,
            zero_points: layer.zero_points.map(i32::from),
            rounding: direct.rounding as u16,
            can_overflow: direct.can_overflow.into(),
            range,
        };
        // SAFETY: the caller's promise, and the kernel has the operands' types.
        unsafe { self.launch(Launch::covering(&MODULE, kernel, parameters.threads, THREADS), &parameters) }
    }
}
