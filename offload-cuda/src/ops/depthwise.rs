//! Starts the kernels for layers in which each filter sees one channel.

use bytemuck::{Pod, Zeroable};
use tensorlet::DType;

use super::conv::Layer;
use super::epilogue::{Epilogue, PlacedEpilogue};
use super::product::unit_of;
use crate::launch::{Axis, Divisor, Launch, Module, module};
use crate::{Cuda, Result};

static INT8: Module = module!("depthwise_i8");
static HALF: Module = module!("depthwise_f16");
static SINGLE: Module = module!("depthwise_f32");

const THREADS: u32 = 128;
/// The channels that a thread makes if they are dense and aligned, and the pixels if its window slides too.
const CHANNELS: u32 = 4;
const RUN: u32 = 4;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Parameters {
    epilogue: PlacedEpilogue,
    input: u64,
    weights: u64,
    input_strides: [i64; 4],
    weight_strides: [i64; 3],
    window: [Axis; 2],
    packets: Divisor,
    runs: Divisor,
    multiplier: Divisor,
    threads: u32,
    padding: u32,
    weight_zero_point: i32,
}

impl Cuda {
    /// # Safety
    /// As for `launch_layer`. Int8 weights are packed, and any others are `f32`.
    pub(super) unsafe fn launch_depthwise(&self, layer: &Layer<'_>, epilogue: &Epilogue) -> Result<()> {
        let Layer { conv, input, filter, .. } = *layer;
        macro_rules! kernel {
            ($name:literal) => {
                match layer.dtypes[0] {
                    DType::I8 => (&INT8, concat!("depthwise_i8_", $name)),
                    DType::F16 => (&HALF, concat!("depthwise_f16_", $name)),
                    _ => (&SINGLE, concat!("depthwise_f32_", $name)),
                }
            };
        }
        let (epilogue, [rows, columns]) = (layer.place(epilogue, CHANNELS), conv.axes);
        let slides = rows.size == columns.size && columns.dilation == 1 && columns.positions > 1;
        let ((module, kernel), channels, run) = match (slides, columns.size, columns.stride) {
            _ if !epilogue.is_all_wide() || !has_wide_inputs(layer) => (kernel!("x1"), 1, 1),
            (true, 3, 1) => (kernel!("3x3"), CHANNELS, RUN),
            (true, 3, 2) => (kernel!("3x3_stride_2"), CHANNELS, RUN),
            (true, 5, 1) => (kernel!("5x5"), CHANNELS, RUN),
            (true, 5, 2) => (kernel!("5x5_stride_2"), CHANNELS, RUN),
            (true, 7, 1) => (kernel!("7x7"), CHANNELS, RUN),
            _ => (kernel!("x4"), CHANNELS, 1),
        };
        let (outputs, positions) = (layer.outputs()?, (columns.positions as u32).max(1));
        let parameters = Parameters {
            epilogue,
            input: input.pointer,
            weights: filter.pointer,
            input_strides: input.strides,
            weight_strides: [filter.strides[0], filter.strides[1], filter.strides[2]],
            window: layer.window()?,
            packets: Divisor::new(conv.filters() as u32 / channels),
            runs: Divisor::new(positions.div_ceil(run)),
            multiplier: Divisor::new(conv.group_filters as u32),
            threads: outputs / channels / positions * positions.div_ceil(run),
            padding: u32::from_le_bytes([layer.zero_points[0].cast_unsigned(); 4]),
            weight_zero_point: layer.zero_points[1].into(),
        };
        // SAFETY: the caller's promise, and the kernel's accesses are no wider than is aligned.
        unsafe { self.launch(Launch::covering(module, kernel, parameters.threads, THREADS), &parameters) }
    }
}

/// Whether neighbouring channels of the image, and of the weights, can move as one.
fn has_wide_inputs(layer: &Layer<'_>) -> bool {
    let (Layer { conv, input, filter, .. }, size) = (*layer, layer.dtypes[0].size() as u32);
    let ([images, rows, columns, channels], [filters, tap_rows, tap_columns, _]) =
        (input.strides, filter.strides);
    conv.group_filters == 1
        && conv.filters().is_multiple_of(CHANNELS as usize)
        && (channels, filters) == (size.into(), 4)
        && unit_of([input.pointer as i64, images, rows, columns]) >= CHANNELS * size
        && unit_of([filter.pointer as i64, tap_rows, tap_columns]) >= CHANNELS * 4
}
