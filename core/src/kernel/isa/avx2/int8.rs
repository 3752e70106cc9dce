//! Int8 on AVX2. The way to multiply a dense layer is in [`int8_products`](super::int8_products).
//!
//! The first register of accumulators holds channels 0 to 3 and 8 to 11, and the second the rest: the order
//! in which unpacking leaves them, and from which packing restores them.

use core::arch::x86_64::*;

use bytemuck::must_cast as cast;

use super::int8_products::{Accumulators, Multiply, WidePairs};
use crate::kernel::nest::vector_i8::LANES;
use crate::kernel::nest::vector_i8::vectors::{Table, Vectors};

/// Proof that the processor has AVX2, and whatever `M` needs.
#[derive(Clone, Copy)]
pub(crate) struct Avx2<M>(pub(crate) M);

/// What every processor with AVX2 can run.
pub(crate) type Baseline = Avx2<WidePairs>;

impl Baseline {
    /// # Safety
    /// This processor has AVX2.
    #[inline(always)]
    pub(crate) unsafe fn assumed() -> Self {
        // SAFETY: the caller's promise.
        Self(unsafe { WidePairs::assumed() })
    }
}

/// The multipliers of one register of accumulators. A product takes 64 bits, so even and odd lanes go apart.
#[derive(Clone, Copy)]
pub(crate) struct Factors {
    mantissas: [__m256i; 2],
    /// What is added to the products.
    roundings: [__m256i; 2],
    left: __m256i,
    right: __m256i,
    /// Half of what `right` divides by.
    half: __m256i,
}

/// Copies each odd lane over the even one before it.
const ODD_LANES: i32 = 0b11_11_01_01;
/// Takes the odd lanes from the second operand.
const INTERLEAVE: i32 = 0b1010_1010;

impl Factors {
    #[inline]
    #[target_feature(enable = "avx2")]
    fn new<const RELU: bool>(mantissas: __m256i, left: __m256i, right: __m256i) -> Self {
        let mantissas = [mantissas, _mm256_shuffle_epi32::<ODD_LANES>(mantissas)];
        let (one, first_rounding) = (_mm256_set1_epi32(1), _mm256_set1_epi64x(1 << 30));
        let half = _mm256_srli_epi32::<1>(_mm256_sllv_epi32(one, right));
        if !RELU {
            return Self { mantissas, roundings: [first_rounding; 2], left, right, half };
        }
        // For an accumulator that is not negative, both roundings are one addition before both shifts.
        let even = _mm256_srli_epi64::<1>(_mm256_slli_epi64::<32>(half));
        let odd = _mm256_slli_epi64::<31>(_mm256_srli_epi64::<32>(half));
        let roundings = [_mm256_add_epi64(even, first_rounding), _mm256_add_epi64(odd, first_rounding)];
        Self { mantissas, roundings, left, right: _mm256_sub_epi32(right, one), half }
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn apply<const RELU: bool>(&self, accs: __m256i) -> __m256i {
        let accs = if RELU { accs } else { _mm256_sllv_epi32(accs, self.left) };
        let odd = _mm256_shuffle_epi32::<ODD_LANES>(accs);
        let even = _mm256_add_epi64(_mm256_mul_epi32(accs, self.mantissas[0]), self.roundings[0]);
        let odd = _mm256_add_epi64(_mm256_mul_epi32(odd, self.mantissas[1]), self.roundings[1]);
        if RELU {
            let high = _mm256_blend_epi32::<INTERLEAVE>(_mm256_shuffle_epi32::<ODD_LANES>(even), odd);
            return _mm256_srav_epi32(high, self.right);
        }
        let product =
            _mm256_blend_epi32::<INTERLEAVE>(_mm256_srli_epi64::<31>(even), _mm256_add_epi64(odd, odd));
        let magnitude = _mm256_srlv_epi32(_mm256_add_epi32(_mm256_abs_epi32(product), self.half), self.right);
        _mm256_sign_epi32(magnitude, product)
    }
}

impl<M: Multiply> Vectors for Avx2<M> {
    type Accumulators = Accumulators;
    type Factors = [Factors; 2];
    /// The zero point in 16 bits, and the limits in 8.
    type OutputRange = (__m256i, [__m128i; 2]);
    type Value = M::Value;
    type Step = M::Step;
    type Weights = M::Weights;

    const NEEDS_FOUR_SUMS: bool = M::NEEDS_FOUR_SUMS;

    #[inline(always)]
    fn enable<R>(self, work: impl FnOnce() -> R) -> R {
        self.0.enable(work)
    }

    #[inline(always)]
    fn load(self, accs: &[i32; LANES]) -> Self::Accumulators {
        cast(*accs)
    }

