//! `Preprocess` against its definition in `f64` and OpenCV, and `Cpu` against `Reference` bit for bit.

use tensorlet::op::PixelFormat::{self, *};
use tensorlet::op::{Channels, ChromaSiting, ColorSpace, Fit, Frame, Preprocess, Resampling};
use tensorlet::{Backend, Cpu, DType, Element, Quantization, Reference, Tensor, View, f16};
use tensorlet_suite::Random;

const FORMATS: [PixelFormat; 11] = [Nv12, Nv21, Yuyv, Uyvy, Rgb, Bgr, Rgbx, Bgrx, Gray, Rgb565Le, Rgb565Be];
const MEAN: [f32; 3] = [123.675, 116.28, 103.53];
const DEVIATION: [f32; 3] = [58.395, 57.12, 57.375];

/// A frame, and a crop of it that is stretched to the output. Pairs are `[x, y]`.
#[derive(Clone, Copy, Debug)]
struct Scene {
    format: PixelFormat,
    size: [usize; 2],
    pitch: usize,
    space: ColorSpace,
    siting: ChromaSiting,
    corner: [usize; 2],
    crop: [usize; 2],
    output: [usize; 2],
    resampling: Resampling,
    channels: Channels,
}

impl Scene {
    fn any(random: &mut Random, format: PixelFormat, most: [usize; 2], most_output: [usize; 2]) -> Self {
        use ColorSpace::*;
        let size = most.map(|most| random.size(1..=most));
        let corner = size.map(|side| random.size(0..=side / 3));
        let crop = [0, 1].map(|axis| size[axis] - corner[axis] - random.size(0..=size[axis] / 4));
        Self {
            format,
            size,
            pitch: size[0] * 4 + random.size(0..=3),
            space: random.pick(&[Bt601, Bt601Full, Bt709, Bt709Full]),
            siting: random.pick(&[ChromaSiting::Left, ChromaSiting::Center, ChromaSiting::TopLeft]),
            corner,
            crop,
            output: [0, 1].map(|axis| random.size(crop[axis].div_ceil(256)..=most_output[axis])),
            resampling: random.pick(&[Resampling::Area, Resampling::Bilinear]),
            channels: random.pick(&[Channels::Rgb, Channels::Bgr, Channels::Gray]),
        }
    }

    fn frame(&self) -> Frame {
        let [width, height] = self.size;
        Frame::new(self.format, width, height)
            .pitch(self.pitch)
            .color_space(self.space)
            .chroma_siting(self.siting)
    }

    fn op(&self) -> Preprocess {
        Preprocess::new(self.frame(), self.output[0], self.output[1])
            .crop(self.corner[0], self.corner[1], self.crop[0], self.crop[1])
            .resampling(self.resampling)
            .channels(self.channels)
    }

    fn noise(&self, random: &mut Random) -> Vec<u8> {
        let mut bytes = vec![0; self.frame().bytes().unwrap()];
        random.fill(&mut bytes);
        bytes
    }

    /// Y, U and V, or red, green and blue, on that component's own grid.
    fn sample(&self, bytes: &[u8], component: usize, [x, y]: [usize; 2]) -> f64 {
        let row = &bytes[y * self.pitch..];
        let chroma = |at| bytes[(self.size[1] + y) * self.pitch + at];
        let field = |word: u16| {
            let (shift, most) = [(11, 31), (5, 63), (0, 31)][component];
            f64::from(word >> shift & most) * 255.0 / f64::from(most)
        };
        f64::from(match (self.format, component) {
            (Gray, _) | (Nv12 | Nv21, 0) => row[x],
            (Nv12, _) => chroma(2 * x + component - 1),
            (Nv21, _) => chroma(2 * x + 2 - component),
            (Yuyv, _) => row[[2 * x, 4 * x + 1, 4 * x + 3][component]],
            (Uyvy, _) => row[[2 * x + 1, 4 * x, 4 * x + 2][component]],
            (Rgb, _) => row[3 * x + component],
            (Bgr, _) => row[3 * x + 2 - component],
            (Rgbx, _) => row[4 * x + component],
            (Bgrx, _) => row[4 * x + 2 - component],
            (Rgb565Le, _) => return field(u16::from_le_bytes([row[2 * x], row[2 * x + 1]])),
            _ => return field(u16::from_be_bytes([row[2 * x], row[2 * x + 1]])),
        })
    }

