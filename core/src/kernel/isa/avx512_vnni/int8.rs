//! Int8 on AVX-512 VNNI. One register holds a pixel's accumulators, in the order of the channels.
//!
//! A dense step of eight pixels by two panels is 10 loads and 16 `vpdpbusd`, for 1,024 MACs.

use core::arch::asm;
use core::arch::x86_64::*;

use bytemuck::must_cast as cast;

use crate::kernel::nest::vector_i8::LANES;
use crate::kernel::nest::vector_i8::vectors::{Stacking, Table, Unsigned, Vectors};

/// Proof that the processor has AVX-512 F, BW, DQ, VL and VNNI.
#[derive(Clone, Copy)]
pub(crate) struct Avx512Vnni(());

impl Avx512Vnni {
    /// # Safety
    /// This processor has them.
    #[inline(always)]
    pub(crate) unsafe fn assumed() -> Self {
        Self(())
    }
}

/// The multipliers of a register of accumulators. A product takes 64 bits, so even and odd lanes go apart.
#[derive(Clone, Copy)]
pub(crate) struct Factors {
    mantissas: [__m512i; 2],
    /// What is added to the products.
    roundings: [__m512i; 2],
    left: __m512i,
    right: __m512i,
    /// Half of what `right` divides by.
    half: __m512i,
}

/// Copies each odd lane over the even one before it.
const ODD_LANES: i32 = 0b11_11_01_01;
const EVEN: __mmask16 = 0x5555;

/// Takes 16-bit values from the lower halves of two registers in turn.
const INTERLEAVE: [i16; 2 * LANES] = {
    let mut indices = [0; _];
    each!(index < 2 * LANES => { indices[index] = (index / 2 + index % 2 * 2 * LANES) as i16 });
    indices
};

impl Vectors for Avx512Vnni {
    type Accumulators = __m512i;
    type Factors = Factors;
    /// The zero point in 16 bits, and the limits in 8.
    type OutputRange = [__m512i; 3];
    type Value = Unsigned;
    type Step = [Unsigned; 4];
    /// `[filter and value]`.
    type Weights = [i8; 4 * LANES];

    const HAS_WIDE_TILES: bool = true;
    const NEEDS_FOUR_SUMS: bool = true;

    #[inline(always)]
    fn enable<R>(self, work: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,avx512vnni")]
        fn with_vnni<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: `self` proves them.
        unsafe { with_vnni(work) }
    }

    #[inline(always)]
    fn load(self, accs: &[i32; LANES]) -> __m512i {
        cast(*accs)
    }

    #[inline(always)]
    fn widen(self, values: [i8; LANES], zero_point: i8, factor: i32) -> __m512i {
        // SAFETY: `self` proves AVX-512.
        unsafe {
            let steps =
                self.subtract(_mm512_cvtepi8_epi32(cast(values)), _mm512_set1_epi32(zero_point.into()));
            _mm512_mullo_epi32(steps, _mm512_set1_epi32(factor))
        }
    }

    #[inline(always)]
    fn add(self, a: __m512i, b: __m512i) -> __m512i {
        // SAFETY: `self` proves AVX-512.
        unsafe { _mm512_add_epi32(a, b) }
    }

    #[inline(always)]
    fn subtract(self, a: __m512i, b: __m512i) -> __m512i {
        // SAFETY: `self` proves AVX-512.
        unsafe { _mm512_sub_epi32(a, b) }
    }

    #[inline(always)]
    fn multiply(self, a: __m512i, b: __m512i) -> __m512i {
        // SAFETY: `self` proves AVX-512.
        unsafe { _mm512_mullo_epi32(a, b) }
    }

    #[inline(always)]
    fn whole_parts(self, sums: __m512i, fraction_bits: u32, least: i32) -> Option<__m512i> {
        // SAFETY: `self` proves AVX-512.
        unsafe {
            let fractions = _mm512_and_si512(sums, _mm512_set1_epi32(!(-1 << fraction_bits)));
            let are_small = _mm512_cmplt_epi32_mask(fractions, _mm512_set1_epi32(least));
            (are_small == 0).then_some(_mm512_srav_epi32(sums, _mm512_set1_epi32(fraction_bits as i32)))
        }
    }

