//! The logistic function and tanh of int16 values, as TFLite interpolates them in one table.

/// The logistic function of `index / 24`, as the bits of 16-bit fractions.
pub(crate) type Table = [i16; 256];

/// Each entry is raised by half of what the line to the next would be too low midway. The last is
/// the greatest fraction.
pub(crate) static TABLE: Table = {
    /// `e^(-1/48)`, which is half a step.
    const DECAY: f64 = 0.979_382_181_331_240_1;
    const fn value(exponential: f64) -> f64 {
        65536.0 / (1.0 + exponential)
    }

    let (mut table, mut exponential) = ([u16::MAX.cast_signed(); 256], 1.0);
    each!(index < 255 => {
        let (here, midway) = (value(exponential), value(exponential * DECAY));
        exponential *= DECAY * DECAY;
        let sag = midway - (here + value(exponential)) / 2.0;
        table[index] = ((here + sag / 2.0 + 0.5) as u16).cast_signed();
    });
    table
};

/// The arguments below count steps of one over this.
pub(crate) const STEPS_IN_ONE: i32 = 3 << 12;

/// The logistic function, with 15 fraction bits.
#[inline(always)]
pub(crate) fn logistic(table: &Table, x: i32) -> i16 {
    let value = interpolate::<9>(table, x.unsigned_abs()).unwrap_or(0x7fff << 10);
    ((if x >= 0 { value } else { (1 << 25) - 1 - value } + (1 << 9)) >> 10) as i16
}

/// The hyperbolic tangent, with 15 fraction bits. It is `2 * logistic(2 * x) - 1`.
#[inline(always)]
pub(crate) fn tanh(table: &Table, x: i32) -> i16 {
    let value = interpolate::<8>(table, x.unsigned_abs()).unwrap_or(0xffff << 8) - (1 << 23);
    ((if x >= 0 { value } else { -1 - value } + (1 << 7)) >> 8) as i16
}

/// The table at a position with `BITS` fraction bits, which the result gains. `None` from its last entry on.
#[inline(always)]
fn interpolate<const BITS: u32>(table: &Table, position: u32) -> Option<i32> {
    let index = (position >> BITS) as usize;
    let [low, high] =
        [*table.get(index)?, *table.get(index + 1)?].map(|bits| i32::from(bits.cast_unsigned()));
    Some((low << BITS) + (position % (1 << BITS)) as i32 * (high - low))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_is_that_of_tflite_micro() {
        let entries = TABLE.map(i16::cast_unsigned);
        let hash =
            entries.iter().fold(0_u32, |hash, &entry| hash.wrapping_mul(31).wrapping_add(entry.into()));
        assert_eq!((entries[0], entries[28], entries[255], hash), (32768, 49975, 65535, 1_684_986_857));
    }

    #[test]
    fn both_follow_the_real_functions() {
        for x in -150_000..150_000 {
            let real = f64::from(x) / f64::from(STEPS_IN_ONE);
            assert!((f64::from(logistic(&TABLE, x)) - 32768.0 / (1.0 + (-real).exp())).abs() < 1.5, "{x}");
            assert!((f64::from(tanh(&TABLE, x)) - 32768.0 * real.tanh()).abs() < 2.0, "{x}");
        }
    }
}
