//! Camera frames of every format, in buffers that end with their last pixel.

use tensorlet::op::{Channels, ChromaSiting, ColorSpace, Fit, Frame, PixelFormat, Preprocess, Resampling};
use tensorlet::{Backend, Element, Quantization, f16};
use tensorlet_suite::Random;

use crate::agreement::Agreement::Bits;
use crate::checker::Checker;
use crate::form::Form::{Dense, Planar, Scattered, Shifted};
use crate::sample::Sample;

/// Each with the bytes of a pixel in its first plane.
const FORMATS: [(PixelFormat, usize); 11] = [
    (PixelFormat::Nv12, 1),
    (PixelFormat::Nv21, 1),
    (PixelFormat::Yuyv, 2),
    (PixelFormat::Uyvy, 2),
    (PixelFormat::Rgb, 3),
    (PixelFormat::Bgr, 3),
    (PixelFormat::Rgbx, 4),
    (PixelFormat::Bgrx, 4),
    (PixelFormat::Gray, 1),
    (PixelFormat::Rgb565Le, 2),
    (PixelFormat::Rgb565Be, 2),
];

pub(super) fn check(check: &mut Checker) {
    for_types!(of_type::<_>(check), [i8, u8, f16, f32]);
}

fn of_type<T: Element>(check: &mut Checker) {
    // The width and height of the frame, and then of the output.
    let sizes =
        check.sizes(&[[62, 37, 14, 11], [6, 9, 15, 13]], &[[1920, 1080, 640, 640], [3840, 2160, 224, 224]]);
    for (format, pixel_bytes) in FORMATS {
        for &size @ [width, height, ..] in &sizes {
            check.case(format_args!("{format:?} to {}, {size:?}", T::DTYPE), &|gpu, random| {
                let row_bytes = width * pixel_bytes;
                let [pitch, chroma_pitch] = [0; 2].map(|_| row_bytes + random.size(0..=5));
                let op = any_op(
                    random,
                    Frame::new(format, width, height).pitch(pitch).chroma_pitch(chroma_pitch),
                    size,
                );
                let form = random.pick(&[Dense, Planar, Scattered]);
                let output = Sample::<T, 3>::any(random, &op.output_dims(), form);
                let mut plane = |rows: usize, pitch| {
                    Sample::<u8, 1>::any(random, &[(rows - 1) * pitch + row_bytes], Shifted(rows % 4))
                };
                let (first, chroma) = (plane(height, pitch), plane(height.div_ceil(2), chroma_pitch));
                let planes = if matches!(format, PixelFormat::Nv12 | PixelFormat::Nv21) { 2 } else { 1 };
                agree!(gpu, Bits, [first, chroma] => output, |on, y| {
                    on.preprocess(&op, &[first.view(), chroma.view()][..planes], y)
                })
            });
        }
    }
}

fn any_op(random: &mut Random, frame: Frame, [width, height, columns, rows]: [usize; 4]) -> Preprocess {
    let frame = frame
        .color_space(random.pick(&[ColorSpace::Bt601, ColorSpace::Bt709Full]))
        .chroma_siting(random.pick(&[ChromaSiting::Left, ChromaSiting::Center, ChromaSiting::TopLeft]));
    let [left, top] = [0; 2].map(|_| random.size(0..=3));
    let fits =
        [Fit::Stretch, Fit::Cover, Fit::Letterbox { fill: 114 }, Fit::CenterCrop { shorter_side: rows + 1 }];
    Preprocess::new(frame, columns, rows)
        .crop(left, top, width - left, height - top)
        .fit(random.pick(&fits))
        .resampling(random.pick(&[Resampling::Area, Resampling::Area, Resampling::Bilinear]))
        .channels(random.pick(&[Channels::Rgb, Channels::Bgr, Channels::Gray]))
        .normalize([123.675, 116.28, 103.53], [58.395, 57.12, 57.375])
        .quantize(Quantization::new(0.015, random.int(0..=127)))
}
