//! Attention. The GPU sums in another order, and its results are means of values within 1 of zero.

use tensorlet::op::{Attended, Attention};
use tensorlet::{Backend, DType, f16};

use crate::agreement::Agreement::{self, Absolute};
use crate::checker::Checker;
use crate::form::Form::{self, Dense, Pitched, Scattered, Transposed};
use crate::sample::{Sample, Values};

/// The heads, queries, keys, depth and width, and the form.
type Shape = ([usize; 5], Form);

const STANDARD: [Shape; 17] = [
    ([2, 5, 7, 4, 3], Scattered),
    ([1, 1, 1, 1, 1], Dense),
    ([1, 35, 32, 5, 32], Transposed),
    ([2, 6, 33, 33, 2], Dense),
    ([1, 7, 67, 9, 70], Pitched),
    ([0, 1, 8, 8, 8], Dense),
    ([2, 0, 8, 8, 8], Dense),
    ([2, 1, 8, 8, 0], Dense),
    // Few queries, with keys for one turn, for several, and for several blocks.
    ([3, 1, 70, 8, 40], Pitched),
    ([1, 3, 140, 128, 64], Dense),
    ([2, 1, 400, 64, 64], Dense),
    // Each size on tensor cores, with whole tiles of keys and parts of them.
    ([2, 37, 130, 32, 32], Dense),
    ([1, 16, 65, 64, 40], Dense),
    ([1, 9, 64, 8, 80], Pitched),
    ([1, 17, 20, 128, 128], Dense),
    // Too deep for tensor cores, and enough heads for their larger blocks.
    ([1, 5, 9, 136, 8], Dense),
    ([32, 33, 5, 8, 8], Dense),
];

const LARGE: [Shape; 3] =
    [([12, 197, 197, 64, 64], Dense), ([4, 700, 700, 128, 128], Dense), ([8, 1, 4000, 64, 64], Dense)];

pub(super) fn check(check: &mut Checker) {
    for_types!(shapes::<_>(check), [f16, f32]);
    for_types!(grouped_views::<_>(check), [f16, f32]);
}

/// Tensor cores take weights as `f16`, each within 2^-11 of its size, and values lie within 1 of their mean on average.
fn agreement(dtype: DType) -> Agreement {
    Absolute(if dtype == DType::F16 { 32.0 + 4096.0 } else { 32.0 })
}

fn shapes<T: Attended>(check: &mut Checker) {
    for shape @ ([heads, queries, keys, depth, width], form) in check.sizes(&STANDARD, &LARGE) {
        for (past, has_mask) in [(None, false), (None, true), (Some(0), false), (Some(30), true)] {
            check.case(
                format_args!("attention {} {shape:?} after {past:?}, masked: {has_mask}", T::DTYPE),
                &|gpu, random| {
                    let key_heads = if has_mask { heads } else { 1 };
                    let dims = [[heads, queries, depth], [key_heads, keys, depth], [key_heads, keys, width]];
                    let [query, key, value] =
                        dims.map(|dims| Sample::<T, 3>::new(random, &dims, form, Values::Between(-1.0, 1.0)));
                    let mask = Sample::<f32, 3>::from_fn(random, &[queries, keys], form, &|random| {
                        random.pick(&[0.0, 1.5, f32::NEG_INFINITY, f32::NEG_INFINITY])
                    });
                    let op = past.into_iter().fold(Attention::new(0.75), Attention::causal);
                    let output = Sample::<T, 3>::any(random, &[heads, queries, width], form);
                    agree!(gpu, agreement(T::DTYPE), [query, key, value, mask] => output, |on, y| {
                        on.attention(&op, query, key, value, has_mask.then(|| mask.view()), y)
                    })
                },
            );
        }
    }
}

/// As a transformer has them: each token's queries, key and value lie side by side in one product's output, two heads
/// share that key and value, and a mask hides some keys from every query. In the second batch it hides them all.
fn grouped_views<T: Attended>(check: &mut Checker) {
    const SIZE: usize = 16;
    for (tokens, hidden) in [(2, f32::MIN), (66, f32::MIN), (2, f32::NEG_INFINITY), (66, f32::NEG_INFINITY)] {
        check.case(format_args!("attention {} of {tokens} tokens, hidden by {hidden}", T::DTYPE), &|gpu, random| {
            let mut product = Sample::<T, 4>::new(random, &[2, tokens, 4, SIZE], Dense, Values::Between(-1.0, 1.0));
            let mut output = Sample::<T, 4>::any(random, &[2, tokens, 2, SIZE], Dense);
            (product.layout, output.layout) = (product.layout.permute([0, 2, 1, 3])?, output.layout.permute([0, 2, 1, 3])?);
            let mut mask = Sample::<f32, 4>::from_fn(random, &[2, 1, 1, tokens], Dense, &|random| random.pick(&[0.0, hidden]));
            mask.cells[tokens..].fill(hidden);
            agree!(gpu, agreement(T::DTYPE), [product, mask] => output, |on, y| {
                let (query, key, value) = (product.slice(1, ..2)?, product.slice(1, 2..3)?, product.slice(1, 3..)?);
                on.attention(&Attention::new(0.25), &query, &key, &value, Some(mask.view()), y)
            })
        });
    }
}