    fn is_yuv(&self) -> bool {
        matches!(self.format, Nv12 | Nv21 | Yuyv | Uyvy)
    }

    /// The samples under a pixel's box on one axis, with their shares.
    fn shares(&self, component: usize, axis: usize, pixel: usize) -> Vec<(usize, f64)> {
        let mut scale = self.crop[axis] as f64 / self.output[axis] as f64;
        let mut center = self.corner[axis] as f64 + (pixel as f64 + 0.5) * scale;
        let mut samples = self.corner[axis]..self.corner[axis] + self.crop[axis];
        if self.is_yuv() && component > 0 && (axis == 0 || matches!(self.format, Nv12 | Nv21)) {
            let is_cosited =
                self.siting == ChromaSiting::TopLeft || (self.siting, axis) == (ChromaSiting::Left, 0);
            // The place of the first sample, which is the middle of its own cell.
            center = (center - if is_cosited { 0.5 } else { 1.0 }) / 2.0 + 0.5;
            (scale, samples) = (scale / 2.0, 0..self.size[axis].div_ceil(2));
        }
        let width = if self.resampling == Resampling::Area { scale.max(1.0) } else { 1.0 };
        let begin = (center - width / 2.0).min(samples.end as f64 - width).max(samples.start as f64);
        let share = |at: usize| (at, ((begin + width).min(at as f64 + 1.0) - begin.max(at as f64)) / width);
        samples.map(share).filter(|&(_, share)| share > 0.0).collect()
    }

    /// The channels of a pixel, from 0 to 255.
    fn levels(&self, bytes: &[u8], [x, y]: [usize; 2]) -> Vec<f64> {
        let [a, b, c] = [0, 1, 2].map(|component| {
            let (columns, rows) = (self.shares(component, 0, x), self.shares(component, 1, y));
            let row = |y| {
                columns.iter().map(|&(x, share)| share * self.sample(bytes, component, [x, y])).sum::<f64>()
            };
            rows.iter().map(|&(y, share)| share * row(y)).sum::<f64>()
        });
        let [red, green, blue, gray] = if self.is_yuv() {
            let is_full = matches!(self.space, ColorSpace::Bt601Full | ColorSpace::Bt709Full);
            let y = if is_full { a } else { (a - 16.0) * 255.0 / 219.0 };
            let [u, v] = [b, c].map(|it| (it - 128.0) * if is_full { 1.0 } else { 255.0 / 224.0 });
            if matches!(self.space, ColorSpace::Bt601 | ColorSpace::Bt601Full) {
                [y + 1.402 * v, y - 0.344136 * u - 0.714136 * v, y + 1.772 * u, y]
            } else {
                [y + 1.5748 * v, y - 0.187324 * u - 0.468124 * v, y + 1.8556 * u, y]
            }
        } else {
            [a, b, c, 0.299 * a + 0.587 * b + 0.114 * c]
        }
        .map(|level| level.clamp(0.0, 255.0));
        match self.channels {
            Channels::Rgb => vec![red, green, blue],
            Channels::Bgr => vec![blue, green, red],
            _ => vec![gray],
        }
    }
}

/// The output, channels last, however it was stored.
fn run<T: Element>(
    backend: &mut impl Backend<Memory = tensorlet::Host, Error = tensorlet::Error>,
    op: &Preprocess,
    planes: &[&[u8]],
    channels_first: bool,
) -> Result<Vec<T>, tensorlet::Error> {
    let dims @ [height, width, channels] = op.output_dims();
    let mut cells = vec![tensorlet::Cast::cast_to::<T>(77); height * width * channels];
    let mut output = if channels_first {
        Tensor::from_mut_slice(&mut cells, [channels, height, width])?.permute_mut([1, 2, 0])?
    } else {
        Tensor::from_mut_slice(&mut cells, dims)?
    };
    backend.preprocess(op, &Vec::from_iter(planes.iter().map(|&plane| View::from(plane))), &mut output)?;
    Ok(output.iter().copied().collect())
}

