//! Instructions on `f32` and `f64`. An `approx` one is as exact as the host can make it.

use std::cmp::Ordering;

use super::lanes::{Function, binary, comparison, ternary, unary};

pub(super) fn function(opcode: &[&str]) -> Option<Function> {
    Some(match opcode {
        ["mul", "f64"] | ["mul", "rn", "f64"] => binary(|a: f64, b: f64| a * b),
        ["add", "ftz", "f32"] => binary(|a, b| flush(flush(a) + flush(b))),
        [opcode @ .., "f32"] => {
            match opcode {
                ["add"] | ["add", "rn"] => binary(|a: f32, b: f32| a + b),
                ["add", "rz"] => binary(|a: f32, b: f32| {
                    if a + b < 0.0 { -fma_down(-a, 1.0, -b) } else { fma_down(a, 1.0, b).copysign(a + b) }
                }),
                ["sub"] | ["sub", "rn"] => binary(|a: f32, b: f32| a - b),
                ["mul"] | ["mul", "rn"] => binary(|a: f32, b: f32| a * b),
                ["mul", "rz"] => binary(|a: f32, b: f32| fma_down(a.abs(), b.abs(), 0.0).copysign(a * b)),
                ["div", "rn" | "approx"] => binary(|a: f32, b: f32| a / b),
                ["fma", "rn"] => ternary(f32::mul_add),
                ["fma", "rm"] => ternary(fma_down),
                ["neg"] => unary(|a: f32| -a),
                ["abs"] => unary(f32::abs),
                ["copysign"] => binary(|sign: f32, a: f32| a.copysign(sign)),
                ["min"] => binary(
                    |a: f32, b: f32| if a == b && a.is_sign_negative() { a } else { pick(a, b, a < b) },
                ),
                ["max"] => binary(
                    |a: f32, b: f32| if a == b && a.is_sign_positive() { a } else { pick(a, b, a > b) },
                ),
                [name @ ("min" | "max"), "NaN"] => {
                    let wanted = if *name == "min" { Ordering::Less } else { Ordering::Greater };
                    binary(move |a: f32, b: f32| match a.is_nan() || b.is_nan() {
                        true => f32::NAN,
                        false => pick(a, b, a.total_cmp(&b) == wanted),
                    })
                }
                ["sqrt", "rn"] => unary(f32::sqrt),
                ["rcp", "rn"] => unary(f32::recip),
                [name, "approx", flushing @ ..] => {
                    let exact: fn(f64) -> f64 = match *name {
                        "rcp" => f64::recip,
                        "rsqrt" => |a| a.sqrt().recip(),
                        "ex2" => f64::exp2,
                        "lg2" => f64::log2,
                        _ => return None,
                    };
                    match flushing {
                        [] => unary(move |a: f32| exact(a.into()) as f32),
                        ["ftz"] => unary(move |a: f32| flush(exact(flush(a).into()) as f32)),
                        _ => return None,
                    }
                }
                ["setp", "nan"] => binary(|a: f32, b: f32| a.is_nan() || b.is_nan()),
                ["setp", "num"] => binary(|a: f32, b: f32| !a.is_nan() && !b.is_nan()),
                ["setp", "equ"] => unordered(f32::eq),
                ["setp", "neu"] => unordered(f32::ne),
                ["setp", "ltu"] => unordered(f32::lt),
                ["setp", "leu"] => unordered(f32::le),
                ["setp", "gtu"] => unordered(f32::gt),
                ["setp", "geu"] => unordered(f32::ge),
                ["setp", name] => comparison::<f32>(name)?,
                _ => return None,
            }
        }
        _ => return None,
    })
}

fn unordered(compare: impl Fn(&f32, &f32) -> bool + Send + Sync + 'static) -> Function {
    binary(move |a: f32, b: f32| a.is_nan() || b.is_nan() || compare(&a, &b))
}

/// A NaN loses.
fn pick(a: f32, b: f32, a_wins: bool) -> f32 {
    if a_wins || b.is_nan() { a } else { b }
}

fn flush(a: f32) -> f32 {
    if a.is_subnormal() { 0f32.copysign(a) } else { a }
}

/// Rounds towards minus infinity.
fn fma_down(a: f32, b: f32, c: f32) -> f32 {
    // The product is exact, and Knuth's two-sum finds what the sum lost.
    let (product, c) = (f64::from(a) * f64::from(b), f64::from(c));
    let sum = -(-product - c);
    let part = sum - product;
    let lost = (product - (sum - part)) + (c - part);
    let near = sum as f32;
    if f64::from(near) > sum || (f64::from(near) == sum && lost < 0.0) { near.next_down() } else { near }
}
