//! Classifies a stream of frames with a `.tflite` model, on the GPU where there is one.
//!
//! Standard input holds the frames' bytes, one after another, as the model's input has them. For a model
//! that takes 224 x 224 RGB as uint8:
//!
//! ```sh
//! ffmpeg -i /dev/video0 -s 224x224 -pix_fmt rgb24 -f rawvideo - |
//!     cargo run --release -p tensorlet-cuda --features cuda --example classify -- model.tflite
//! ```

#[path = "camera/input.rs"]
mod input;

use anyhow::{Context, Result, bail};
use tensorlet::{Cpu, DType, TensorRef};
use tensorlet_compiler::{HostMemory, Model, Plan, Runner, TensorInfo};
use tensorlet_cuda::{Cuda, Error};

use crate::input::read_frame;

fn main() -> Result<()> {
    let model = Model::load(std::env::args_os().nth(1).context("usage: classify MODEL.tflite < FRAMES")?)?;
    let (&[input], &[output]) =
        (&model.inputs().collect::<Vec<_>>()[..], &model.outputs().collect::<Vec<_>>()[..])
    else {
        bail!("the model must have one input and one output");
    };
    match Cuda::new(0) {
        Ok(gpu) => {
            eprintln!("running on {}; {}", gpu.name_of_device(), gpu.tensor_cores());
            on_gpu(&gpu, &model, input, output)
        }
        Err(
            error @ (Error::NoDriver
            | Error::StubDriver
            | Error::NoDevice { .. }
            | Error::OldDriver { .. }
            | Error::OldDevice { .. }),
        ) => {
            eprintln!("running on the CPU, since {error}");
            on_cpu(&model, input, output)
        }
        Err(error) => Err(error.into()),
    }
}

/// Two pairs of buffers take turns: the GPU works on one while the next frame is read into the other.
fn on_gpu(gpu: &Cuda, model: &Model, input: &TensorInfo, output: &TensorInfo) -> Result<()> {
    let plan = Plan::new(model, gpu)?;
    let mut memory = gpu.zeros([plan.memory_bytes()])?;
    let mut runner = Runner::new(gpu.clone(), &plan, memory.view_mut())?;
    let pair = || anyhow::Ok((gpu.mapped::<u8, 1>([input.bytes()])?, gpu.mapped::<u8, 1>([output.bytes()])?));
    let (mut filling, mut running) = (pair()?, pair()?);

    let mut is_running = false;
    loop {
        let has_frame = read_frame(gpu.host_slice(&mut filling.0)?);
        if matches!(has_frame, Ok(true)) {
            runner.submit(&[filling.0.view()], &mut [filling.1.view_mut()])?;
        }
        if is_running {
            print_class(output, gpu.host_slice(&mut running.1)?)?;
        }
        if !has_frame? {
            return Ok(());
        }
        (filling, running, is_running) = (running, filling, true);
    }
}

fn on_cpu(model: &Model, input: &TensorInfo, output: &TensorInfo) -> Result<()> {
    let plan = Plan::new(model, &Cpu::detect())?;
    let mut memory = HostMemory::new(plan.memory_bytes());
    let mut runner = Runner::new(Cpu::detect(), &plan, memory.view_mut())?;
    let (mut frame, mut scores) = (HostMemory::new(input.bytes()), HostMemory::new(output.bytes()));
    while read_frame(frame.as_bytes_mut())? {
        runner.submit(&[frame.view_mut().view()], &mut [scores.view_mut()])?;
        print_class(output, scores.as_bytes_mut())?;
    }
    Ok(())
}

fn print_class(output: &TensorInfo, scores: &[u8]) -> Result<()> {
    let scores = TensorRef::new(output.dtype(), &[output.elements()], scores)?;
    let class = match output.dtype() {
        DType::I8 => scores.typed::<i8, 1>()?.argmax(),
        DType::U8 => scores.typed::<u8, 1>()?.argmax(),
        _ => scores.typed::<f32, 1>()?.argmax(),
    };
    println!("{}", class.context("the model gives no scores")?);
    Ok(())
}
