//! This uses the API that the released docs show. If it stops building or passing, mend the library: it changes
//! only with an upgrade step in `CHANGELOG.md`.
//!
//! The arrays in `data` are inputs for its two models, and what TensorFlow Lite Micro made of them.

use embedded_hal::i2c::{self, I2c};
use tensorlet::named::Named;
use tensorlet::op::{Compare, Math, Reduce, Unary};
use tensorlet::sensor::{Burst, Encoding, Format, Window};
use tensorlet::{Arena, Array, Array1, Array2, Backend, Cpu, DType, ErrorKind, KernelSet, Layout};
use tensorlet::{Meta, MetaTensor, Quantization, Reference, Tensor, View, ViewMut};
use tensorlet_compiler::{HostMemory, Model, Options, Plan, Runner};
use tensorlet_cuda::Cuda;

type Outcome = Result<(), Box<dyn std::error::Error>>;

mod mixer {
    tensorlet::include_model!("mixer");
}

mod stream {
    tensorlet::include_model!("stream");
}

mod data {
    tensorlet::include_weights!("sound");
    tensorlet::include_weights!("motion");
    tensorlet::include_weights!("mixed");
    tensorlet::include_weights!("frames");
    tensorlet::include_weights!("results");
}

fn main() -> Outcome {
    named_ports();
    state_and_steps()?;
    for cpu in [Cpu::new(), Cpu::detect(), Cpu::threaded(2)] {
        loaded_model(cpu)?;
    }
    tensors()?;
    backends()?;
    sensors()?;
    match Cuda::new(0) {
        Ok(gpu) => on_a_gpu(&gpu)?,
        Err(error) => println!("NOT RUN, though built: the part for a GPU ({error})"),
    }
    Ok(())
}

fn named_ports() {
    let [sound, motion, mixed] = [&data::SOUND, &data::MOTION, &data::MIXED].map(|all| all.elements());
    let [sound, motion] = [sound, motion].map(|all| *all.first_chunk::<6>().unwrap());
    let mut arena = Arena::<{ mixer::ARENA_BYTES + 64 }>::new();
    let mut model = mixer::Model::new(&mut arena);
    model.input_sound().copy_from(&sound);
    *model.input_motion() = motion;
    let outputs: mixer::Outputs<'_> = model.run();
    assert_eq!(outputs.output_mixed[..], mixed[..6]);
    assert_eq!(outputs.output_joined[..], [motion, sound].concat());
    assert_eq!(model.run_on(&sound, &motion).output_mixed[..], mixed[..6]);
    assert_eq!((mixer::INPUT_SOUND_SHAPE, mixer::OUTPUT_JOINED_SHAPE), ([1, 6], [1, 12]));
    assert!(!model.had_fault());
}

fn frames() -> impl Iterator<Item = (&'static [i8; 4], &'static [i8; 5])> {
    data::FRAMES.elements().as_chunks().0.iter().zip(data::RESULTS.elements().as_chunks().0)
}

fn state_and_steps() -> Outcome {
    let (mut arena, mut state) = (stream::Arena::new(), stream::State::new());
    let mut model = stream::Model::new(&mut arena, &mut state);
    for (frame, result) in frames() {
        let codes: Quantization = model.input().quantization();
        model.input().quantize_from(&frame.map(|code| codes.dequantize(code)));
        let mut steps = model.start();
        assert!(steps.step().is_some_and(|layer| layer.dtype() == DType::I8));
        let output = steps.finish();
        assert_eq!(*output, *result);
        assert_eq!(Some(&result[output.argmax()]), result.iter().max());
        assert_eq!(output.dequantized().len(), stream::OUTPUT_SHAPE[3]);
    }
    model.reset();
    let ((frame, result), mut operators) = (frames().next().ok_or("no frames")?, Vec::new());
    model.input().copy_from(frame);
    assert_eq!(*model.run_observed(|layer| operators.push(layer.operator().to_owned())), *result);
    assert!(operators.len() == stream::LAYERS && operators.contains(&"CONV_2D".to_owned()));
    const { assert!(stream::STATE_BYTES >= 12) };
    Ok(())
}

fn loaded_model(cpu: Cpu) -> Outcome {
    let model = Model::load_with("data/stream.tflite", &Options::new().input_shape(0, &[1, 1, 1, 4]))?;
    let input = model.inputs().next().ok_or("no input")?;
    assert_eq!((input.dtype(), input.shape(), input.bytes()), (DType::I8, &[1, 1, 1, 4][..], 4));
    let for_firmware = Plan::new(&model, &KernelSet::Dsp)?;
    assert_eq!(for_firmware.layers().iter().map(|layer| layer.macs()).sum::<u64>(), 80);
    assert!(for_firmware.ram_bytes() >= for_firmware.arena_bytes() && for_firmware.flash_bytes() >= 80);

    let plan = Plan::new(&model, &cpu)?;
    let mut memory = HostMemory::new(plan.memory_bytes());
    let mut runner = Runner::new(cpu, &plan, memory.view_mut())?;
    for (frame, result) in frames() {
        let mut output = [0_i8; 5];
        runner.write_input(0, frame)?;
        runner.run()?;
        runner.read_output(0, &mut output)?;
        assert_eq!(output, *result);
    }
    assert!(Model::from_tflite(*b"no model").is_err());
    Ok(runner.reset()?)
}

