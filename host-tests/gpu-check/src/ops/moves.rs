//! Ops that only move elements, of each width.

use tensorlet::{Backend, Element, F8E4M3, bf16, f16};

use super::scene::Scene;
use crate::agreement::Agreement::Bits;
use crate::checker::Checker;
use crate::form::Form::{self, Dense, Pitched, PitchedColumns, Planar, Scattered, Shifted, Transposed};
use crate::sample::{Sample, Values};

/// Around tiles of 32 and 64, and images with few and many channels.
const PERMUTED: [(&[usize], Form); 11] = [
    (&[64, 64], Transposed),
    (&[128, 80], Transposed),
    (&[33, 31], Transposed),
    (&[65, 127], Transposed),
    (&[2, 700], Transposed),
    (&[70, 67], PitchedColumns),
    (&[3, 48, 32], Transposed),
    (&[2, 20, 24, 3], Planar),
    (&[2, 8, 10, 48], Planar),
    (&[7, 7, 37], Planar),
    (&[3, 34, 2, 35], Scattered),
];

const LARGE_PERMUTED: [(&[usize], Form); 3] =
    [(&[2048, 1024], Transposed), (&[1025, 2047], Transposed), (&[4, 56, 56, 144], Planar)];

pub(super) fn check(check: &mut Checker) {
    for_types!(elementwise::<_>(check), [bool, i8, u8, F8E4M3, i16, f16, bf16, i32, u32, f32, i64, f64]);
    for_types!(permuted::<_>(check), [u8, f16, f32, i64]);
    for_types!(joined::<_>(check), [u8, f16, f32, i64]);
    for_types!(upsampled::<_>(check), [u8, f16, f32]);
}

fn elementwise<T: Element>(check: &mut Checker) {
    for scene in Scene::all(check) {
        check.case(format_args!("fill {} {scene:?}", T::DTYPE), &|gpu, random| {
            let value = Values::Any.draw::<T>(random);
            agree!(gpu, Bits, [] => scene.output(random), |on, y| on.fill(value, y))
        });
        check.case(format_args!("copy {} {scene:?}", T::DTYPE), &|gpu, random| {
            [scene.first::<T>(random), scene.second(random)]
                .iter()
                .try_for_each(|x| agree!(gpu, Bits, [x] => scene.output(random), |on, y| on.copy(x, y)))
        });
        check.case(format_args!("select {} {scene:?}", T::DTYPE), &|gpu, random| {
            let (mask, a, b) = (scene.first(random), scene.first::<T>(random), scene.second(random));
            agree!(gpu, Bits, [mask, a, b] => scene.output(random), |on, y| on.select(mask, a, b, y))
        });
    }
}

fn permuted<T: Element>(check: &mut Checker) {
    for (dims, form) in check.sizes(&PERMUTED, &LARGE_PERMUTED) {
        for (from, to) in [(form, Dense), (Dense, form), (form, Shifted(1)), (Pitched, form)] {
            check.case(format_args!("copy {} {dims:?} from {from:?} to {to:?}", T::DTYPE), &|gpu, random| {
                let x = Sample::<T>::any(random, dims, from);
                agree!(gpu, Bits, [x] => Sample::<T>::any(random, dims, to), |on, y| on.copy(x, y))
            });
        }
    }
}

/// Each pixel is repeated down and across, into an image with gaps where a concatenation's other parts go.
fn upsampled<T: Element>(check: &mut Checker) {
    for [down, across, channels] in [[2, 2, 16], [3, 1, 32], [5, 4, 16], [2, 2, 8], [2, 3, 5]] {
        check.case(
            format_args!("upsample {} by {down} and {across}, of {channels}", T::DTYPE),
            &|gpu, random| {
                let x = Sample::<T>::any(random, &[3, 1, 7, 1, channels], Dense);
                let output = Sample::<T>::any(random, &[3, down, 7, across, channels], Pitched);
                agree!(gpu, Bits, [x] => output, |on, y| on.copy(x, y))
            },
        );
    }
}

fn joined<T: Element>(check: &mut Checker) {
    for form in [Dense, Scattered] {
        for [head, tail] in [[32, 16], [19, 30]] {
            check.case(
                format_args!("concatenate {} {head} and {tail} {form:?}", T::DTYPE),
                &|gpu, random| {
                    let [a, b, output] =
                        [head, tail, head + tail].map(|len| Sample::<T>::any(random, &[11, len], form));
                    agree!(gpu, Bits, [a, b] => output, |on, y| on.concatenate(-1, &[*a, *b], y))
                },
            );
        }
        check.case(format_args!("pad {} {form:?}", T::DTYPE), &|gpu, random| {
            let [x, output] = [[5, 6, 16], [8, 7, 16]].map(|dims| Sample::<T, 3>::any(random, &dims, form));
            let value = Values::Any.draw(random);
            agree!(gpu, Bits, [x] => output, |on, y| on.pad([[1, 2], [1, 0], [0, 0]], value, x, y))
        });
    }
}
