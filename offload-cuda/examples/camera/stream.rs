//! The flags that describe a camera's frames, and the loop that feeds those to a program.

use anyhow::{Context, Result, bail, ensure};
use tensorlet::op::{Channels, ColorSpace, Fit, Frame, PixelFormat, Preprocess};
use tensorlet::{Allocate, Cpu, View};
use tensorlet_compiler::TensorInfo;
use tensorlet_cuda::Cuda;

use crate::input::read_frame;

#[derive(clap::Args)]
pub struct Camera {
    /// In pixels
    #[arg(long)]
    width: usize,
    /// In pixels
    #[arg(long)]
    height: usize,
    /// The bytes from one row to the next, if rows are padded
    #[arg(long)]
    pitch: Option<usize>,
    /// The bytes of a pixel. An x is skipped, so it may be alpha
    #[arg(long)]
    format: Format,
    /// YUV is BT.709, as in most HD video, and not BT.601
    #[arg(long)]
    bt709: bool,
    /// What to subtract from pixels of 0 to 255: one number, or R,G,B
    #[arg(long, required = true, value_delimiter = ',')]
    mean: Vec<f32>,
    /// What to divide them by then: one number, or R,G,B
    #[arg(long, required = true, value_delimiter = ',')]
    std: Vec<f32>,
    /// Leave the GPU alone
    #[arg(long)]
    cpu: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Nv12,
    Yuyv,
    Uyvy,
    Gray,
    Rgb,
    Bgr,
    Rgbx,
    Bgrx,
}

/// What an example does with the frames, on either backend.
pub trait Program {
    /// Loads the model, and gives what is to be called with each frame.
    fn start<B: Allocate>(&self, backend: B) -> Result<impl FnMut(View<'_, u8, 1, B::Memory>) -> Result<()>>;
}

impl Camera {
    fn frame(&self) -> Frame {
        let format = match self.format {
            Format::Nv12 => PixelFormat::Nv12,
            Format::Yuyv => PixelFormat::Yuyv,
            Format::Uyvy => PixelFormat::Uyvy,
            Format::Gray => PixelFormat::Gray,
            Format::Rgb => PixelFormat::Rgb,
            Format::Bgr => PixelFormat::Bgr,
            Format::Rgbx => PixelFormat::Rgbx,
            Format::Bgrx => PixelFormat::Bgrx,
        };
        let colors = if self.bt709 { ColorSpace::Bt709 } else { ColorSpace::Bt601 };
        let frame = Frame::new(format, self.width, self.height).color_space(colors);
        self.pitch.map_or(frame, |pitch| frame.pitch(pitch))
    }

    /// The op that fits a frame to `input`, whose channels may be first or last.
    pub fn op_for(&self, input: &TensorInfo, fit: Fit) -> Result<Preprocess> {
        let (&[1, height, width, channels @ (1 | 3)] | &[1, channels @ (1 | 3), height, width]) =
            input.shape()
        else {
            bail!("the model takes {input}, which is not one grey or RGB image");
        };
        let each_channel = |flag, values: &[f32]| {
            let fits = [1, channels].contains(&values.len());
            ensure!(fits, "{flag} needs one number, or one for each of the model's {channels} channels");
            Ok([0, 1, 2].map(|channel| values[channel % values.len()]))
        };
        let op = Preprocess::new(self.frame(), width, height)
            .fit(fit)
            .channels(if channels == 1 { Channels::Gray } else { Channels::Rgb })
            .normalize(each_channel("--mean", &self.mean)?, each_channel("--std", &self.std)?);
        op.check()?;
        Ok(op)
    }

    /// Runs `program` on every frame of standard input.
    pub fn feed(&self, program: &impl Program) -> Result<()> {
        let bytes = self.frame().bytes()?;
        if self.cpu {
            eprintln!("running on the CPU");
            let (mut frame, mut process) = (vec![0; bytes], program.start(Cpu::detect())?);
            while read_frame(&mut frame)? {
                process(View::from(&frame[..]))?;
            }
            return Ok(());
        }
        let gpu = Cuda::new(0).context("the GPU did not start; --cpu needs none")?;
        eprintln!("running on {}; {}", gpu.name_of_device(), gpu.tensor_cores());
        // The host writes the frame where the GPU reads it.
        let (mut frame, mut process) = (gpu.mapped::<u8, 1>([bytes])?, program.start(gpu.clone())?);
        while read_frame(gpu.host_slice(&mut frame)?)? {
            process(frame.view())?;
        }
        Ok(())
    }
}
