//! Bilinear resizing.

use bytemuck::{Pod, Zeroable};
use tensorlet::hook::{self, ResizeCall, Run};
use tensorlet::op;

use super::walk::kernel_for;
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
    /// The output's height, width and channels.
    lens: [Divisor; 3],
    elements: u32,
}

impl Run<op::Resize> for Cuda {
    fn run(&mut self, call: ResizeCall<'_, Device>) -> Result<()> {
        let (op, [input], output) = (call.bound().op(), call.bound().inputs(), call.bound().output());
        let kernel =
            kernel_for!(only NAME, "resize", output.dtype(), I8 "i8", U8 "u8", I16 "i16", F32 "f32")?;
        let elements = narrow(NAME, "the number of elements", output.layout().len())?;
        let [_, height, width, channels] = output.layout().dims();
        let lens = [height as u32, width as u32, narrow(NAME, "the number of channels", channels)?];
        self.with_pointers(&call, |pointers| {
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
                elements,
            };
            // SAFETY: both operands have the kernel's type, the threads are the output's elements, and the
            // kernel keeps coordinates within the input.
            unsafe { self.launch(Launch::covering(&RESIZE, kernel, elements, THREADS), &resize) }
        })
    }
}