#[test]
fn levels_are_near_their_definition() {
    let random = &mut Random::new(1);
    for format in FORMATS.repeat(30) {
        let scene = Scene::any(random, format, [40, 40], [12, 12]);
        // With no rows to mix, only fine roundings are left. Otherwise a row's weight has 8 bits, and noise is its worst case.
        let flat = Scene {
            size: [scene.size[0], 1],
            corner: [scene.corner[0], 0],
            crop: [scene.crop[0], 1],
            ..scene
        };
        for (scene, tolerance) in [(flat, 0.06), (scene, 2.0)] {
            let bytes = scene.noise(random);
            let got = run::<f32>(&mut Reference, &scene.op(), &[&bytes], false).unwrap();
            let [width, height] = scene.output;
            let wanted = (0..width * height).flat_map(|at| scene.levels(&bytes, [at % width, at / width]));
            let worst =
                wanted.zip(got).map(|(wanted, got)| (wanted - f64::from(got)).abs()).fold(0.0, f64::max);
            assert!(worst < tolerance, "{worst} from {scene:?}");
        }
    }
}

#[test]
fn every_type_holds_the_normalised_level() {
    let random = &mut Random::new(2);
    for format in FORMATS.repeat(4) {
        let scene = Scene::any(random, format, [20, 20], [12, 12]);
        let (bytes, op) = (scene.noise(random), scene.op().fit(Fit::Letterbox { fill: 114 }));
        let levels = run::<f32>(&mut Reference, &op, &[&bytes], false).unwrap();
        let (scale, zero_point) = (random.scale(-8..=-4, false), random.int(0..=127));
        let op = op.normalize(MEAN, DEVIATION).quantize(Quantization::new(scale, zero_point));
        let floats = run::<f32>(&mut Reference, &op, &[&bytes], false).unwrap();
        let halves = run::<f16>(&mut Reference, &op, &[&bytes], false).unwrap();
        let signed = run::<i8>(&mut Reference, &op, &[&bytes], false).unwrap();
        let unsigned = run::<u8>(&mut Reference, &op, &[&bytes], false).unwrap();
        for (at, level) in levels.into_iter().enumerate() {
            let channel = at % op.output_dims()[2];
            let real = (level - MEAN[channel]) / DEVIATION[channel];
            assert_eq!((floats[at], halves[at]), (real, f16::from_f32(real)));
            let steps = real / scale + zero_point as f32;
            assert!((steps.clamp(-128.0, 127.0) - f32::from(signed[at])).abs() < 0.55, "{steps} {scene:?}");
            assert!((steps.clamp(0.0, 255.0) - f32::from(unsigned[at])).abs() < 0.55, "{steps} {scene:?}");
        }
    }
}

#[test]
fn cpu_gives_the_bits_of_reference() {
    fn check<T: Element>(random: &mut Random, scene: Scene) {
        let fits =
            [Fit::Stretch, Fit::Cover, Fit::Letterbox { fill: 114 }, Fit::CenterCrop { shorter_side: 9 }];
        let zero_point = if T::DTYPE == DType::I8 { -9 } else { 119 };
        let op = scene.op().normalize(MEAN, DEVIATION).quantize(Quantization::new(0.017, zero_point));
        // A thin letterbox may shrink too much.
        let op = Some(op.fit(random.pick(&fits))).filter(|op| op.check().is_ok()).unwrap_or(op);
        let bytes = scene.noise(random);
        let wanted = run::<T>(&mut Reference, &op, &[&bytes], false).unwrap();
        let apart = <[_; 2]>::from(bytes.split_at(scene.pitch * scene.size[1]));
        let planes = if matches!(scene.format, Nv12 | Nv21) { &apart[..] } else { &apart[..1] };
        for mut cpu in [Cpu::new(), Cpu::detect(), Cpu::threaded(3).sharing_everything()] {
            let got = run::<T>(&mut cpu, &op, planes, random.one_in(2)).unwrap();
            assert!(bytemuck::cast_slice::<T, u8>(&got) == bytemuck::cast_slice::<T, u8>(&wanted), "{op:?}");
        }
    }
    let random = &mut Random::new(3);
    for format in FORMATS {
        // The last two have several strips, for the length of a row and for the span under it.
        for (most, most_output) in
            [([40, 40], [30, 30]), ([9, 9], [30, 30]), ([900, 4], [900, 3]), ([9000, 2], [60, 2])]
        {
            for check in [check::<i8>, check::<u8>, check::<f16>, check::<f32>] {
                let scene = Scene::any(random, format, most, most_output);
                check(random, scene);
            }
        }
    }
}

