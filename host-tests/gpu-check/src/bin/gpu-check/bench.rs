//! The benchmarks. `python/time_pytorch.py` has the same ones, by the same names.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tensorlet::op::{Binary, Fit, Frame, PixelFormat, Preprocess, Reduce};
use tensorlet::{Backend, Cast, DType, Element, Number, Tensor, View, f16};
use tensorlet_cuda::{Cuda, DeviceTensor, Error, TensorCores};
use tensorlet_suite::Random;

use crate::model::Subject;
use crate::timing::Timer;
use crate::{device_copy, mma_peak};

/// A prime, so that no two rows of a matrix are alike.
const PATTERN_LEN: usize = 100_003;
const SPOT_CHECKS: usize = 256;

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Sizes {
    /// The side of a matrix in a product.
    pub(crate) product: usize,
    /// The side of a matrix that memory limits. In full it is larger than any cache.
    pub(crate) side: usize,
    /// NHWC.
    pub(crate) images: [usize; 4],
    /// A camera's width and height, and the side that its frames are letterboxed to.
    frames: [usize; 3],
}

impl Sizes {
    pub(crate) const FULL: Self =
        Self { product: 4096, side: 8192, images: [64, 128, 128, 64], frames: [1920, 1080, 640] };
    pub(crate) const SMALL: Self =
        Self { product: 64, side: 64, images: [2, 8, 8, 32], frames: [48, 28, 16] };
}

pub(crate) struct Row {
    pub(crate) name: String,
    /// None for a model that failed.
    pub(crate) time: Option<Duration>,
    pub(crate) work: Work,
    /// The name of the peers' row to compare with.
    pub(crate) rival: Option<String>,
    pub(crate) target: Option<Target>,
}

#[derive(Clone, Copy)]
pub(crate) enum Work {
    Inference,
    /// The operations, and the time that as many take in a loop of `mma.sync`.
    Arithmetic {
        operations: usize,
        mma: Option<Duration>,
    },
    /// The bytes read and written, and the driver's time to copy with as many.
    Traffic {
        bytes: usize,
        copy: Duration,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Target {
    FasterThanPyTorch,
    NearMma,
    NearCopy,
}

/// Also gives what went wrong, such as a wrong product. The other rows still run.
pub(crate) fn rows(
    cuda: &Cuda,
    sizes: Sizes,
    timer: Timer,
    subjects: &[Subject],
) -> (Vec<Row>, Vec<anyhow::Error>) {
    let mut bench = Bench { cuda, sizes, timer, rows: Vec::new() };
    let mut outcomes = Vec::from_iter(subjects.iter().map(|subject| bench.model(subject)));
    outcomes.extend([
        bench.frames(),
        bench.matmul::<i8, i32>(Some(Target::NearMma)),
        bench.matmul::<f16, f16>(Some(Target::NearMma)),
        bench.matmul::<f32, f32>(None),
        bench.elementwise::<f32>(),
        bench.elementwise::<f16>(),
        bench.elementwise::<i8>(),
        bench.of_floats(),
    ]);
    (bench.rows, outcomes.into_iter().filter_map(Result::err).collect())
}

/// Zeros would draw less power, and so run at a higher clock. Floats are small and whole, so sums are exact.
fn values<T: Element>(len: usize) -> Vec<T> {
    let (mut random, most) = (Random::new(1), if T::DTYPE == DType::I8 { 127 } else { 8 });
    let pattern: Vec<T> = (0..PATTERN_LEN.min(len)).map(|_| random.int(-most..=most).cast_to()).collect();
    pattern.into_iter().cycle().take(len).collect()
}

struct Bench<'a> {
    cuda: &'a Cuda,
    sizes: Sizes,
    timer: Timer,
    rows: Vec<Row>,
}

impl Bench<'_> {
    fn tensor<T: Element, const R: usize>(&self, dims: [usize; R]) -> Result<DeviceTensor<T, R>> {
        Ok(self.cuda.to_device(&Tensor::from_slice(&values(dims.iter().product()), dims)?)?)
    }

    fn model(&mut self, subject: &Subject) -> Result<()> {
        let (latency, rival) = (subject.latency(self.cuda, self.timer), subject.rival.clone());
        let row = |name, time| Row { name, time, work: Work::Inference, rival: None, target: None };
        let (time, target) =
            (latency.as_ref().ok().map(|it| it.on_device), rival.as_ref().map(|_| Target::FasterThanPyTorch));
        self.rows.push(Row { rival, target, ..row(subject.name.clone(), time) });
        let with_copies = latency.with_context(|| subject.name.clone())?.with_copies;
        self.rows.push(row("  with copies in and out".to_owned(), Some(with_copies)));
        Ok(())
    }

    /// A Jetson's GPU may not cache mapped memory, so a frame is read from both kinds.
    fn frames(&mut self) -> Result<()> {
        let [width, height, side] = self.sizes.frames;
        let mut input = self.cuda.zeros::<f16, 3>([side, side, 3])?;
        for format in [PixelFormat::Nv12, PixelFormat::Bgrx] {
            let frame = Frame::new(format, width, height);
            let op = Preprocess::new(frame, side, side).fit(Fit::Letterbox { fill: 114 });
            let (bytes, mut mapped) = (values::<u8>(frame.bytes()?), self.cuda.mapped([frame.bytes()?])?);
            self.cuda.host_slice(&mut mapped)?.copy_from_slice(&bytes);
            let (on_device, traffic) =
                (self.cuda.to_device(&View::from(&bytes[..]))?, bytes.len() + 2 * input.len());
            for (memory, frame) in [("mapped", mapped.view()), ("device", on_device.view())] {
                let name = format!("{format:?} {width} x {height} to {side}, from {memory} memory");
                self.memory_bound(name, traffic, None, &mut |gpu| gpu.preprocess(&op, &[frame], &mut input))?;
            }
        }
        Ok(())
    }

