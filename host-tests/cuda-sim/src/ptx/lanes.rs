//! Lifts a function of one thread's values to a function of a warp's rows.

pub(crate) const WARP: usize = 32;

/// One register in every lane. A reader ignores the bits above its type.
pub(crate) type Row = [u64; WARP];

pub(crate) type Lanewise = Box<dyn Fn([&Row; 4], &mut Row) + Send + Sync>;

pub(super) struct Function {
    pub(super) arity: usize,
    pub(super) function: Lanewise,
}

pub(super) trait Value {
    fn read(bits: u64) -> Self;
    fn bits(self) -> u64;
}

macro_rules! value {
    ($($type:ty),*: |$bits:ident| $read:expr, |$value:ident| $write:expr) => {$(
        impl Value for $type {
            fn read($bits: u64) -> Self {
                $read
            }

            fn bits(self) -> u64 {
                let $value = self;
                $write
            }
        }
    )*};
}

value!(i16, u16, i32, u32, i64, u64: |bits| bits as Self, |x| x as u64);
value!(bool: |bits| bits & 1 == 1, |x| x.into());
value!(f64: |bits| Self::from_bits(bits), |x| x.to_bits());
// A GPU's arithmetic gives only this NaN.
value!(f32: |bits| Self::from_bits(bits as u32), |x| if x.is_nan() { 0x7fff_ffff } else { x.to_bits().into() });

/// Does `work`, which must be inlined, with wide vectors and `fma` if the host has them. The results are the same.
#[inline(always)]
pub(crate) fn vectorised<T, R>(work: impl FnOnce(&mut T) -> R, on: &mut T) -> R {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
        #[target_feature(enable = "avx2,fma")]
        fn with_avx2<T, R>(work: impl FnOnce(&mut T) -> R, on: &mut T) -> R {
            work(on)
        }
        // SAFETY: the host has both.
        return unsafe { with_avx2(work, on) };
    }
    work(on)
}

pub(super) fn quaternary<A: Value, B: Value, C: Value, D: Value, R: Value>(
    f: impl Fn(A, B, C, D) -> R + Send + Sync + 'static,
) -> Function {
    let function: Lanewise = Box::new(move |[a, b, c, d], to| {
        vectorised(
            #[inline(always)]
            |to: &mut Row| {
                for lane in 0..WARP {
                    to[lane] =
                        f(A::read(a[lane]), B::read(b[lane]), C::read(c[lane]), D::read(d[lane])).bits();
                }
            },
            to,
        );
    });
    Function { arity: 4, function }
}

pub(super) fn ternary<A: Value, B: Value, C: Value, R: Value>(
    f: impl Fn(A, B, C) -> R + Send + Sync + 'static,
) -> Function {
    Function { arity: 3, ..quaternary(move |a, b, c, _: u64| f(a, b, c)) }
}

pub(super) fn binary<A: Value, B: Value, R: Value>(
    f: impl Fn(A, B) -> R + Send + Sync + 'static,
) -> Function {
    Function { arity: 2, ..ternary(move |a, b, _: u64| f(a, b)) }
}

pub(super) fn unary<A: Value, R: Value>(f: impl Fn(A) -> R + Send + Sync + 'static) -> Function {
    Function { arity: 1, ..binary(move |a, _: u64| f(a)) }
}

/// The comparisons that integers and floats share. Each is false for a NaN.
pub(super) fn comparison<T: Value + PartialOrd>(name: &str) -> Option<Function> {
    Some(match name {
        "eq" => binary(|a: T, b: T| a == b),
        "ne" => binary(|a: T, b: T| a.partial_cmp(&b).is_some_and(|order| order.is_ne())),
        "lt" => binary(|a: T, b: T| a < b),
        "le" => binary(|a: T, b: T| a <= b),
        "gt" => binary(|a: T, b: T| a > b),
        "ge" => binary(|a: T, b: T| a >= b),
        _ => return None,
    })
}
