//! Tests the example that classifies a camera's frames, against the same steps on `Reference`.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Output;

use anyhow::{Context, Result, ensure};
use host_tests::cuda_sim;
use tensorlet::op::{Channels, Fit, Frame, PixelFormat, Preprocess};
use tensorlet::{Backend, DType, Quantization, Reference, Tensor};
use tensorlet_cli::host::HostTarget;
use tensorlet_cli::samples::Samples;
use tensorlet_compiler::{Model, TensorInfo};

use crate::workspace;

const FRAMES: usize = 3;

/// What an example says that it runs on, and the flag that asks for it.
pub const PLACES: [(&str, &str); 2] = [("Simulated Orin", ""), ("the CPU", " --cpu")];

/// A case, and the format, width, height and pitch of frames for it: wide and tall, shrunk and enlarged, for int8 and
/// uint8 models.
const CAMERAS: [(&str, PixelFormat, [usize; 3]); 8] = [
    ("residual", PixelFormat::Nv12, [42, 24, 64]),
    ("residual", PixelFormat::Bgrx, [41, 23, 192]),
    ("residual", PixelFormat::Bgr, [5, 5, 15]),
    ("uint8_io", PixelFormat::Rgb, [13, 20, 43]),
    ("uint8_io", PixelFormat::Yuyv, [14, 20, 28]),
    ("depthwise_multiplier", PixelFormat::Rgbx, [32, 18, 128]),
    ("depthwise_one_input_channel", PixelFormat::Gray, [20, 40, 64]),
    ("depthwise_one_input_channel", PixelFormat::Uyvy, [20, 40, 64]),
];

pub fn check() -> Result<()> {
    let program = workspace::example("camera")?;
    for (case, format, sizes) in CAMERAS {
        check_camera(&program, &model_of(case), format, sizes)
            .with_context(|| format!("{format:?} frames"))?;
    }
    for (flags, words) in [
        ("--pitch=11 --mean=0 --std=1", "the pitch has length 11 but needs 12"),
        ("--mean=0,0 --std=1", "--mean needs one number"),
        ("--mean=0 --std=0", "a deviation is 0"),
        ("--mean=0 --std=1", "ends within a frame of 48 bytes"),
    ] {
        let flags = format!("--format=rgb --width=4 --height=4 {flags}");
        let Run(run) = run(&program, &model_of("residual"), flags.split(' '), &[0; 47])?;
        let said = String::from_utf8_lossy(&run.stderr);
        ensure!(run.status.code() == Some(1) && said.contains(words), "with {flags}, it said {said:?}");
    }
    Ok(())
}

fn model_of(case: &str) -> PathBuf {
    workspace::root().join("host-tests/cases").join(case).join("model.tflite")
}

pub struct Run(Output);

/// Runs an example on `frames`, with the stand-in for its driver.
pub fn run(
    program: &Path,
    model: &Path,
    flags: impl IntoIterator<Item: AsRef<OsStr>>,
    frames: &[u8],
) -> Result<Run> {
    let shell = workspace::shell("")?;
    let command = shell.cmd(program).arg(model).args(flags);
    let command = command.env("LD_LIBRARY_PATH", cuda_sim::library().with_file_name(""));
    Ok(Run(command.stdin(frames).quiet().ignore_status().output()?))
}

impl Run {
    /// Its standard output, if it succeeded and ran on `place`.
    pub fn printed_on(self, place: &str) -> Result<String> {
        let said = String::from_utf8_lossy(&self.0.stderr);
        ensure!(self.0.status.success() && said.contains(&format!("running on {place}")), "it said {said:?}");
        Ok(String::from_utf8(self.0.stdout)?)
    }
}

fn check_camera(
    program: &Path,
    path: &Path,
    format: PixelFormat,
    [width, height, pitch]: [usize; 3],
) -> Result<()> {
    let (model, folder) = (Model::load(path)?, tempfile::tempdir()?);
    let (input, output) = model.inputs().zip(model.outputs()).next().context("the model has ports")?;
    let (frame, [_, rows, columns, channels]) =
        (Frame::new(format, width, height).pitch(pitch), input.shape().try_into()?);
    let noise = |index: usize| ((index * index) as u32).wrapping_mul(0x9e37_79b9).to_be_bytes()[0];
    let frames: Vec<_> = (0..FRAMES * frame.bytes()?).map(noise).collect();

    // These spread the pixels over most quantised values, and differently in each channel.
    let quantization = quantization_of(input)?;
    let [mean, std] = [[120.5, 131.0, 109.25], [1.1, 1.3, 0.9].map(|it| it / quantization.scale())];
    let op = Preprocess::new(frame, columns, rows)
        .fit(Fit::Cover)
        .channels(if channels == 1 { Channels::Gray } else { Channels::Rgb })
        .normalize(mean, std)
        .quantize(quantization);
    let mut expected = Samples::filled(model.inputs(), Some(FRAMES), || 0);
    for (sample, frame) in frames.chunks(frame.bytes()?).enumerate() {
        for bytes in expected.sample_mut(sample) {
            let mut image = Tensor::from_mut_slice(bytes, op.output_dims())?;
            match input.dtype() {
                DType::I8 => Reference.preprocess(
                    &op,
                    &[frame.into()],
                    &mut image.bytes_mut()?.reinterpret::<i8, 3>(op.output_dims())?,
                ),
                _ => Reference.preprocess(&op, &[frame.into()], &mut image),
            }?;
        }
    }
    let outputs = HostTarget::Cpu.run(&model, &expected)?;
    let lines = (0..FRAMES).flat_map(|sample| outputs.sample(sample)).map(|scores| line(output, scores));
    let lines = lines.collect::<Result<String>>()?;

    let [mean, std] = [mean, std].map(|values| values.map(|it| it.to_string())[..channels].join(","));
    let (name, saved) = (format!("{format:?}").to_lowercase(), folder.path().join("inputs.bin"));
    for (place, flag) in PLACES {
        let flags = format!(
            "--format={name} --width={width} --height={height} --pitch={pitch} --mean={mean} --std={std}{flag}"
        );
        let flags = flags.split(' ').map(OsStr::new).chain([OsStr::new("--save-inputs"), saved.as_os_str()]);
        let printed = run(program, path, flags, &frames)?.printed_on(place)?;
        ensure!(fs::read(&saved)? == expected.arrays()[0].bytes, "on {place}, the model's inputs differ");
        ensure!(printed == lines, "on {place}, it printed {printed:?} and not {lines:?}");
    }
    println!("{name}: {FRAMES} frames give the reference's inputs and classes");
    Ok(())
}

fn quantization_of(tensor: &TensorInfo) -> Result<Quantization> {
    tensor.quantization().context("the model is quantised")
}

/// The first class with the greatest score, and that score.
fn line(output: &TensorInfo, scores: &[u8]) -> Result<String> {
    let code =
        |&byte: &u8| if output.dtype() == DType::I8 { byte.cast_signed().into() } else { i16::from(byte) };
    let (class, best) =
        scores.iter().map(code).enumerate().min_by_key(|&(_, code)| -code).context("no scores")?;
    Ok(format!("{class} {}\n", quantization_of(output)?.dequantize(best)))
}
