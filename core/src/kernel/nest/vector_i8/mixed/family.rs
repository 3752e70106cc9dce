//! Which layers the mixed-precision vector kernels take, and how they are packed: [`Settings`], and then the int8
//! kernels' format, with other tables.
//!
//! | Rounding | The words of a filter's lane |
//! |---|---|
//! | Twice | As for int8 |
//! | Once | What is added to the scaled products, in 64 bits; the mantissa; the shift |
//! | `f64` | What is added to the products, and the factor, each an `f64` |

use core::marker::PhantomData;

use bytemuck::must_cast as cast;

use crate::DType::{I4, I8, I16};
use crate::call::Overlap;
use crate::kernel::nest::row::Problem;
use crate::kernel::nest::spec::{Nest, Scales, Spec};
use crate::kernel::nest::vector_i8::blocks::InputTile;
use crate::kernel::nest::vector_i8::format::{Format, HEADER_WORDS, Packing, column};
use crate::op::{BoundConv, CheckedWeights, ConvGeometry, Needs};
use crate::quant::{Rounding, max_steps};

/// So many products of int16 and int8 always add up within 32 bits.
const SHALLOW: usize = 511;
/// With a larger bias, an `f64` might not hold an accumulator exactly.
const MAX_F64_BIAS: u64 = 1 << 52;

/// The family, with weights in the order that `S` reads.
pub(crate) struct VectorMixed<S>(PhantomData<S>);

/// What holds for the whole layer, beyond the int8 kernels' header.
pub(super) struct Settings {
    /// The output's zero point, then its lowest and its highest value.
    pub(super) range: [i32; 3],
    pub(super) rounding: Rounding,
    pub(super) has_two_planes: bool,
}

impl Settings {
    fn words(&self) -> [i32; HEADER_WORDS] {
        let [zero_point, min, max] = self.range;
        let fields = [zero_point, min, max, self.rounding as i32, self.has_two_planes.into()];
        core::array::from_fn(|index| fields.get(index).copied().unwrap_or(0))
    }

    #[cfg(int8_vectors)]
    pub(super) fn read(&[zero_point, min, max, rounding, planes, ..]: &[i32; HEADER_WORDS]) -> Self {
        Self {
            range: [zero_point, min, max],
            rounding: Rounding::from_code(rounding),
            has_two_planes: planes != 0,
        }
    }
}

impl<S: Packing> VectorMixed<S> {
    /// A tile of int16 has room for two planes, if it may need them.
    #[inline]
    pub(super) const fn format(spec: &Spec, conv: &ConvGeometry) -> Format {
        let mut format = Format::new::<S>(spec.nest, conv);
        if format.value_bytes == 1 || conv.depth() > SHALLOW {
            format.value_bytes *= spec.input.size();
        }
        if matches!(spec.weights, I4) { format.in_nibbles::<S>() } else { format }
    }

    pub(crate) fn accepts(spec: &Spec, problem: &Problem<'_, '_>) -> Option<Scales> {
        let (conv, weights, [input, _, output]) = (problem.conv.op(), problem.weights, problem.dtypes());
        let nest = if spec.weights == I4 && is_int4_row(problem) { Nest::Gemv } else { Nest::of(conv) };
        let largest_product = u64::from(u8::MAX) * max_steps(I8, weights.zero_point().into());
        let planes_fit = largest_product * conv.depth() as u64 <= i32::MAX as u64;
        let is_exact = match weights.rounding() {
            // The whole accumulator has 32 bits, so its parts may wrap. `VectorI8` has the layers that write int8.
            Rounding::Twice if nest != Nest::Gemv => output == I16,
            Rounding::Twice | Rounding::Once => planes_fit,
            Rounding::F64 => {
                planes_fit
                    && (0..conv.filters()).all(|it| weights.wide_bias(it).unsigned_abs() <= MAX_F64_BIAS)
            }
        };
        let suits = (spec.nest, spec.input, spec.output) == (nest, input, output)
            && is_exact
            && (input == I8 || weights.zero_point() == 0)
            && problem.writes_all_adjacent()
            && !problem.can_overflow
            && InputTile::new(&Self::format(spec, conv), conv).is_bounded();
        suits.then_some(Scales::PerChannel)
    }

    pub(crate) const fn attach(spec: &Spec, conv: BoundConv) -> BoundConv {
        let format = Self::format(spec, conv.op());
        let packed = format.words().saturating_add(HEADER_WORDS);
        let scratch = InputTile::new(&format, conv.op()).scratch_words(&format, &conv);
        conv.for_kernel(Needs::new(packed.saturating_mul(4), scratch.saturating_mul(4)), [Overlap::Never])
    }

    pub(crate) fn pack(
        spec: &Spec,
        conv: &BoundConv,
        weights: &CheckedWeights<'_>,
        words: &mut [i32],
    ) -> Option<()> {
        let (format, (settings, words)) = (Self::format(spec, conv.op()), words.split_first_chunk_mut()?);
        let rounding = weights.rounding();
        let has_two_planes = spec.input == I16
            && (Format::new::<S>(spec.nest, conv.op()).value_bytes == 1
                || rounding != Rounding::Twice && !products_fit(conv.op(), weights));
        *settings = Settings { range: weights.output_limits(), rounding, has_two_planes }.words();

        // What the tile holds for a real zero, with its planes joined.
        let offset = i64::from(format.value_offset);
        let zero =
            if has_two_planes { 257 * offset - 128 } else { offset + i64::from(weights.input_zero_point()) };
        format.pack(weights, words, &|filter, total| {
            let start = weights.wide_bias(filter).wrapping_sub(i64::from(total) * zero);
            Some(match rounding {
                Rounding::Twice => column(start as i32, weights.multiplier(filter)?),
                Rounding::Once => {
                    let (mantissa, bits, half) = weights.multiplier(filter)?.wide_parts();
                    cast([
                        cast(start.wrapping_mul(mantissa.into()).wrapping_add(half)),
                        [mantissa, bits as i32],
                    ])
                }
                Rounding::F64 => cast([cast(start as f64), weights.factor_words(filter)?]),
            })
        })
    }
}

/// Whether the layer is one row by so many int4 weights that reading them is most of its time.
fn is_int4_row(problem: &Problem<'_, '_>) -> bool {
    const LEAST_WEIGHTS: usize = 4096;
    let (conv, weights) = (problem.conv.op(), problem.weights);
    (weights.stored(), weights.zero_point()) == (I4, 0)
        && problem.is_one_row()
        && conv.filters() * conv.depth() >= LEAST_WEIGHTS
}

/// Whether every filter's products with int16 add up within 32 bits.
fn products_fit(conv: &ConvGeometry, weights: &CheckedWeights<'_>) -> bool {
    let fits = |filter| {
        let bias = weights.wide_bias(filter);
        weights.accumulator_range(filter).iter().all(|sum| i32::try_from(sum.wrapping_sub(bias)).is_ok())
    };
    conv.depth() <= SHALLOW || (0..conv.filters()).all(fits)
}