    #[inline(always)]
    fn widen(self, values: [i8; LANES], zero_point: i8, factor: i32) -> Self::Accumulators {
        // SAFETY: `self` proves AVX2.
        unsafe {
            let steps =
                _mm256_sub_epi16(_mm256_cvtepi8_epi16(cast(values)), _mm256_set1_epi16(zero_point.into()));
            let (signs, factor) = (_mm256_srai_epi16::<15>(steps), _mm256_set1_epi32(factor));
            [
                _mm256_mullo_epi32(_mm256_unpacklo_epi16(steps, signs), factor),
                _mm256_mullo_epi32(_mm256_unpackhi_epi16(steps, signs), factor),
            ]
        }
    }

    #[inline(always)]
    fn add(self, a: Self::Accumulators, b: Self::Accumulators) -> Self::Accumulators {
        // SAFETY: `self` proves AVX2.
        unsafe { [_mm256_add_epi32(a[0], b[0]), _mm256_add_epi32(a[1], b[1])] }
    }

    #[inline(always)]
    fn subtract(self, a: Self::Accumulators, b: Self::Accumulators) -> Self::Accumulators {
        // SAFETY: `self` proves AVX2.
        unsafe { [_mm256_sub_epi32(a[0], b[0]), _mm256_sub_epi32(a[1], b[1])] }
    }

    #[inline(always)]
    fn multiply(self, a: Self::Accumulators, b: Self::Accumulators) -> Self::Accumulators {
        // SAFETY: `self` proves AVX2.
        unsafe { [_mm256_mullo_epi32(a[0], b[0]), _mm256_mullo_epi32(a[1], b[1])] }
    }

    #[inline(always)]
    fn whole_parts(self, sums: Accumulators, fraction_bits: u32, least: i32) -> Option<Accumulators> {
        // SAFETY: `self` proves AVX2.
        unsafe {
            let (mask, shift) =
                (_mm256_set1_epi32(!(-1 << fraction_bits)), _mm256_set1_epi32(fraction_bits as i32));
            let fractions =
                _mm256_min_epi32(_mm256_and_si256(sums[0], mask), _mm256_and_si256(sums[1], mask));
            let are_small = _mm256_movemask_epi8(_mm256_cmpgt_epi32(_mm256_set1_epi32(least), fractions));
            (are_small == 0).then_some([_mm256_srav_epi32(sums[0], shift), _mm256_srav_epi32(sums[1], shift)])
        }
    }

    #[inline(always)]
    fn dense<const P: usize>(self, accs: &mut [Accumulators; P], values: [M::Step; P], weights: &M::Weights) {
        self.0.multiply(accs, values, weights);
    }

    #[inline(always)]
    fn depthwise(
        self,
        accs: Self::Accumulators,
        taps: [[i16; LANES]; 2],
        weights: &[i16; 2 * LANES],
    ) -> Self::Accumulators {
        let ([first, second], [low, high]): ([__m256i; 2], [__m256i; 2]) = (cast(taps), cast(*weights));
        // SAFETY: `self` proves AVX2.
        unsafe {
            let low = _mm256_madd_epi16(_mm256_unpacklo_epi16(first, second), low);
            self.add(accs, [low, _mm256_madd_epi16(_mm256_unpackhi_epi16(first, second), high)])
        }
    }

    #[inline(always)]
    fn repeat_weights(self, pair: [i16; 2]) -> [i16; 2 * LANES] {
        cast([cast::<_, i32>(pair); LANES])
    }

    #[inline(always)]
    fn factors<const RELU: bool>(self, table: &Table) -> Self::Factors {
        let [_, mantissas, left, right]: [[__m256i; 2]; 4] = cast(*table);
        // SAFETY: `self` proves AVX2.
        unsafe {
            [
                Factors::new::<RELU>(mantissas[0], left[0], right[0]),
                Factors::new::<RELU>(mantissas[1], left[1], right[1]),
            ]
        }
    }

    #[inline(always)]
    fn scale<const RELU: bool>(
        self,
        accs: Self::Accumulators,
        factors: &Self::Factors,
    ) -> Self::Accumulators {
        // SAFETY: `self` proves AVX2.
        unsafe { [factors[0].apply::<RELU>(accs[0]), factors[1].apply::<RELU>(accs[1])] }
    }

    #[inline(always)]
    fn range(self, [zero_point, min, max]: [i8; 3]) -> Self::OutputRange {
        (cast([i16::from(zero_point); 16]), [cast([min; 16]), cast([max; 16])])
    }

    #[inline(always)]
    fn narrow(self, steps: Self::Accumulators, (zero_point, [min, max]): Self::OutputRange) -> [i8; LANES] {
        // SAFETY: `self` proves AVX2.
        unsafe {
            let wide = _mm256_adds_epi16(_mm256_packs_epi32(steps[0], steps[1]), zero_point);
            let values = _mm_packs_epi16(_mm256_castsi256_si128(wide), _mm256_extracti128_si256::<1>(wide));
            cast(_mm_min_epi8(_mm_max_epi8(values, min), max))
        }
    }
}