    #[inline(always)]
    fn dense<const P: usize>(
        self,
        accs: &mut [__m512i; P],
        values: [Self::Step; P],
        weights: &Self::Weights,
    ) {
        each!(pixel < P => {
            // SAFETY: `self` proves VNNI.
            accs[pixel] =
                unsafe { _mm512_dpbusd_epi32(accs[pixel], _mm512_set1_epi32(cast(values[pixel])), cast(*weights)) };
        });
    }

    #[inline(always)]
    fn depthwise(self, accs: __m512i, taps: [[i16; LANES]; 2], weights: &[i16; 2 * LANES]) -> __m512i {
        // SAFETY: `self` proves VNNI.
        unsafe {
            let (first, second) =
                (_mm512_zextsi256_si512(cast(taps[0])), _mm512_zextsi256_si512(cast(taps[1])));
            _mm512_dpwssd_epi32(
                accs,
                _mm512_permutex2var_epi16(first, cast(INTERLEAVE), second),
                cast(*weights),
            )
        }
    }

    #[inline(always)]
    fn repeat_weights(self, pair: [i16; 2]) -> [i16; 2 * LANES] {
        cast([cast::<_, i32>(pair); LANES])
    }

    #[inline(always)]
    fn factors<const RELU: bool>(self, table: &Table) -> Factors {
        let [_, mantissas, left, right]: [__m512i; 4] = cast(*table);
        // SAFETY: `self` proves AVX-512.
        unsafe {
            let mantissas = [mantissas, _mm512_shuffle_epi32::<ODD_LANES>(mantissas)];
            let (one, first_rounding) = (_mm512_set1_epi32(1), _mm512_set1_epi64(1 << 30));
            let half = _mm512_srli_epi32::<1>(_mm512_sllv_epi32(one, right));
            if !RELU {
                return Factors { mantissas, roundings: [first_rounding; 2], left, right, half };
            }
            // For an accumulator that is not negative, both roundings are one addition before both shifts.
            let even = _mm512_srli_epi64::<1>(_mm512_slli_epi64::<32>(half));
            let odd = _mm512_slli_epi64::<31>(_mm512_srli_epi64::<32>(half));
            let roundings = [_mm512_add_epi64(even, first_rounding), _mm512_add_epi64(odd, first_rounding)];
            Factors { mantissas, roundings, left, right: _mm512_sub_epi32(right, one), half }
        }
    }

    #[inline(always)]
    fn scale<const RELU: bool>(self, accs: __m512i, factors: &Factors) -> __m512i {
        let Factors { mantissas, roundings, left, right, half } = *factors;
        // SAFETY: `self` proves AVX-512.
        unsafe {
            let accs = if RELU { accs } else { _mm512_sllv_epi32(accs, left) };
            let odd = _mm512_shuffle_epi32::<ODD_LANES>(accs);
            let even = _mm512_add_epi64(multiply_even_lanes(accs, mantissas[0]), roundings[0]);
            let odd = _mm512_add_epi64(multiply_even_lanes(odd, mantissas[1]), roundings[1]);
            if RELU {
                return _mm512_srav_epi32(_mm512_mask_shuffle_epi32::<ODD_LANES>(odd, EVEN, even), right);
            }
            let product =
                _mm512_mask_blend_epi32(EVEN, _mm512_add_epi64(odd, odd), _mm512_srli_epi64::<31>(even));
            let magnitude = _mm512_srlv_epi32(_mm512_add_epi32(_mm512_abs_epi32(product), half), right);
            _mm512_mask_sub_epi32(magnitude, _mm512_movepi32_mask(product), _mm512_setzero_si512(), magnitude)
        }
    }

    #[inline(always)]
    fn range(self, [zero_point, min, max]: [i8; 3]) -> Self::OutputRange {
        [cast([i16::from(zero_point); 32]), cast([min; 64]), cast([max; 64])]
    }

    #[inline(always)]
    fn narrow(self, steps: __m512i, [zero_point, min, max]: Self::OutputRange) -> [i8; LANES] {
        // SAFETY: `self` proves AVX-512.
        unsafe {
            let wide = _mm256_adds_epi16(_mm512_cvtsepi32_epi16(steps), _mm512_castsi512_si256(zero_point));
            let values = _mm_max_epi8(_mm256_cvtsepi16_epi8(wide), _mm512_castsi512_si128(min));
            cast(_mm_min_epi8(values, _mm512_castsi512_si128(max)))
        }
    }