    fn matmul<T: Number, Y: Number>(&mut self, target: Option<Target>) -> Result<()> {
        let n = self.sizes.product;
        let (a, b, on_host) = (self.tensor::<T, 2>([n, n])?, self.tensor([n, n])?, values::<T>(n * n));
        let has_peak = target.is_some() && *self.cuda.tensor_cores() != TensorCores::Absent;
        let turns = if self.sizes == Sizes::FULL { 4096 } else { 2 };
        let peak = has_peak.then(|| mma_peak::rate(self.cuda, self.timer, T::DTYPE, turns)).transpose()?;
        for (form, b, [down, across]) in
            [("row-major", b.view(), [n, 1]), ("transposed", b.transpose(), [1, n])]
        {
            let (name, mut y) =
                (format!("matmul {}, right side {form}", T::DTYPE), self.cuda.zeros::<Y, 2>([n, n])?);
            let time = self.timer.of_op(self.cuda, &mut |gpu| Ok(gpu.matmul(&a, &b, &mut y)?))?;

            // The reference is too slow for all of so large a product.
            let (product, mut random) = (self.cuda.to_vec(&y)?, Random::new(2));
            for [row, column] in (0..SPOT_CHECKS).map(|_| [(); 2].map(|()| random.size(0..=n - 1))) {
                let term = |k: usize| {
                    on_host[row * n + k].cast_to::<i64>()
                        * on_host[k * down + column * across].cast_to::<i64>()
                };
                let (got, wanted) = (product[row * n + column], (0..n).map(term).sum::<i64>().cast_to::<Y>());
                ensure!(got == wanted, "{name}: [{row}, {column}] is {got}, not {wanted}");
            }
            let operations = 2 * n.pow(3);
            let work = Work::Arithmetic {
                operations,
                mma: peak.map(|rate| Duration::from_secs_f64(operations as f64 / rate)),
            };
            self.rows.push(Row { rival: Some(name.clone()), name, time: Some(time), work, target });
        }
        Ok(())
    }

    /// `bytes` are the fewest that the op can read and write.
    fn memory_bound(
        &mut self,
        name: String,
        bytes: usize,
        target: Option<Target>,
        launch: &mut dyn FnMut(&mut Cuda) -> Result<(), Error>,
    ) -> Result<()> {
        let time = self.timer.of_op(self.cuda, &mut |gpu| Ok(launch(gpu)?))?;
        let work = Work::Traffic { bytes, copy: device_copy::time(self.cuda, self.timer, bytes)? };
        self.rows.push(Row { rival: Some(name.clone()), name, time: Some(time), work, target });
        Ok(())
    }

    fn elementwise<T: Number>(&mut self) -> Result<()> {
        let (dtype, target, square) = (T::DTYPE, Some(Target::NearCopy), [self.sizes.side; 2]);
        let (a, b, mut y) = (self.tensor::<T, 2>(square)?, self.tensor(square)?, self.cuda.zeros(square)?);
        let bytes = a.len() * size_of::<T>();
        self.memory_bound(format!("add {dtype}"), 3 * bytes, target, &mut |gpu| {
            gpu.binary(Binary::Add, &a, &b, &mut y)
        })?;
        self.memory_bound(format!("transpose {dtype}"), 2 * bytes, target, &mut |gpu| {
            gpu.copy(&a.transpose(), &mut y)
        })?;
        drop((a, b, y));

        let images = self.tensor::<T, 4>(self.sizes.images)?;
        let planes = images.permute([0, 3, 1, 2])?;
        let (mut y, bytes) = (self.cuda.zeros(planes.dims())?, planes.len() * size_of::<T>());
        self.memory_bound(format!("NHWC to NCHW {dtype}"), 2 * bytes, target, &mut |gpu| {
            gpu.copy(&planes, &mut y)
        })
    }

    fn of_floats(&mut self) -> Result<()> {
        let side = self.sizes.side;
        let (x, bytes) = (self.tensor::<f32, 2>([side; 2])?, side * side * size_of::<f32>());
        let (mut halves, target) = (self.cuda.zeros::<f16, 2>([side; 2])?, Some(Target::NearCopy));
        self.memory_bound("cast float32 to float16".into(), bytes * 3 / 2, target, &mut |gpu| {
            gpu.cast(&x, &mut halves)
        })?;

        for (what, axes, count) in
            [("each row", &[1][..], side), ("each column", &[0], side), ("all", &[0, 1], 1)]
        {
            let mut sums = self.cuda.zeros::<f32, 1>([count])?;
            self.memory_bound(format!("sum of {what}, float32"), bytes, None, &mut |gpu| {
                gpu.reduce(Reduce::Sum, axes, &x, &mut sums)
            })?;
        }
        let mut y = self.cuda.zeros([side; 2])?;
        self.memory_bound("softmax of each row, float32".into(), 2 * bytes, None, &mut |gpu| {
            gpu.softmax(1, &x, &mut y)
        })
    }
}
