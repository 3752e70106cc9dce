//! Counts what `Preprocess` does on the simulated Orin. Each frame is letterboxed with the area filter, to f16.

use anyhow::Result;
use host_tests::cuda_sim;
use tensorlet::op::PixelFormat::{Bgrx, Gray, Nv12, Yuyv};
use tensorlet::op::{Fit, Frame, Preprocess};
use tensorlet::{Backend, f16};
use tensorlet_cuda::Cuda;

fn main() -> Result<()> {
    cuda_sim::install();
    let mut gpu = Cuda::new(0)?;
    println!(
        "{:28}{:>10}{:>20}{:>16}{:>16}",
        "", "blocks", "warp instructions", "global bytes", "least bytes"
    );
    for (format, [width, height, side]) in [
        (Nv12, [1920, 1080, 640]),
        (Bgrx, [1920, 1080, 640]),
        (Yuyv, [1280, 720, 640]),
        (Gray, [640, 480, 224]),
    ] {
        let frame = Frame::new(format, width, height);
        let op = Preprocess::new(frame, side, side).fit(Fit::Letterbox { fill: 114 });
        let (bytes, mut input) = (gpu.zeros([frame.bytes()?])?, gpu.zeros::<f16, 3>(op.output_dims())?);
        cuda_sim::clear_logs();
        gpu.preprocess(&op, &[bytes.view()], &mut input)?;
        gpu.sync()?;
        let (name, least) =
            (format!("{format:?} {width} x {height} to {side}"), bytes.len() + 2 * input.len());
        for cuda_sim::Launched { blocks, counts, .. } in cuda_sim::launches() {
            println!(
                "{name:28}{blocks:10}{:20}{:16}{least:16}",
                counts.warp_instructions, counts.global_bytes
            );
        }
    }
    Ok(())
}
