//! Softmax, layer norm and RMS norm of floats.
//!
//! All sum a line in another order than the reference. The roundings of `n` additions wander to about
//! an eighth of `sqrt(n)` epsilons, so `sqrt(n)` is allowed. Their worst case of `n` would hide a lost
//! element.

use tensorlet::{Backend, Cast, Float, f16};

use crate::agreement::Agreement::{Absolute, Relative};
use crate::checker::Checker;
use crate::form::Form::{self, Dense, Pitched, Scattered, Shifted};
use crate::sample::{Sample, Values};

/// The dims, the axis and the form.
type Lines = ([usize; 3], usize, Form);

const STANDARD: [Lines; 11] = [
    ([4, 5, 6], 1, Scattered),
    ([1, 70, 10], 2, Dense),
    ([1, 9, 1], 2, Dense),
    ([1, 11, 33], 2, Pitched),
    ([1, 5, 1000], 2, Dense),
    ([1, 5, 1024], 2, Dense),
    ([1, 5, 1025], 2, Shifted(1)),
    ([1, 4, 4200], 2, Dense),
    ([130, 2, 20], 0, Dense),
    ([2, 3, 24], 2, Pitched),
    ([1, 2100, 5], 1, Dense),
];

const LARGE: [Lines; 2] = [([1, 3000, 512], 2, Dense), ([1, 5, 20_001], 2, Dense)];

/// Inputs lie within this of a centre.
const SPREAD: f32 = 4.0;
/// Epsilons for all but the sum: two exponentials or a square root, and a few roundings.
const FIXED_ERROR: f64 = 16.0;

pub(super) fn check(check: &mut Checker) {
    for_types!(softmax::<_>(check), [f16, f32]);
    for_types!(layer_norm::<_>(check), [f16, f32]);
    for_types!(rms_norm::<_>(check), [f16, f32]);
}

fn epsilons(len: usize) -> f64 {
    (len as f64).sqrt() + FIXED_ERROR
}

fn around(centre: f32) -> Values {
    Values::Between(centre - SPREAD, centre + SPREAD)
}

fn softmax<T: Float>(check: &mut Checker) {
    for lines @ (dims, axis, form) in check.sizes(&STANDARD, &LARGE) {
        // Far from zero, the exponentials overflow or vanish unless the peak is taken off.
        for centre in [0.0, 200.0, -200.0] {
            check.case(format_args!("softmax {} {lines:?} around {centre}", T::DTYPE), &|gpu, random| {
                let mut x = Sample::<T, 3>::new(random, &dims, form, around(centre));
                if centre > 0.0 {
                    x = x.spoiled(random);
                } else if centre < 0.0 {
                    let masked = x.cells.iter_mut().filter(|_| random.one_in(2));
                    masked.for_each(|cell| *cell = f32::NEG_INFINITY.cast_to());
                }
                let output = Sample::<T, 3>::any(random, &dims, form);
                let agreement = Relative(epsilons(dims[axis]));
                agree!(gpu, agreement, [x] => output, |on, y| on.softmax(axis as isize, x, y))?;
                agree!(gpu, agreement, [x] => output, |on, y| on.log_softmax(axis as isize, x, y))
            });
        }
    }
}

fn layer_norm<T: Float>(check: &mut Checker) {
    for lines @ (dims, axis, form) in check.sizes(&STANDARD, &LARGE) {
        // Far from zero, a variance taken from the mean square cancels.
        for centre in [0.0, 500.0] {
            check.case(format_args!("layer_norm {} {lines:?} around {centre}", T::DTYPE), &|gpu, random| {
                let x = Sample::<T, 3>::new(random, &dims, form, around(centre));
                let x = if centre > 0.0 { x.spoiled(random) } else { x };
                let mut along = [1; 3];
                along[axis] = dims[axis];
                let [scale, bias] = [along, if centre > 0.0 { dims } else { along }]
                    .map(|dims| Sample::<T, 3>::new(random, &dims, form, Values::Between(-1.0, 1.0)));
                // The variance plus epsilon is at least 1, so the mean's error is not magnified.
                let epsilon = if dims[axis] < 32 { 1.0 } else { 1e-5 };
                let agreement = Absolute(epsilons(dims[axis]) * f64::from(centre + SPREAD));
                agree!(gpu, agreement, [x, scale, bias] => Sample::<T, 3>::any(random, &dims, form), |on, y| {
                    on.layer_norm(axis as isize, epsilon, x, scale, bias, y)
                })
            });
        }
    }
}

fn rms_norm<T: Float>(check: &mut Checker) {
    for lines @ (dims, axis, form) in check.sizes(&STANDARD, &LARGE) {
        check.case(format_args!("rms_norm {} {lines:?}", T::DTYPE), &|gpu, random| {
            let x = Sample::<T, 3>::new(random, &dims, form, around(1.0));
            let scale = Sample::<T, 1>::new(random, &[dims[axis]], form, Values::Between(-1.0, 1.0));
            agree!(gpu, Relative(epsilons(dims[axis])), [x, scale] => Sample::<T, 3>::any(random, &dims, form), |on, y| {
                on.rms_norm(axis as isize, 0.25, x, scale, y)
            })
        });
    }
}
