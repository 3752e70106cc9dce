//! Reduce and find. Float sums are of values that add exactly in any order, so they must be equal.

use tensorlet::op::{Extreme, Reduce};
use tensorlet::{Backend, DType, Element, Integer, Number, f16};
use tensorlet_suite::Random;

use crate::agreement::Agreement::{Absolute, Bits, Equal};
use crate::checker::Checker;
use crate::form::Form::{self, Dense, Pitched, Scattered, Shifted, Transposed};
use crate::sample::{Sample, Values};

/// An input's dims, the axes to fold, and its form.
#[derive(Clone, Copy, Debug)]
struct Folding(&'static [usize], &'static [isize], Form);

const SMALL: Folding = Folding(&[3, 5, 4, 7], &[-1, -3], Scattered);

const STANDARD: [Folding; 12] = [
    SMALL,
    Folding(&[20_011], &[-1], Dense),
    Folding(&[3, 2064], &[-1], Dense),
    Folding(&[3, 1025], &[-1], Shifted(1)),
    Folding(&[37, 70], &[-1], Pitched),
    Folding(&[300, 3], &[-1], Dense),
    Folding(&[1100, 5], &[-2], Dense),
    Folding(&[1100, 8], &[-2], Dense),
    Folding(&[2, 7, 7, 48], &[-2, -3], Dense),
    Folding(&[40, 33], &[-1, -2], Transposed),
    Folding(&[2, 3, 2, 3, 2, 5], &[0, 2, 5], Scattered),
    Folding(&[9, 1], &[-1], Dense),
];

const LARGE: [Folding; 3] = [
    Folding(&[1_500_007], &[-1], Dense),
    Folding(&[700, 2048], &[-1], Dense),
    Folding(&[2048, 700], &[-2], Dense),
];

impl Folding {
    fn output<Y: Element>(self, random: &mut Random) -> Sample<Y> {
        let mut dims = self.0.to_vec();
        self.1.iter().for_each(|axis| dims[axis.rem_euclid(self.0.len() as isize) as usize] = 1);
        Sample::any(random, &dims, if self.2 == Scattered { Scattered } else { Dense })
    }

    /// Floats are finite, and then some are not.
    fn inputs<T: Element>(self, random: &mut Random) -> Vec<Sample<T>> {
        let most = ((1 << 24) / self.0.iter().product::<usize>().max(1)).min(2000);
        let finite = Sample::new(random, self.0, self.2, Values::Quarters(most as i32));
        match T::DTYPE {
            DType::F16 | DType::F32 => vec![finite.clone(), finite.spoiled(random)],
            _ => vec![finite],
        }
    }
}

pub(super) fn check(check: &mut Checker) {
    for_types!(reductions::<_>(check), numbers);
    for_types!(searches::<_>(check), numbers);
    reductions::<i64>(check);
    for_types!(searches::<_>(check), [i64, bool]);
    for_types!(rounded_sums::<_>(check), [f16, f32]);
}

fn reductions<T: Number>(check: &mut Checker) {
    fn small<T: Number, Y: Number>(check: &mut Checker) {
        reduce::<T, Y>(check, &[SMALL]);
    }
    reduce::<T, T::Wide>(check, &check.sizes(&STANDARD, &LARGE));
    for_types!(small::<T, _>(check), [i8, u8, i16, i32, i64, f16, f32]);

    let nothing = Folding(&[5, 0], &[-1], Dense);
    for op in [Reduce::Sum, Reduce::Mean] {
        check.case(format_args!("{op:?} of no {}", T::DTYPE), &|gpu, random| {
            let x = Sample::<T>::any(random, nothing.0, Dense);
            agree!(gpu, Equal, [x] => nothing.output::<T>(random), |on, y| on.reduce(op, nothing.1, x, y))
        });
    }
}

fn reduce<T: Number, Y: Number>(check: &mut Checker, foldings: &[Folding]) {
    for op in [Reduce::Sum, Reduce::Mean, Reduce::Min, Reduce::Max] {
        for folding in foldings {
            check.case(format_args!("{op:?} {} to {} {folding:?}", T::DTYPE, Y::DTYPE), &|gpu, random| {
                folding.inputs::<T>(random).iter().try_for_each(|x| {
                    let output = folding.output::<Y>(random);
                    agree!(gpu, Equal, [x] => output, |on, y| on.reduce(op, folding.1, x, y))
                })
            });
        }
    }
}

/// In any order, each of `n` additions errs by half an epsilon of a sum of at most `n`, on each side.
fn rounded_sums<T: Number>(check: &mut Checker) {
    let (folding, n) = (Folding(&[50, 40], &[-1], Dense), 40.0);
    check.case(format_args!("Sum of rounded {}", T::DTYPE), &|gpu, random| {
        let x = Sample::<T>::new(random, folding.0, Dense, Values::Between(-1.0, 1.0));
        let output = folding.output::<f32>(random);
        agree!(gpu, Absolute(n * n), [x] => output, |on, y| on.reduce(Reduce::Sum, folding.1, x, y))
    });
}

fn searches<T: Element>(check: &mut Checker) {
    fn small<T: Element, I: Integer>(check: &mut Checker) {
        find::<T, I>(check, &[SMALL]);
    }
    find::<T, i32>(check, &check.sizes(&STANDARD, &LARGE));
    for_types!(small::<T, _>(check), [i8, u8, i16, i64]);
}

fn find<T: Element, I: Integer>(check: &mut Checker, foldings: &[Folding]) {
    for op in [Extreme::Min, Extreme::Max] {
        for folding in foldings {
            check.case(
                format_args!("find {op:?} {} to {} {folding:?}", T::DTYPE, I::DTYPE),
                &|gpu, random| {
                    // Of many NaNs or extremes, the first must win.
                    let mut inputs = folding.inputs::<T>(random);
                    inputs.push(Sample::any(random, folding.0, folding.2));
                    inputs.iter().try_for_each(|x| {
                        let output = folding.output::<I>(random);
                        agree!(gpu, Bits, [x] => output, |on, y| on.find(op, folding.1, x, y))
                    })
                },
            );
        }
    }
}
