//! Tests the example that prepares camera frames on the GPU, against the same steps on the CPU.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Output;

use anyhow::{Context, Result, ensure};
use host_tests::cuda_sim;
use tensorlet::op::{Alignment, Resize};
use tensorlet::{Backend, Cpu, DType, Quantization, Tensor};
use tensorlet_cli::host::HostTarget;
use tensorlet_cli::samples::Samples;
use tensorlet_compiler::{Model, TensorInfo};

use crate::workspace;

const FRAMES: usize = 3;

struct Camera {
    format: &'static str,
    pixel_bytes: usize,
    /// Where red, green and blue are in a pixel, or grey.
    channels: &'static [usize],
    /// Height and width.
    size: [usize; 2],
    pitch: usize,
    /// The top, left, height and width of the centred part with the model's proportions.
    crop: [usize; 4],
}

/// Wide and tall frames, shrunk and enlarged, for int8 and uint8 models.
const CAMERAS: [(&str, Camera); 5] = [
    (
        "residual",
        Camera {
            format: "bgrx",
            pixel_bytes: 4,
            channels: &[2, 1, 0],
            size: [23, 41],
            pitch: 192,
            crop: [0, 9, 23, 23],
        },
    ),
    (
        "residual",
        Camera {
            format: "bgr",
            pixel_bytes: 3,
            channels: &[2, 1, 0],
            size: [5, 5],
            pitch: 15,
            crop: [0, 0, 5, 5],
        },
    ),
    (
        "uint8_io",
        Camera {
            format: "rgb",
            pixel_bytes: 3,
            channels: &[0, 1, 2],
            size: [20, 13],
            pitch: 43,
            crop: [3, 0, 13, 13],
        },
    ),
    (
        "depthwise_multiplier",
        Camera {
            format: "rgbx",
            pixel_bytes: 4,
            channels: &[0, 1, 2],
            size: [18, 32],
            pitch: 128,
            crop: [0, 8, 18, 15],
        },
    ),
    (
        "depthwise_one_input_channel",
        Camera {
            format: "gray",
            pixel_bytes: 1,
            channels: &[0],
            size: [40, 20],
            pitch: 64,
            crop: [7, 0, 26, 20],
        },
    ),
];

pub fn check() -> Result<()> {
    let program = workspace::example("camera")?;
    for (case, camera) in &CAMERAS {
        camera.check(&program, &model_of(case)).with_context(|| format!("{} frames", camera.format))?;
    }
    for (flags, words) in [
        ("--format=rgb --pitch=11 --mean=0 --std=1", "a row's pixels take 12"),
        ("--format=gray --mean=0 --std=1", "a pixel has 1 channels"),
        ("--format=rgb --mean=0,0 --std=1", "--mean needs one number"),
        ("--format=rgb --mean=0 --std=0", "--std cannot be 0"),
        ("--format=rgb --mean=0 --std=1", "ends within a frame of 48 bytes"),
    ] {
        let run = run(
            &program,
            &model_of("residual"),
            format!("--width=4 --height=4 {flags}").split(' '),
            &[0; 47],
        )?;
        let said = String::from_utf8_lossy(&run.stderr);
        ensure!(run.status.code() == Some(1) && said.contains(words), "with {flags}, it said {said:?}");
    }
    Ok(())
}

fn model_of(case: &str) -> PathBuf {
    workspace::root().join("host-tests/cases").join(case).join("model.tflite")
}

fn run(
    program: &Path,
    model: &Path,
    flags: impl IntoIterator<Item: AsRef<std::ffi::OsStr>>,
    frames: &[u8],
) -> Result<Output> {
    let shell = workspace::shell("")?;
    let command = shell.cmd(program).arg(model).args(flags);
    let command = command.env("LD_LIBRARY_PATH", cuda_sim::library().with_file_name(""));
    Ok(command.stdin(frames).quiet().ignore_status().output()?)
}

