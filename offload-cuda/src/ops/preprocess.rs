//! From a camera's frame to a model's input.

use bytemuck::{Pod, Zeroable};
use tensorlet::hook::{self, PreprocessCall, Unpack};

use crate::launch::{Divisor, Launch, Module, Strided, module, type_code};
use crate::{Cuda, Device, Result};

static PREPROCESS: Module = module!("preprocess");

const THREADS: u32 = 128;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Boxes {
    start: i64,
    step: i64,
    limits: [i32; 2],
    width: u32,
    whole: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Samples {
    pointer: u64,
    pitch: u32,
    step: u32,
    boxes: [Boxes; 2],
}

impl Samples {
    /// The core keeps a frame within 31 bits.
    fn new(plane: u64, samples: &hook::Samples) -> Self {
        Self {
            pointer: plane + samples.offset as u64,
            pitch: samples.pitch as u32,
            step: samples.step as u32,
            boxes: samples.boxes.map(|it| Boxes {
                start: it.start,
                step: it.step,
                limits: it.limits,
                width: it.width,
                whole: it.whole,
            }),
        }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Channel {
    weights: [i32; 3],
    offset: i32,
    fill: i32,
    mean: f32,
    deviation: f32,
    multiplier: i32,
    bias: i32,
    shift: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Preprocess {
    samples: [Samples; 2],
    output: Strided<3>,
    channels: [Channel; 3],
    before: [i32; 2],
    resized: [u32; 2],
    width: Divisor,
    pixels: u32,
    depth: u32,
    dtype: u32,
}

impl Cuda {
    pub(crate) fn launch_preprocess(&self, call: &PreprocessCall<'_, Device>) -> Result<()> {
        let (op, output) = (call.bound().op(), call.bound().output());
        let kernel = match op.unpack {
            Unpack::Luma => "preprocess_luma",
            Unpack::LumaAndChroma => "preprocess_luma_and_chroma",
            Unpack::Triples => "preprocess_triples",
            Unpack::Rgb565 { is_big_endian: false } => "preprocess_rgb565_le",
            Unpack::Rgb565 { is_big_endian: true } => "preprocess_rgb565_be",
        };
        let [height, width, depth] = output.layout().dims().map(|len| len as u32);
        self.with_pointers(call, |pointers| {
            let preprocess = Preprocess {
                samples: [0, 1].map(|plane| Samples::new(pointers.inputs[plane], &op.samples[plane])),
                output: Strided::new(pointers.output, output),
                channels: op.channels.map(|it| Channel {
                    weights: it.weights,
                    offset: it.offset,
                    fill: it.fill,
                    mean: it.mean,
                    deviation: it.deviation,
                    multiplier: it.multiplier,
                    bias: it.bias,
                    shift: it.shift,
                }),
                before: op.axes.map(|axis| axis.before as i32),
                resized: op.axes.map(|axis| axis.resized as u32),
                width: Divisor::new(width),
                pixels: height * width,
                depth,
                dtype: type_code("preprocess", output.dtype())?,
            };
            let launch = Launch::covering(&PREPROCESS, kernel, preprocess.pixels, THREADS);
            // SAFETY: the kernel is the one for the bound frame, whose boxes stay within the planes. The threads are
            // the output's pixels, and the binder allows only the types that the kernel stores.
            unsafe { self.launch(launch, &preprocess) }
        })
    }
}
