//! Pooling and the other quantised layers, at sizes beyond the seeded suite's.

use tensorlet::op::{
    Alignment, L2Normalize, Matmul, Padding, Pool, Pooled, Resize, Softmax, Sum, Summed, Window,
};
use tensorlet::{Activation, Backend, Code, DType, Quantization, f16};
use tensorlet_suite::Random;

use crate::agreement::Agreement::{Bits, Equal};
use crate::checker::Checker;
use crate::form::Form::{Dense, Pitched, Planar, Scattered, Shifted};
use crate::sample::{Sample, Values};

pub(super) fn check(check: &mut Checker) {
    for_types!(pool::<_>(check), [i8, u8, i16, f16, f32]);
    for_types!(sum::<_>(check), [i8, i16]);
    for_types!(overflowing_sum::<_>(check), [i8, i16]);
    super::codes::check(check);
    super::cells::check(check);
    softmax(check);
    for_types!(resize::<_>(check), [i8, u8, i16, f16, f32]);
    for_types!(matmul::<_>(check), [i8, i16]);
    for_types!(overflowing_matmul::<_>(check), [i8, i16]);
    overflowing_softmax(check);
    long_rows(check);
}

/// At times the scale is a power of two, which makes ties.
pub(super) fn quantization<T: Code>(random: &mut Random) -> Quantization {
    let (round, lowest) = (random.one_in(2), T::LOWEST.cast_to::<i32>());
    Quantization::new(random.scale(-3..=-1, round), lowest + random.int(0..=255))
}

fn pool<T: Pooled>(check: &mut Checker) {
    let same = |size| Window::new(size).padding(Padding::Same);
    let only_padding = Window::new([2, 2]).padding(Padding::Explicit { before: [3, 0], after: [0, 2] });
    let standard = [
        ([1, 7, 7, 160], Window::new([7, 7]), Dense),
        ([2, 35, 31, 3], Window::new([35, 31]), Dense),
        ([2, 9, 12, 16], same([3, 3]).stride([2, 2]), Dense),
        ([1, 9, 12, 24], same([2, 3]), Shifted(1)),
        ([1, 6, 5, 8], same([5, 5]), Pitched),
        ([1, 64, 64, 8], same([2, 1]), Dense),
        ([1, 6, 7, 8], same([3, 2]).dilation([2, 2]), Planar),
        ([2, 4, 5, 3], only_padding, Scattered),
    ];
    for (dims, window, form) in check.sizes(&standard, &[([2, 112, 112, 64], same([3, 3]), Dense)]) {
        for (name, pool) in [("average", Pool::average(window)), ("max", Pool::max(window))] {
            check.case(
                format_args!("{name} pool {} {dims:?} {window:?} {form:?}", T::DTYPE),
                &|gpu, random| {
                    // Sums of quarters are exact in any order.
                    let x = Sample::<T, 4>::new(random, &dims, form, Values::Quarters(4000)).spoiled(random);
                    let clamps = !matches!(T::DTYPE, DType::F16 | DType::F32) && random.one_in(3);
                    let pool = if clamps {
                        pool.activation(Activation::Relu6, Quantization::new(0.05, -9))
                    } else {
                        pool
                    };
                    let output = Sample::<T, 4>::any(random, &pool.output_dims(dims)?, form);
                    agree!(gpu, Equal, [x] => output, |on, y| on.pool(&pool, x, y))
                },
            );
        }
    }
}

