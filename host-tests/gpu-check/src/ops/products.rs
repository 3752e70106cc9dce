//! Matmul and contraction. Most float products are of values whose sums are exact in any order.

use tensorlet::op::Matmul;
use tensorlet::{Backend, DType, Element, Error, Number, Quantization, Reference, f16};
use tensorlet_suite::Random;

use crate::agreement::Agreement::{Absolute, Bits, Equal};
use crate::checker::Checker;
use crate::form::Form::{self, Dense, Pitched, PitchedColumns, Scattered, Shifted, Transposed};
use crate::sample::{Sample, Values};

/// Rows, depth and columns: below, at and above tiles of 64 and 128, with depths that are and are not
/// multiples of 16, and then deep and narrow ones.
const TILED: [[usize; 3]; 9] = [
    [64, 64, 64],
    [63, 17, 65],
    [65, 48, 63],
    [128, 32, 128],
    [127, 33, 129],
    [144, 80, 144],
    [16, 528, 32],
    [1, 160, 130],
    [130, 100, 1],
];

const LARGE: [[usize; 3]; 2] = [[1040, 48, 1168], [257, 1000, 130]];

const DISTINCT_ROWS: usize = 8;

const EITHER_TRANSPOSED: [[Form; 3]; 4] = [
    [Dense, Dense, Dense],
    [Dense, Transposed, Dense],
    [Transposed, Dense, Dense],
    [Transposed, Transposed, Dense],
];

const AWKWARD: [[Form; 3]; 6] = [
    [Pitched, Pitched, Pitched],
    [Pitched, PitchedColumns, Shifted(1)],
    [PitchedColumns, Pitched, Transposed],
    [Shifted(1), Transposed, Dense],
    [Dense, Shifted(2), Scattered],
    [Scattered, Scattered, Scattered],
];

pub(super) fn check(check: &mut Checker) {
    for_types!(tiled::<_>(check), [i8, f16, f32]);
    for_types!(any_type::<_>(check), numbers);
    for_types!(rounded::<_>(check), [f16, f32]);
    quantized(check);
}

/// The large case has tiles of 128 for 160 multiprocessors.
pub(super) fn wide(check: &mut Checker) {
    fn of<T: Number>(check: &mut Checker) {
        let depth = |bytes: usize| bytes / size_of::<T>();
        for b in [Transposed, Dense] {
            let (standard, large) = ((4, [129, depth(256), 144]), (10, [400, depth(528), 416]));
            for (batch, size) in check.sizes(&[standard], &[large]) {
                matmul::<T, T::Wide>(check, [batch; 2], size, [Dense, b, Dense]);
            }
        }
        matmul::<T, T>(check, [3; 2], [65, depth(528), 66], [Pitched, PitchedColumns, Shifted(1)]);
        matmul::<T, T>(check, [3; 2], [66, depth(400), 80], [Pitched; 3]);
        for splits in [1, 3] {
            check.on_each_row_major_tile(splits, |check| {
                matmul::<T, T::Wide>(check, [1; 2], [130, depth(656), 272], [Dense; 3]);
            });
        }
    }
    for_types!(of::<_>(check), [i8, f16, f32]);
}

/// One side has more bits than a narrower format would keep, and the other few enough for exact sums.
fn operands<T: Element, const R: usize>(
    random: &mut Random,
    dims: [&[usize]; 2],
    forms: [Form; 3],
) -> [Sample<T, R>; 2] {
    let mut most = [if T::DTYPE == DType::F16 { 2047 } else { 8191 }, 2];
    most.rotate_left(random.size(0..=1));
    [0, 1].map(|side| {
        let sample = Sample::new(random, dims[side], forms[side], Values::Quarters(most[side]));
        if random.one_in(4) { sample.spoiled(random) } else { sample }
    })
}

/// The left side repeats a few rows at random, so the reference need only multiply those.
fn matmul<T: Number, Y: Number>(
    check: &mut Checker,
    batches: [usize; 2],
    [m, k, n]: [usize; 3],
    forms: [Form; 3],
) {
    let (from, to) = (T::DTYPE, Y::DTYPE);
    check.case(
        format_args!("matmul {from} to {to} {m}x{k}x{n} in batches {batches:?} {forms:?}"),
        &|gpu, random| {
            let batch = batches[0].max(batches[1]);
            let [rows, b] =
                operands::<T, 3>(random, [&[batches[0], DISTINCT_ROWS, k], &[batches[1], k, n]], forms);
            let mut products = Sample::<Y, 3>::any(random, &[batch, DISTINCT_ROWS, n], Dense);
            Reference.matmul(&rows.view()?, &b.view()?, &mut products.view_mut()?)?;

            let picks =
                Sample::from_fn(random, &[m], Dense, &|random| random.int(0..=DISTINCT_ROWS as i32 - 1));
            let a = repeat_rows(&rows, &picks, Sample::any(random, &[batches[0], m, k], forms[0]))?;
            let output = Sample::any(random, &[batch, m, n], forms[2]);
            let wanted = repeat_rows(&products, &picks, output.clone())?;
            let (outcome, got) = run_on!(gpu, [a, b] => output, |on, y| on.matmul(a, b, y));
            outcome?;
            Equal.check(&output.layout, &got, &wanted.cells)
        },
    );
}