impl Camera {
    fn check(&self, program: &Path, path: &Path) -> Result<()> {
        let (model, folder) = (Model::load(path)?, tempfile::tempdir()?);
        let (input, output) = model.inputs().zip(model.outputs()).next().context("the model has ports")?;
        let [height, width] = self.size;
        let noise = |index: usize| ((index * index) as u32).wrapping_mul(0x9e37_79b9).to_be_bytes()[0];
        let frames: Vec<_> = (0..FRAMES * height * self.pitch).map(noise).collect();

        // These spread the pixels over most codes, and differently in each channel.
        let scale = quantization_of(input)?.scale();
        let [mean, std] = [[120.5, 131.0, 109.25], [1.1, 1.3, 0.9].map(|it| it / scale)];
        let [mean, std] = [&mean, &std].map(|all| &all[..self.channels.len()]);
        let mut expected = Samples::filled(model.inputs(), Some(FRAMES), || 0);
        for (sample, frame) in frames.chunks(height * self.pitch).enumerate() {
            let codes = self.prepared_on_cpu(frame, input, mean, std)?;
            expected.sample_mut(sample).for_each(|bytes| bytes.copy_from_slice(&codes));
        }
        let outputs = HostTarget::Cpu.run(&model, &expected)?;
        let lines = (0..FRAMES).flat_map(|sample| outputs.sample(sample)).map(|scores| line(output, scores));
        let lines = lines.collect::<Result<String>>()?;

        let saved = folder.path().join("inputs.bin");
        let list = |values: &[f32]| values.iter().map(f32::to_string).collect::<Vec<_>>().join(",");
        let flags = [
            format!("--format={}", self.format),
            format!("--width={width}"),
            format!("--height={height}"),
            format!("--pitch={}", self.pitch),
            format!("--mean={}", list(mean)),
            format!("--std={}", list(std)),
            format!("--save-inputs={}", saved.display()),
        ];
        let run = run(program, path, flags, &frames)?;
        let [printed, said] = [&run.stdout, &run.stderr].map(|text| String::from_utf8_lossy(text));
        ensure!(run.status.success() && said.contains("running on Simulated Orin"), "it said {said:?}");
        ensure!(fs::read(saved)? == expected.arrays()[0].bytes, "the model's inputs differ from the CPU's");
        ensure!(printed == lines, "it printed {printed:?}, and the CPU gives {lines:?}");
        println!("{}: {FRAMES} frames give the CPU's inputs and classes", self.format);
        Ok(())
    }

    /// With plain loops, but for the resizing.
    fn prepared_on_cpu(
        &self,
        frame: &[u8],
        input: &TensorInfo,
        mean: &[f32],
        std: &[f32],
    ) -> Result<Vec<u8>> {
        let ([top, left, height, width], channels) = (self.crop, self.channels.len());
        let rows = frame.chunks(self.pitch).skip(top).take(height);
        let pixels = rows.flat_map(|row| row.chunks(self.pixel_bytes).skip(left).take(width));
        let cropped: Vec<_> = pixels.flat_map(|pixel| self.channels.iter().map(|&at| pixel[at])).collect();

        let mut resized = vec![0; input.elements()];
        Cpu::new().resize(
            &Resize::bilinear(Alignment::HalfPixel),
            &Tensor::from_slice(&cropped, [1, height, width, channels])?,
            &mut Tensor::from_mut_slice(&mut resized, input.shape().try_into()?)?,
        )?;
        let codes = quantization_of(input)?;
        let reals =
            resized.iter().zip((0..channels).cycle()).map(|(&it, at)| (f32::from(it) - mean[at]) / std[at]);
        Ok(match input.dtype() {
            DType::I8 => reals.map(|real| codes.quantize::<i8>(real).cast_unsigned()).collect(),
            _ => reals.map(|real| codes.quantize(real)).collect(),
        })
    }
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