fn sum<T: Summed>(check: &mut Checker) {
    let standard: [([usize; 4], &[isize], _); 7] = [
        ([1, 7, 7, 1280], &[1, 2], Dense),
        ([2, 5, 9, 24], &[1, 2], Shifted(1)),
        ([1, 40, 33, 3], &[1, 2], Dense),
        ([1, 100, 90, 3], &[1, 2], Dense),
        ([1, 1, 5, 2051], &[3], Dense),
        ([2, 6, 7, 8], &[1, 2], Planar),
        ([3, 4, 5, 6], &[0, 2], Scattered),
    ];
    for (dims, axes, form) in check.sizes(&standard, &[([8, 56, 56, 96], &[1, 2], Dense)]) {
        for name in ["sum", "mean"] {
            check.case(
                format_args!("quantised {name} {} {dims:?} {axes:?} {form:?}", T::DTYPE),
                &|gpu, random| {
                    let (mut kept, mut count) = (dims, 1);
                    axes.iter().for_each(|&axis| count *= std::mem::replace(&mut kept[axis as usize], 1));
                    // Scaled so that the results spread over the codes.
                    let (input, spread) =
                        (Quantization::new(1.0, random.int(-2..=2)), 3.0 * (count as f32).sqrt());
                    let sum = match name {
                        "sum" => Sum::new(axes, input, Quantization::new(spread, -7))?,
                        _ => Sum::mean(axes, input, Quantization::new(spread / count as f32, 5))?,
                    };
                    let [x, output] = [dims, kept].map(|dims| Sample::<T, 4>::any(random, &dims, form));
                    agree!(gpu, Bits, [x] => output, |on, y| on.quantized_sum(&sum, x, y))
                },
            );
        }
    }
}

/// The first row's total passes 32 bits if it is of int16, and every row's scaling does at the tiny scale.
fn overflowing_sum<T: Summed>(check: &mut Checker) {
    for scale in [1.1, 1e-9] {
        check.case(format_args!("overflowing mean {} to {scale}", T::DTYPE), &|gpu, random| {
            let mut x = Sample::<T, 2>::any(random, &[2, 70_000], Dense);
            x.cells[..70_000].fill(T::HIGHEST);
            let mean = Sum::mean(&[1], Quantization::new(1.0, -3), Quantization::new(scale, 5))?;
            agree!(gpu, Bits, [x] => Sample::<T, 2>::any(random, &[2, 1], Dense), |on, y| on.quantized_sum(&mean, x, y))
        });
    }
}

fn overflowing_matmul<T: Summed>(check: &mut Checker) {
    const DEPTH: usize = 40_000;
    for scale in [3e7, 1e-9] {
        check.case(format_args!("overflowing matmul {} to {scale}", T::DTYPE), &|gpu, random| {
            let [a, b] = [[1, DEPTH], [DEPTH, 2]]
                .map(|dims| Sample::<T, 2>::from_fn(random, &dims, Dense, &|_| T::HIGHEST));
            let side = Quantization::new(1.0, -128);
            let matmul = Matmul::new(side, side, Quantization::new(scale, 0))?;
            let output = Sample::<T, 2>::any(random, &[1, 2], Dense);
            agree!(gpu, Bits, [a, b] => output, |on, y| on.quantized_matmul(&matmul, a, b, y))
        });
    }
}

/// The exponentials of a row add up to over 4,096 times the greatest.
fn overflowing_softmax(check: &mut Checker) {
    check.case(format_args!("overflowing softmax"), &|gpu, random| {
        let (dims, codes) = ([1, 20_000], Quantization::new(0.004, 0));
        let (x, softmax, log) = (Sample::<i8, 2>::any(random, &dims, Dense), Softmax::new(codes, 1.0)?, Softmax::log(codes)?);
        agree!(gpu, Bits, [x] => Sample::<i16, 2>::any(random, &dims, Dense), |on, y| on.quantized_softmax(&softmax, x, y))?;
        agree!(gpu, Bits, [x] => Sample::<i8, 2>::any(random, &dims, Dense), |on, y| on.quantized_softmax(&log, x, y))
    });
}

fn softmax(check: &mut Checker) {
    let standard = [
        ([70, 10], Dense),
        ([3, 1001], Dense),
        ([2, 1025], Shifted(1)),
        ([2, 3000], Dense),
        ([9, 40], Scattered),
    ];
    for (dims, form) in check.sizes(&standard, &[([2000, 1001], Dense)]) {
        for scale in [0.02, 0.3] {
            check.case(format_args!("quantised softmax {dims:?} {form:?} at {scale}"), &|gpu, random| {
                // A few peaks, so that long rows do not round to zero throughout.
                let code =
                    |random: &mut Random| random.int(-128..=if dims[1] < 100 { 127 } else { 100 }) as i8;
                let mut x = Sample::<i8, 2>::from_fn(random, &dims, form, &code);
                x.cells.iter_mut().step_by(211).for_each(|peak| *peak = random.int(110..=127) as i8);
                let softmax = Softmax::new(Quantization::new(scale, 3), 1.0)?;
                let output = Sample::<i8, 2>::any(random, &dims, form);
                agree!(gpu, Bits, [x] => output, |on, y| on.quantized_softmax(&softmax, x, y))
            });
        }
    }
}

