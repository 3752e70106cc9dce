//! Fills an input from a camera's frame.

use tensorlet::hook::Allocation;
use tensorlet::op::Preprocess;
use tensorlet::{Backend, DType, Plain, View, f16};

use super::{Bytes, PortKey, Session};
use crate::error::{Cause, Error};

impl<B: Backend, S: Allocation<B::Memory>> Session<B, S> {
    /// Fills an input from a camera's frame, as [`Backend::preprocess`] does, with no copy in between. A GPU only
    /// queues the work, in one launch.
    ///
    /// The input gives the type, any quantisation, and whether the channels come first or last.
    ///
    /// ```
    /// use tensorlet::op::{Channels, Fit, Frame, PixelFormat, Preprocess};
    /// use tensorlet::{Cpu, View};
    /// use tensorlet_compiler::Session;
    ///
    /// # let (path, frame) = ("../firmware-examples/digits/model/digits.tflite", vec![0; 320 * 240 * 2]);
    /// let mut session = Session::load(path, Cpu::new())?; // takes int8[1, 8, 8, 1], from 0 to 1
    /// let to_model = Preprocess::new(Frame::new(PixelFormat::Yuyv, 320, 240), 8, 8)
    ///     .fit(Fit::Cover)
    ///     .channels(Channels::Gray)
    ///     .normalize([0.0; 3], [255.0; 3]);
    /// session.write_frame("image", &to_model, &[View::from(&frame[..])])?;
    /// session.run()?;
    /// # Ok::<(), tensorlet_compiler::Error>(())
    /// ```
    ///
    /// # Errors
    /// If there is no such input, it is not one image of the op's size, or the backend refuses the op or fails.
    pub fn write_frame(
        &mut self,
        input: impl PortKey,
        op: &Preprocess,
        planes: &[View<'_, u8, 1, B::Memory>],
    ) -> Result<(), Error> {
        let index = self.inputs.position(input)?;
        let port = self.inputs.at(index);
        let (tensor, dims @ [height, width, channels]) = (&port.tensor, op.output_dims());
        let refusal = |why: &str| Cause::Usage(format!("input {index} is {tensor}, {why}"));

        let channels_first = match (port.has_dims(&dims), port.has_dims(&[channels, height, width])) {
            (true, true) if channels > 1 && height * width > 1 => {
                return Err(refusal("whose channels may be first or last; use `Backend::preprocess`").into());
            }
            (false, false) => {
                let why = format!("but the op gives {channels} channels, {height} high and {width} wide");
                return Err(refusal(&why).into());
            }
            (channels_last, _) => !channels_last,
        };
        let write = match tensor.dtype() {
            DType::I8 => write::<B, i8>,
            DType::U8 => write::<B, u8>,
            DType::F16 => write::<B, f16>,
            DType::F32 => write::<B, f32>,
            _ => return Err(refusal("but a frame gives only int8, uint8, float16 or float32").into()),
        };
        let op = tensor.quantization().map_or(*op, |quantization| op.quantize(quantization));
        let mut regions = self.regions.lend()?;
        write(&mut self.backend, &op, planes, port.within(&mut regions.arena)?, channels_first)
            .map_err(Error::backend)?;
        self.freshness.wrote_input(index);
        Ok(())
    }
}

fn write<B: Backend, T: Plain>(
    backend: &mut B,
    op: &Preprocess,
    planes: &[View<'_, u8, 1, B::Memory>],
    input: Bytes<'_, B>,
    channels_first: bool,
) -> Result<(), B::Error> {
    let dims @ [height, width, channels] = op.output_dims();
    let mut image = if channels_first {
        input.reinterpret::<T, 3>([channels, height, width])?.permute_mut([1, 2, 0])?
    } else {
        input.reinterpret(dims)?
    };
    backend.preprocess(op, planes, &mut image)
}
