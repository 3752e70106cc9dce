//! A camera's frame as a session's input.

use anyhow::Result;
use host_tests::cuda_sim;
use tensorlet::op::{Channels, Frame, PixelFormat, Preprocess};
use tensorlet::{Backend, Reference, Tensor, View};
use tensorlet_compiler::Session;

use crate::orin;

const CAMERA: Frame = Frame::new(PixelFormat::Nv12, 64, 36);

#[test]
fn a_frame_takes_one_launch_and_no_copy() -> Result<()> {
    let (gpu, op) = (orin(), Preprocess::new(CAMERA, 48, 48).normalize([1.0, 2.0, 3.0], [255.0; 3]));
    let bytes = Vec::from_iter((0..CAMERA.bytes()?).map(|at| (at * at / 7) as u8));
    let mut wanted = vec![0.0_f32; 3 * 48 * 48];
    let mut planes = Tensor::from_mut_slice(&mut wanted, [3, 48, 48])?.permute_mut([1, 2, 0])?;
    Reference.preprocess(&op, &[bytes[..].into()], &mut planes)?;

    let mut session = Session::load("models/rectangles.onnx", gpu.clone())?;
    let (frame, mut got) = (gpu.to_device(&View::from(&bytes[..]))?, vec![0; size_of_val(&wanted[..])]);
    assert!(session.read_input_bytes(0, &mut got).unwrap_err().to_string().contains("has not been written"));
    session.wait()?;
    cuda_sim::clear_logs();
    session.write_frame("image", &op, &[frame.view()])?;
    session.wait()?;
    assert_eq!(cuda_sim::kernels(), ["preprocess_luma_and_chroma"]);
    assert!(!cuda_sim::calls().keys().any(|call| call.starts_with("cuMem")));
    session.read_input_bytes(0, &mut got)?;
    assert!(got == bytemuck::cast_slice::<_, u8>(&wanted));

    for (op, words) in [
        (Preprocess::new(CAMERA, 48, 24), "the op gives 3 channels, 24 high and 48 wide"),
        (op.channels(Channels::Gray), "the op gives 1 channels"),
        (op.crop(1, 0, 64, 36), "the crop's right edge"),
    ] {
        let said = session.write_frame(0, &op, &[frame.view()]).unwrap_err().to_string();
        assert!(said.contains(words), "{said}");
    }
    Ok(())
}