fn long_rows(check: &mut Checker) {
    let standard = [([70, 10], Dense), ([2, 1024], Dense), ([2, 1025], Shifted(1)), ([9, 40], Scattered)];
    let (narrow, wide) = (Quantization::new(0.03, 3), Quantization::new(0.0004, 0));
    for (dims, form) in check.sizes(&standard, &[([500, 4001], Dense)]) {
        macro_rules! rows {
            ($name:literal, $from:ty => $to:ty, $method:ident, $op:expr) => {
                check.case(format_args!("{} {dims:?} {form:?}", $name), &|gpu, random| {
                    let (op, x) = ($op, Sample::<$from, 2>::any(random, &dims, form));
                    agree!(gpu, Bits, [x] => Sample::<$to, 2>::any(random, &dims, form), |on, y| on.$method(&op, x, y))
                });
            };
        }
        rows!("softmax to int16", i8 => i16, quantized_softmax, Softmax::new(narrow, 1.0)?);
        rows!("softmax of int16", i16 => i16, quantized_softmax, Softmax::int16(wide, 1.0)?);
        rows!("log softmax", i8 => i8, quantized_softmax, Softmax::log(narrow)?);
        rows!("L2 normalize int8", i8 => i8, quantized_l2_normalize, L2Normalize::new(narrow));
        rows!("L2 normalize uint8", u8 => u8, quantized_l2_normalize, L2Normalize::new(narrow));
    }
}

fn matmul<T: Summed>(check: &mut Checker) {
    let standard = [([2, 9, 64, 12], Dense), ([1, 2, 2051, 3], Shifted(1)), ([3, 5, 33, 7], Planar)];
    for (sides @ [batch, rows, depth, columns], form) in check.sizes(&standard, &[([8, 128, 64, 128], Dense)])
    {
        check.case(format_args!("quantised matmul {} {sides:?} {form:?}", T::DTYPE), &|gpu, random| {
            let a = Sample::<T, 3>::any(random, &[batch, rows, depth], form);
            let b = Sample::<T, 2>::any(random, &[depth, columns], form);
            let spread = T::HIGHEST.cast_to::<f32>() * (depth as f32).sqrt();
            let [lhs, rhs, output] =
                [1.0, 1.0, spread].map(|scale| Quantization::new(scale, random.int(-5..=5)));
            let (matmul, output) =
                (Matmul::new(lhs, rhs, output)?, Sample::<T, 3>::any(random, &[batch, rows, columns], form));
            agree!(gpu, Bits, [a, b] => output, |on, y| on.quantized_matmul(&matmul, a, b, y))
        });
    }
}

fn resize<T: Pooled>(check: &mut Checker) {
    let standard = [
        ([1, 24, 32, 3], [9, 9], Dense),
        ([2, 3, 4, 16], [6, 7], Pitched),
        ([2, 3, 2, 1], [2, 1500], Scattered),
    ];
    for (dims, [height, width], form) in check.sizes(&standard, &[([1, 480, 640, 3], [224, 224], Dense)]) {
        for alignment in [Alignment::HalfPixel, Alignment::Corners, Alignment::Origin] {
            check.case(
                format_args!("resize {} {dims:?} {alignment:?} {form:?}", T::DTYPE),
                &|gpu, random| {
                    let x = Sample::<T, 4>::new(random, &dims, form, Values::Quarters(4000));
                    let output = Sample::<T, 4>::any(random, &[dims[0], height, width, dims[3]], form);
                    agree!(gpu, Bits, [x] => output, |on, y| on.resize(&Resize::bilinear(alignment), x, y))
                },
            );
        }
    }
}