    #[inline(always)]
    fn narrow_four(
        self,
        [a, b, c, d]: [__m512i; 4],
        [zero_point, min, max]: Self::OutputRange,
    ) -> [[i8; LANES]; 4] {
        /// Packing leaves a quarter of each operand in each quarter of the register.
        const IN_ORDER: [i32; LANES] = [0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15];
        // SAFETY: `self` proves AVX-512.
        unsafe {
            let first = _mm512_adds_epi16(_mm512_packs_epi32(a, b), zero_point);
            let second = _mm512_adds_epi16(_mm512_packs_epi32(c, d), zero_point);
            let values = _mm512_min_epi8(_mm512_max_epi8(_mm512_packs_epi16(first, second), min), max);
            let values = _mm512_permutexvar_epi32(cast(IN_ORDER), values);
            cast([
                _mm512_castsi512_si128(values),
                _mm512_extracti32x4_epi32::<1>(values),
                _mm512_extracti32x4_epi32::<2>(values),
                _mm512_extracti32x4_epi32::<3>(values),
            ])
        }
    }

    #[inline(always)]
    unsafe fn store(self, values: [i8; LANES], to: *mut i8, room: usize) {
        // SAFETY: `self` proves AVX-512, and lanes outside the mask are not written.
        unsafe { _mm_mask_storeu_epi8(to, first_lanes(room), cast(values)) }
    }
}

impl Stacking for Avx512Vnni {
    type Column = __m512i;

    #[inline(always)]
    unsafe fn load_values(self, from: *const i8, room: usize) -> [i8; LANES] {
        // SAFETY: `self` proves AVX-512, and lanes outside the mask are not read.
        unsafe { cast(_mm_maskz_loadu_epi8(first_lanes(room), from)) }
    }

    #[inline(always)]
    fn stack(self, [top, middle, bottom]: [[i8; LANES]; 3]) -> __m512i {
        // SAFETY: `self` proves AVX-512.
        unsafe {
            let upper = _mm512_xor_si512(spread::<0>(top), spread::<1>(middle));
            _mm512_xor_si512(upper, _mm512_xor_si512(spread::<2>(bottom), _mm512_set1_epi8(i8::MIN)))
        }
    }

    #[inline(always)]
    fn add_column(self, accs: __m512i, column: __m512i, weights: &[i32; LANES]) -> __m512i {
        // SAFETY: `self` proves VNNI.
        unsafe { _mm512_dpbusd_epi32(accs, column, cast(*weights)) }
    }
}

#[inline(always)]
fn first_lanes(room: usize) -> __mmask16 {
    !(u32::MAX << room.min(LANES)) as u16
}

/// With the intrinsic, the compiler widens the mantissas ahead of a loop, and then needs the slow `vpmullq`.
#[inline]
#[target_feature(enable = "avx512f")]
fn multiply_even_lanes(a: __m512i, b: __m512i) -> __m512i {
    let products;
    // SAFETY: it touches only its operands.
    unsafe {
        asm!(
            "vpmuldq {}, {}, {}",
            lateout(zmm_reg) products,
            in(zmm_reg) a,
            in(zmm_reg) b,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    products
}

/// Puts value `i` of the row into byte `BYTE` of lane `i`, and zeroes the others. The compiler would merge three of
/// these into slower shuffles.
#[inline]
#[target_feature(enable = "avx512f,avx512bw")]
fn spread<const BYTE: usize>(row: [i8; LANES]) -> __m512i {
    let indices = const {
        let mut indices = [[-1_i8; 4]; LANES];
        each!(lane < LANES => { indices[lane][BYTE] = lane as i8 });
        indices
    };
    let lanes;
    // SAFETY: it touches only its operands.
    unsafe {
        asm!(
            "vpshufb {}, {}, {}",
            lateout(zmm_reg) lanes,
            in(zmm_reg) _mm512_broadcast_i32x4(cast(row)),
            in(zmm_reg) cast::<_, __m512i>(indices),
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    lanes
}