/// `frames/record_frames.py` wrote the files. OpenCV rounds to bytes after each of its steps.
#[test]
fn levels_are_near_those_of_opencv() {
    use Resampling::{Area, Bilinear};
    const OUTPUTS: [(usize, usize, Resampling); 4] =
        [(10, 6, Area), (17, 7, Area), (27, 13, Bilinear), (45, 26, Bilinear)];
    for format in [Nv12, Nv21, Yuyv, Uyvy, Rgb565Le, Bgr, Bgrx, Gray] {
        let file = std::fs::read(format!("frames/{format:?}.bin")).unwrap();
        let frame = Frame::new(format, 40, 24).chroma_siting(ChromaSiting::Center);
        let (bytes, mut recorded) = file.split_at(frame.bytes().unwrap());
        let outputs = if matches!(format, Nv12 | Nv21 | Yuyv | Uyvy) { 2 } else { 4 };
        for &(width, height, resampling) in &OUTPUTS[..outputs] {
            let channels = if format == Gray { Channels::Gray } else { Channels::Rgb };
            let op = Preprocess::new(frame, width, height).resampling(resampling).channels(channels);
            let got = run::<u8>(&mut Cpu::detect(), &op, &[bytes], false).unwrap();
            let wanted = recorded.split_off(..got.len()).unwrap();
            let worst = got.iter().zip(wanted).map(|(got, wanted)| got.abs_diff(*wanted)).max().unwrap();
            assert!(worst <= 1, "{format:?} to {width} x {height} is {worst} off");
        }
        assert!(recorded.is_empty());
    }
}

/// The sizes are those that Ultralytics' and torchvision's formulas give.
#[test]
fn frames_land_where_training_put_them() {
    const LETTERBOX: Fit = Fit::Letterbox { fill: 114 };
    for (fit, [width, height], side, wanted) in [
        (LETTERBOX, [1920, 1080], 640, [0.0, 140.0, 640.0, 500.0]),
        (LETTERBOX, [500, 333], 640, [0.0, 107.0, 640.0, 533.0]),
        // 212.5 rounds to even, and 213.5 too. The odd pixel of padding goes last.
        (LETTERBOX, [425, 1280], 640, [214.0, 0.0, 426.0, 640.0]),
        (LETTERBOX, [427, 1280], 640, [213.0, 0.0, 427.0, 640.0]),
        (LETTERBOX, [640, 427], 640, [0.0, 106.0, 640.0, 533.0]),
        // 341.3 is cut to 341, and 58.5 rounds to even. So does 115.5.
        (Fit::CenterCrop { shorter_side: 256 }, [640, 480], 224, [-58.0, -16.0, 283.0, 240.0]),
        (Fit::CenterCrop { shorter_side: 256 }, [1080, 1920], 224, [-16.0, -116.0, 240.0, 339.0]),
        (Fit::Cover, [320, 240], 96, [-16.0, 0.0, 112.0, 96.0]),
        (Fit::Stretch, [320, 240], 96, [0.0, 0.0, 96.0, 96.0]),
    ] {
        let [left, top, right, bottom] = wanted;
        let op = Preprocess::new(Frame::new(Gray, 2000, 2000), side, side).crop(7, 3, width, height).fit(fit);
        let corners = [7.0, 3.0, 7.0 + width as f32, 3.0 + height as f32];
        let got = [[left, top], [right, bottom]].map(|point| op.point_in_frame(point).unwrap());
        assert_eq!(got.as_flattened(), corners, "{fit:?} of {width} x {height}");
        assert_eq!(op.box_in_frame([-1e4, -1e4, 1e4, 1e4]).unwrap(), corners);
    }
}

