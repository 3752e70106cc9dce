//! Times `Preprocess` on one thread, beside OpenCV where `python3` has it. Each frame is letterboxed, to RGB bytes
//! or to planes of floats from 0 to 1.

use std::error::Error;
use std::hint::black_box;
use std::process::Command;
use std::time::{Duration, Instant};

use tensorlet::op::PixelFormat::{self, Bgr, Bgrx, Gray, Nv12, Rgb565Le, Yuyv};
use tensorlet::op::Resampling::{self, Area, Bilinear};
use tensorlet::op::{Channels, Fit, Frame, Preprocess};
use tensorlet::{Backend, Cpu, DType, Element, Tensor};

/// The best run in this time counts, as in `opencv.py`.
const PERIOD: Duration = Duration::from_millis(500);

/// The format, the frame's width and height, and the output's side.
const FRAMES: [(PixelFormat, [usize; 3]); 9] = [
    (Nv12, [3840, 2160, 640]),
    (Nv12, [1920, 1080, 640]),
    (Yuyv, [1280, 720, 640]),
    (Bgrx, [1920, 1080, 640]),
    (Bgrx, [1280, 720, 224]),
    (Bgr, [640, 480, 416]),
    (Yuyv, [320, 240, 96]),
    (Rgb565Le, [320, 240, 96]),
    (Gray, [160, 120, 96]),
];

fn main() -> Result<(), Box<dyn Error>> {
    println!("{:48}{:>14}{:>14}{:>9}", "", "tensorlet, us", "OpenCV, us", "as fast");
    for (format, sizes) in FRAMES {
        for resampling in [Area, Bilinear] {
            race::<u8>(format, sizes, resampling)?;
            race::<f32>(format, sizes, resampling)?;
        }
    }
    Ok(())
}

fn race<T: Element + Default>(
    format: PixelFormat,
    sizes: [usize; 3],
    resampling: Resampling,
) -> Result<(), Box<dyn Error>> {
    let ([width, height, side], is_float) = (sizes, T::DTYPE == DType::F32);
    let frame = Frame::new(format, width, height);
    let op = Preprocess::new(frame, side, side)
        .fit(Fit::Letterbox { fill: 114 })
        .resampling(resampling)
        .channels(if format == Gray { Channels::Gray } else { Channels::Rgb })
        .normalize([0.0; 3], [if is_float { 255.0 } else { 1.0 }; 3]);
    let bytes =
        Vec::from_iter((0..frame.bytes()? as u32).map(|at| (at.wrapping_mul(0x9e37_79b9) >> 24) as u8));
    let dims @ [.., channels] = op.output_dims();
    let mut cells = vec![T::default(); side * side * channels];
    let mut output = match is_float {
        true => Tensor::from_mut_slice(&mut cells, [channels, side, side])?.permute_mut([1, 2, 0])?,
        false => Tensor::from_mut_slice(&mut cells, dims)?,
    };

    let (mut cpu, began, mut best) = (Cpu::detect(), Instant::now(), Duration::MAX);
    while began.elapsed() < PERIOD {
        let start = Instant::now();
        cpu.preprocess(black_box(&op), &[bytes[..].into()], black_box(&mut output))?;
        best = best.min(start.elapsed());
    }
    let (name, ours) = (
        format!("{format:?} {width} x {height} to {side}, {resampling:?}, {}", T::DTYPE),
        best.as_secs_f64(),
    );
    print!("{name:48}{:14.1}", ours * 1e6);
    match opencv_seconds(&format!("{format:?} {width} {height} {side} {resampling:?} {}", T::DTYPE)) {
        Ok(theirs) => println!("{:14.1}{:9.2}", theirs * 1e6, theirs / ours),
        Err(why) => println!("  OpenCV was NOT RUN: {why}"),
    }
    Ok(())
}

fn opencv_seconds(arguments: &str) -> Result<f64, Box<dyn Error>> {
    // OpenCV allocates its results. These keep glibc from giving their pages back after each frame.
    let limits = ["MALLOC_MMAP_THRESHOLD_", "MALLOC_TRIM_THRESHOLD_"].map(|limit| (limit, "1000000000"));
    let run =
        Command::new("python3").arg("frames/opencv.py").args(arguments.split(' ')).envs(limits).output()?;
    if !run.status.success() {
        return Err(String::from_utf8_lossy(&run.stderr).lines().last().unwrap_or_default().into());
    }
    Ok(str::from_utf8(&run.stdout)?.trim().parse()?)
}