fn repeat_rows<T: Element>(
    rows: &Sample<T, 3>,
    picks: &Sample<i32, 1>,
    mut into: Sample<T, 3>,
) -> Result<Sample<T, 3>, Error> {
    Reference.gather(1, &rows.view()?, &picks.view()?, &mut into.view_mut()?)?;
    Ok(into)
}

fn tiled<T: Number>(check: &mut Checker) {
    for forms in EITHER_TRANSPOSED {
        for size in check.sizes(&TILED, &LARGE) {
            matmul::<T, T::Wide>(check, [1, 1], size, forms);
        }
        matmul::<T, T>(check, [1, 1], [72, 32, 80], forms);
    }
    for forms in AWKWARD {
        matmul::<T, T::Wide>(check, [1, 1], [66, 40, 70], forms);
        matmul::<T, T>(check, [1, 1], [65, 32, 48], forms);
    }
    for batches in [[3, 3], [1, 2], [2, 1]] {
        matmul::<T, T::Wide>(check, batches, [40, 32, 48], [Dense; 3]);
        matmul::<T, T::Wide>(check, batches, [33, 37, 35], [Dense, Transposed, Dense]);
    }
    for form in [Dense, Scattered] {
        contract::<T>(check, [[-2, -2], [-1, -1]], [&[66, 3, 16], &[65, 3, 16], &[66, 65]], form);
        contract::<T>(check, [[0, 1], [2, 0]], [&[5, 64, 7], &[7, 5, 70], &[64, 70]], form);
        contract::<T>(check, [[-1, 0]], [&[5, 13, 32], &[32, 4, 17], &[5, 13, 4, 17]], form);
        contract::<T>(check, [[1, 1]], [&[5, 19, 13], &[4, 19, 16], &[5, 13, 4, 16]], form);
    }
}

fn any_type<T: Number>(check: &mut Checker) {
    fn to<T: Number, Y: Number>(check: &mut Checker) {
        matmul::<T, Y>(check, [2, 1], [3, 5, 4], [Scattered; 3]);
        matmul::<T, Y>(check, [1, 1], [34, 32, 40], [Dense, Transposed, Dense]);
    }
    for_types!(to::<T, _>(check), [i8, u8, i16, i32, i64, f16, f32]);
    for size in [[1, 1000, 1], [70, 0, 70], [0, 16, 70]] {
        matmul::<T, T::Wide>(check, [1, 1], size, [Dense; 3]);
    }
    contract::<T>(check, [[2, 0], [0, 1]], [&[3, 4, 5], &[5, 3, 2], &[4, 2]], Scattered);
    contract::<T>(check, [], [&[2, 3, 2], &[2, 2, 3], &[2, 3, 2, 2, 2, 3]], Scattered);
}

fn contract<T: Number>(
    check: &mut Checker,
    pairs: impl AsRef<[[isize; 2]]>,
    dims: [&[usize]; 3],
    form: Form,
) {
    let pairs = pairs.as_ref();
    check.case(format_args!("contract {} {pairs:?} of {dims:?} {form:?}", T::DTYPE), &|gpu, random| {
        let [a, b] = operands::<T, 3>(random, [dims[0], dims[1]], [form; 3]);
        let output = Sample::<T::Wide>::any(random, dims[2], form);
        agree!(gpu, Equal, [a, b] => output, |on, y| on.contract(pairs, a, b, y))
    });
}

/// Each of `k` steps errs by half an epsilon of a sum of at most `k` on the host, and by a whole one on
/// tensor cores, which truncate.
fn rounded<T: Number>(check: &mut Checker) {
    let [m, k, n] = [70, 32, 66];
    for form in [Dense, Transposed] {
        check.case(format_args!("matmul of rounded {} {form:?}", T::DTYPE), &|gpu, random| {
            let [a, b] = [([m, k], Dense), ([k, n], form)]
                .map(|(dims, form)| Sample::<T, 3>::new(random, &dims, form, Values::Between(-1.0, 1.0)));
            let output = Sample::<f32, 3>::any(random, &[m, n], Dense);
            agree!(gpu, Absolute(1.5 * (k * k) as f64), [a, b] => output, |on, y| on.matmul(a, b, y))
        });
    }
}

/// Either side's zero point may be zero, which decides what kernels can take it.
fn quantized(check: &mut Checker) {
    let zero_points = [[0, 0], [0, -17], [9, 0], [-20, 13]];
    for forms in [EITHER_TRANSPOSED[0], EITHER_TRANSPOSED[1], AWKWARD[5]] {
        for (zero_points, k) in zero_points.into_iter().zip([48, 272, 33, 528]) {
            check.case(
                format_args!("quantised matmul over {k} {zero_points:?} {forms:?}"),
                &|gpu, random| {
                    let [lhs, rhs] = zero_points.map(|zero_point| Quantization::new(1.0, zero_point));
                    let matmul =
                        Matmul::new(lhs, rhs, Quantization::new(20.0 * k as f32, random.int(-40..=40)))?;
                    let a = Sample::<i8, 3>::any(random, &[2, 21, k], forms[0]);
                    let b = Sample::<i8, 3>::any(random, &[if k < 100 { 1 } else { 2 }, k, 48], forms[1]);
                    let output = Sample::<i8, 3>::any(random, &[2, 21, 48], forms[2]);
                    agree!(gpu, Bits, [a, b] => output, |on, y| on.quantized_matmul(&matmul, a, b, y))
                },
            );
        }
    }
}