#[test]
fn bars_and_cuts_keep_the_pixels_of_a_stretch() {
    let mut bytes = [0; 12 * 6];
    Random::new(4).fill(&mut bytes);
    let image = |width, height, fit| {
        let op = Preprocess::new(Frame::new(Gray, 12, 6), width, height).channels(Channels::Gray).fit(fit);
        run::<u8>(&mut Reference, &op, &[&bytes], false).unwrap()
    };
    assert_eq!(image(12, 6, Fit::Stretch), bytes);
    let whole = image(8, 4, Fit::Stretch);
    assert_eq!(image(8, 7, Fit::Letterbox { fill: 114 }), [&[114; 8][..], &whole, &[114; 16]].concat());
    let middle = Vec::from_iter(whole.chunks(8).flat_map(|row| &row[2..6]).copied());
    assert_eq!(image(4, 4, Fit::Cover), middle);
    assert_eq!(image(4, 2, Fit::CenterCrop { shorter_side: 4 }), middle[4..12]);
}

#[test]
fn bad_geometry_is_refused_in_words() {
    let (frame, bytes) = (Frame::new(Nv12, 6, 4), &[0; 36][..]);
    let of = |frame| Preprocess::new(frame, 2, 2);
    let op = of(frame);
    for (op, planes, words) in [
        (of(Frame::new(Nv12, 0, 4)), &[bytes][..], "the frame's width is 0 but must be from 1 to 16384"),
        (of(Frame::new(Rgb, 4, usize::MAX)), &[bytes], "the frame's height"),
        (of(frame.pitch(5)), &[bytes], "the pitch has length 5 but needs 6"),
        (of(Frame::new(Yuyv, 3, 1).pitch(6)), &[bytes], "the pitch has length 6 but needs 8"),
        (
            of(frame.chroma_pitch(1 << 20)),
            &[bytes],
            "the chroma's pitch is 1048576 but must be at most 65536",
        ),
        (of(Frame::new(Gray, 513, 1)), &[bytes], "the factor of shrinking is 257 but must be at most 256"),
        (Preprocess::new(frame, 2, 0), &[bytes], "the output's height is 0"),
        (op.crop(1, 0, 6, 4), &[bytes], "the crop's right edge is 7 but must be within the frame"),
        (op.crop(0, usize::MAX, 1, 1), &[bytes], "the crop's bottom edge"),
        (op.crop(0, 0, 0, 1), &[bytes], "the crop's width is 0"),
        (op.fit(Fit::CenterCrop { shorter_side: 0 }), &[bytes], "the shorter side is 0"),
        (op.normalize([f32::NAN; 3], [1.0; 3]), &[bytes], "a mean is NaN but must be finite"),
        (op.normalize([0.0; 3], [1.0, 1.0, 0.0]), &[bytes], "a deviation is 0 but must be positive"),
        (op.quantize(Quantization::new(1e-9, 0)), &[bytes], "quantised steps"),
        (op.quantize(Quantization::new(0.0, 0)), &[bytes], "a scale is 0"),
        (op.quantize(Quantization::new(1.0, -1)), &[bytes], "a zero point is -1"),
        (op, &[], "the list of planes has length 0"),
        (of(Frame::new(Gray, 6, 4)), &[bytes, bytes], "the list of planes has length 2 but must have 1"),
        (op, &[&bytes[..35]], "the frame has length 35 but needs 36"),
        (op, &[&bytes[..23], bytes], "the plane of Y has length 23 but needs 24"),
        (op, &[bytes, &bytes[..11]], "the plane of U and V has length 11 but needs 12"),
    ] {
        let said = run::<u8>(&mut Cpu::new(), &op, planes, false).unwrap_err().to_string();
        assert!(said.contains(words), "{said}");
    }
    let said = run::<i8>(&mut Cpu::new(), &op, &[bytes], false).unwrap_err().to_string();
    assert_eq!(said, "preprocess: without `quantize`, the output cannot be int8");
    assert!(run::<i32>(&mut Cpu::new(), &op, &[bytes], false).is_err());
    let mut planar = tensorlet::Array3::<u8, 3, 2, 2>::zeros();
    assert!(Cpu::new().preprocess(&op, &[bytes.into()], &mut planar).is_err());
}