fn tensors() -> Outcome {
    let raw = [1_i16, 2, 3, 0, 4, 5, 6, 0];
    let rows: Array2<f32, 2, 3> =
        Tensor::from_layout(&raw, Layout::padded_rows([2, 3], 4)?)?.cast().eval()?;
    let gram: Array2<f32, 2, 2> = rows.matmul(&rows.transpose()).eval()?;
    assert_eq!(gram.elements(), [14.0, 32.0, 32.0, 77.0]);
    let mut sums: Array1<f32, 3> = rows.sum_axes(&[0]).eval()?;
    sums *= sums;
    sums.math_in_place(Math::Sqrt);
    assert_eq!(format!("{sums:.1}"), "[5.0 7.0 9.0]");
    let large: Array1<bool, 2> = sums.slice(0, 1..)?.flip(0)?.compare(Compare::Gt, 8.0).eval()?;
    assert_eq!(large.elements(), [true, false]);
    assert!(matches!(rows.reshape([4]).unwrap_err().kind(), ErrorKind::Count { .. }));

    tensorlet::axes!(Batch = 1, In = 2, Out = 1);
    let x = Named::<f32, (Batch, In)>::new([[1.0, 2.0]]);
    let y: Named<f32, (Batch, Out)> = x.contract(&Named::<f32, (Out, In)>::new([[3.0, 4.0]]));
    assert_eq!(y.into_inner(), [[11.0]]);
    Ok(())
}

fn energy<B: Backend>(
    backend: &mut B,
    rows: &mut ViewMut<'_, f32, 2, B::Memory>,
    sums: &mut ViewMut<'_, f32, 1, B::Memory>,
) -> Result<(), B::Error> {
    backend.unary_in_place(Unary::Square, rows)?;
    backend.reduce(Reduce::Sum, &[1], rows, sums)
}

fn backends() -> Outcome {
    let (mut rows, mut sums) = (Array::new([[3.0, 4.0]]), Array1::<f32, 1>::zeros());
    energy(&mut Reference, &mut rows.view_mut(), &mut sums.view_mut())?;
    assert_eq!(sums[[0]], 25.0);
    let mut meta = Meta::<4>::default();
    energy(&mut meta, &mut MetaTensor::meta([1, 2])?, &mut MetaTensor::meta([1])?)?;
    assert_eq!(meta.trace().len(), 2);
    Ok(())
}

/// Every byte that it reads is 1.
struct Ones;

impl i2c::ErrorType for Ones {
    type Error = i2c::ErrorKind;
}

impl I2c for Ones {
    fn transaction(&mut self, _: u8, operations: &mut [i2c::Operation<'_>]) -> Result<(), Self::Error> {
        for operation in operations {
            if let i2c::Operation::Read(bytes) = operation {
                bytes.fill(1);
            }
        }
        Ok(())
    }
}

fn sensors() -> Outcome {
    const FIFO: Burst<2> = Burst::new(&[0xA8], Format::new(Encoding::I16Le).scale(2.0));
    let mut window = Window::<f32, 2, 2, 1>::new();
    window.extend(FIFO.read_i2c(&mut Ones, 0x19, &mut [0; 8], window.frames_until_due())?);
    assert!(window.take().ok_or("not due")?.frames().eq([[514.0; 2]; 2]));
    Ok(())
}

fn on_a_gpu(gpu: &Cuda) -> Outcome {
    let host: View<'_, f32, 2> = Tensor::from_slice(&[3.0, 4.0], [1, 2])?;
    let (mut rows, mut sums) = (gpu.to_device(&host)?, gpu.zeros([1])?);
    energy(&mut gpu.clone(), &mut rows.view_mut(), &mut sums.view_mut())?;
    assert_eq!(gpu.to_vec(&sums)?, [25.0]);

    let model = Model::load("data/stream.tflite")?;
    let plan = Plan::new(&model, gpu)?;
    let mut memory = gpu.zeros([plan.memory_bytes()])?;
    let mut runner = Runner::new(gpu.clone(), &plan, memory.view_mut())?;
    let (mut input, mut output) = (gpu.mapped::<i8, 1>([4])?, gpu.mapped::<i8, 1>([5])?);
    for (frame, result) in frames() {
        gpu.host_slice(&mut input)?.copy_from_slice(frame);
        runner.submit(&[input.bytes()?], &mut [output.bytes_mut()?])?;
        assert_eq!(gpu.host_slice(&mut output)?, result);
    }
    Ok(runner.wait()?)
}
