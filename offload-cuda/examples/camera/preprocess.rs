//! From a camera's frame to a model's input, on the GPU.

use anyhow::{Result, bail, ensure};
use tensorlet::op::{Alignment, Binary, Convert, Resize};
use tensorlet::{Backend, DType, Layout, View, ViewMut};
use tensorlet_compiler::TensorInfo;
use tensorlet_cuda::{Cuda, Device, DeviceTensor};

use crate::frame::Frame;

/// The model was trained on `(pixel - mean) / std`, for pixels from 0 to 255.
#[derive(clap::Args)]
pub struct Normalization {
    /// What to subtract from pixels of 0 to 255: one number, or R,G,B
    #[arg(long, required = true, value_delimiter = ',')]
    mean: Vec<f32>,
    /// What to divide them by then: one number, or R,G,B
    #[arg(long, required = true, value_delimiter = ',')]
    std: Vec<f32>,
}

/// It holds every tensor that it needs, so a frame allocates nothing.
pub struct Preprocessor {
    gpu: Cuda,
    input: TensorInfo,
    crop: Layout<3>,
    mean: DeviceTensor<f32, 1>,
    std: DeviceTensor<f32, 1>,
    resized: DeviceTensor<u8, 3>,
    reals: DeviceTensor<f32, 3>,
}

impl Preprocessor {
    pub fn new(
        gpu: &Cuda,
        frame: &Frame,
        Normalization { mean, std }: &Normalization,
        input: &TensorInfo,
    ) -> Result<Self> {
        let &[1, rows @ (1..), columns @ (1..), channels] = input.shape() else {
            bail!("the model takes {input}, which is not one image of [1, height, width, channels]");
        };
        let crop = frame.crop(rows, columns)?;
        ensure!(
            crop.dims()[2] == channels,
            "the model takes {input}, but a pixel has {} channels",
            crop.dims()[2]
        );
        for (flag, values) in [("--mean", mean), ("--std", std)] {
            let fits = [1, channels].contains(&values.len()) && values.iter().all(|value| value.is_finite());
            ensure!(fits, "{flag} needs one number, or one for each of the model's {channels} channels");
        }
        ensure!(!std.contains(&0.0), "--std cannot be 0");
        Ok(Self {
            gpu: gpu.clone(),
            input: input.clone(),
            crop,
            mean: gpu.to_device(&View::from(&mean[..]))?,
            std: gpu.to_device(&View::from(&std[..]))?,
            resized: gpu.zeros([rows, columns, channels])?,
            reals: gpu.zeros([rows, columns, channels])?,
        })
    }

    /// Queues five kernels, and returns without waiting for them.
    pub fn run(&mut self, frame: View<'_, u8, 1, Device>, input: ViewMut<'_, u8, 1, Device>) -> Result<()> {
        let Self { gpu, crop, mean, std, resized, reals, .. } = self;
        gpu.resize(&Resize::bilinear(Alignment::HalfPixel), &frame.with_layout(*crop)?, resized)?;
        gpu.cast(resized, reals)?;
        gpu.binary_in_place(Binary::Sub, reals, mean)?;
        gpu.binary_in_place(Binary::Div, reals, std)?;

        let dims = reals.dims();
        match (self.input.dtype(), self.input.quantization().map(Convert::quantize)) {
            (DType::I8, Some(quantize)) => {
                gpu.convert(&quantize, reals, &mut input.reinterpret::<i8, 3>(dims)?)?
            }
            (DType::U8, Some(quantize)) => {
                gpu.convert(&quantize, reals, &mut input.reinterpret::<u8, 3>(dims)?)?
            }
            (DType::F32, _) => gpu.copy(reals, &mut input.reinterpret(dims)?)?,
            _ => bail!("the model takes {}, which is neither floats nor 8-bit values", self.input),
        }
        Ok(())
    }
}
