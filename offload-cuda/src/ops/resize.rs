//! Bilinear resizing.

use bytemuck::{Pod, Zeroable};
use tensorlet::hook::{self, ResizeCall, Run};
use tensorlet::op;

use super::pixels::{channels_of_piece, pixel_kernel};
use crate::launch::{Divisor, Launch, Module, Strided, module, narrow};
use crate::{Cuda, Device, Result};

static RESIZE: Module = module!("resize");

const NAME: &str = "resize";
const THREADS: u32 = 128;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Sampling {
    last: i32,
    step: i32,
    start: i32,
    scale: f32,
    center: f32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Resize {
    input: Strided<4>,
    output: Strided<4>,
    axes: [Sampling; 2],
    /// The output's height and width, and the pieces of a pixel.
    lens: [Divisor; 3],
    pieces: u32,
}

impl Run<op::Resize> for Cuda {
    fn run(&mut self, call: ResizeCall<'_, Device>) -> Result<()> {
        let (op, [input], output) = (call.bound().op(), call.bound().inputs(), call.bound().output());
        let elements = narrow(NAME, "the number of elements", output.layout().len())?;
        let [_, height, width, channels] = output.layout().dims();
        let (channels, dtype) = (narrow(NAME, "the number of channels", channels)?, output.dtype());
        self.with_pointers(&call, |pointers| {
            let piece = channels_of_piece(call.bound(), &pointers);
            let kernel = pixel_kernel!(NAME, "resize", "resize_packed", dtype, piece)?;
            let (lens, pieces) = ([height as u32, width as u32, channels / piece], elements / piece);
            let resize = Resize {
                input: Strided::new(pointers.inputs[0], input),
                output: Strided::new(pointers.output, output),
                axes: op.axes.map(|hook::Sampling { last, step, start, scale, center }| Sampling {
                    last,
                    step,
                    start,
                    scale,
                    center,
                }),
                lens: lens.map(Divisor::new),
                pieces,
            };
            // SAFETY: both operands have the kernel's type, the threads are the output's pieces, and the
            // kernel keeps coordinates within the input.
            unsafe { self.launch(Launch::covering(&RESIZE, kernel, pieces, THREADS), &resize) }
        })
    }
}
