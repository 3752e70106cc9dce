//! Instructions on integers, bits and predicates.

use super::lanes::{Function, binary, comparison, quaternary, ternary, unary};

/// Those that every width has. `$wide` holds a whole product.
macro_rules! of_type {
    ($opcode:expr, $type:ty, $wide:ty) => {{
        type T = $type;
        let product = |a: T, b: T| <$wide>::from(a) * <$wide>::from(b);
        match $opcode {
            ["add"] => binary(T::wrapping_add),
            ["sub"] => binary(T::wrapping_sub),
            ["mul", "lo"] => binary(T::wrapping_mul),
            ["mul", "hi"] => binary(move |a, b| (product(a, b) >> T::BITS) as T),
            ["mul", "wide"] if T::BITS < 64 => binary(move |a, b| product(a, b) as u64),
            ["mad", "lo"] => ternary(|a: T, b: T, c: T| a.wrapping_mul(b).wrapping_add(c)),
            ["mad", "wide"] if T::BITS < 64 => ternary(move |a, b, c| (product(a, b) as u64).wrapping_add(c)),
            // PTX leaves division by zero unspecified, and idle lanes are computed too.
            ["div"] => binary(|a: T, b: T| if b == 0 { !0 } else { a.wrapping_div(b) }),
            ["rem"] => binary(|a: T, b: T| if b == 0 { !0 } else { a.wrapping_rem(b) }),
            ["neg"] => unary(T::wrapping_neg),
            ["abs"] if T::MIN != 0 => unary(|a: T| a.max(a.wrapping_neg())),
            ["min"] => binary(<T as Ord>::min),
            ["max"] => binary(<T as Ord>::max),
            ["and"] => binary(|a: T, b: T| a & b),
            ["or"] => binary(|a: T, b: T| a | b),
            ["xor"] => binary(|a: T, b: T| a ^ b),
            ["not"] => unary(|a: T| !a),
            ["shl"] => binary(T::unbounded_shl),
            ["shr"] => binary(T::unbounded_shr),
            ["clz"] => unary(T::leading_zeros),
            ["setp", name] => comparison::<T>(name)?,
            ["setp", "lt", "and"] => ternary(|a: T, b: T, also: bool| a < b && also),
            ["bfe"] => ternary(|a: T, start: u32, len: u32| {
                let unused = T::BITS.saturating_sub(len & 0xff);
                a.unbounded_shr(start & 0xff).unbounded_shl(unused).unbounded_shr(unused)
            }),
            ["bfi"] => quaternary(|field: T, into: T, start: u32, len: u32| {
                let mask = (!T::unbounded_shl(!0, len & 0xff)).unbounded_shl(start & 0xff);
                into & !mask | field.unbounded_shl(start & 0xff) & mask
            }),
            _ => return None,
        }
    }};
}

pub(super) fn function(opcode: &[&str]) -> Option<Function> {
    let pair = |low: u32, high: u32| u64::from(high) << 32 | u64::from(low);
    let (signed, unsigned) = (|byte: u8| i32::from(byte as i8), |byte: u8| i32::from(byte));
    Some(match opcode {
        ["and", "pred"] => binary(|a: bool, b: bool| a & b),
        ["or", "pred"] => binary(|a: bool, b: bool| a | b),
        ["xor", "pred"] => binary(|a: bool, b: bool| a ^ b),
        ["not", "pred"] => unary(|a: bool| !a),
        ["dp4a", "s32", "s32"] => dot_product(signed, signed),
        ["dp4a", "u32", "s32"] => dot_product(unsigned, signed),
        ["dp4a", "s32", "u32"] => dot_product(signed, unsigned),
        ["dp4a", "u32", "u32"] => dot_product(unsigned, unsigned),
        ["dp2a", half @ ("lo" | "hi"), "s32", "s32"] => {
            let skipped = if *half == "lo" { 0 } else { 16 };
            ternary(move |a: u32, b: u32, sum: i32| {
                let product =
                    |i: u32| i32::from((a >> (16 * i)) as i16) * signed((b >> (skipped + 8 * i)) as u8);
                sum.wrapping_add(product(0) + product(1))
            })
        }
        ["prmt", "b32"] => ternary(move |a, b, selectors: u32| {
            u32::from_le_bytes([0, 4, 8, 12].map(|place| {
                let selector = selectors >> place;
                let byte = (pair(a, b) >> (8 * (selector & 7))) as u8;
                if selector & 8 == 0 { byte } else { (byte as i8 >> 7) as u8 }
            }))
        }),
        ["shf", "l", "wrap", "b32"] => ternary(move |a, b, by: u32| pair(a, b) << (by & 31) >> 32),
        ["shf", "r", "wrap", "b32"] => ternary(move |a, b, by: u32| pair(a, b) >> (by & 31)),
        [opcode @ .., "s16"] => of_type!(opcode, i16, i32),
        [opcode @ .., "s32"] => of_type!(opcode, i32, i64),
        [opcode @ .., "s64"] => of_type!(opcode, i64, i128),
        [opcode @ .., "u16" | "b16"] => of_type!(opcode, u16, u32),
        [opcode @ .., "u32" | "b32"] => of_type!(opcode, u32, u64),
        [opcode @ .., "u64" | "b64"] => of_type!(opcode, u64, u128),
        _ => return None,
    })
}

fn dot_product(
    widen_a: impl Fn(u8) -> i32 + Send + Sync + 'static,
    widen_b: impl Fn(u8) -> i32 + Send + Sync + 'static,
) -> Function {
    ternary(move |a: u32, b: u32, sum: i32| {
        let product = |place: u32| widen_a((a >> place) as u8) * widen_b((b >> place) as u8);
        sum.wrapping_add(product(0) + product(8) + product(16) + product(24))
    })
}
