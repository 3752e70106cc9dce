//! Ops that remember the Rust that made them, so that firmware makes the very same ones in `const`.

use tensorlet::op::{Alignment, Binary, Compare, Extreme, Math, Padding, Reduce, Unary, Window};
use tensorlet::{Activation, DType, Quantization};

/// An op, and an expression for it among the names of `tensorlet::codegen`.
#[derive(Clone, Debug)]
pub(crate) struct Spelled<O> {
    pub(crate) op: O,
    pub(crate) source: String,
}

/// Evaluates `Type::function(..)`, with any `?` and method calls after it, to a [`Spelled`].
/// Each argument is a [`Literal`].
macro_rules! spelled {
    ($type:ident :: $function:ident ($($argument:expr),* $(,)?) $($rest:tt)*) => {
        spelled!(@call $type::$function; concat!(stringify!($type), "::", stringify!($function)); ($($argument),*) $($rest)*)
    };
    (@call $callee:expr; $name:expr; ($($argument:expr),*) $($rest:tt)*) => {{
        #[allow(unused_mut)]
        let mut arguments = Vec::<String>::new();
        let op = $callee($($crate::graph::noted(&mut arguments, $argument)),*);
        spelled!(@then op; format!("{}({})", $name, arguments.join(", ")); $($rest)*)
    }};
    (@then $op:expr; $source:expr; ? $($rest:tt)*) => {
        spelled!(@then $op?; format!("valid({})", $source); $($rest)*)
    };
    (@then $op:expr; $source:expr; . $method:ident ($($argument:expr),* $(,)?) $($rest:tt)*) => {{
        #[allow(unused_mut)]
        let mut arguments = Vec::<String>::new();
        let op = $op.$method($($crate::graph::noted(&mut arguments, $argument)),*);
        spelled!(@then op; format!("{}.{}({})", $source, stringify!($method), arguments.join(", ")); $($rest)*)
    }};
    (@then $op:expr; $source:expr;) => {
        $crate::graph::Spelled { op: $op, source: $source }
    };
}

pub(crate) use spelled;

pub(crate) fn noted<T: Literal>(arguments: &mut Vec<String>, argument: T) -> T {
    arguments.push(argument.literal());
    argument
}

/// Data that can be written as a constant expression.
pub(crate) trait Literal {
    fn literal(&self) -> String;
}

/// `{:?}` prints a float so that it reads back the same, unless it is not finite.
fn debugged(value: &impl std::fmt::Debug) -> String {
    let text = format!("{value:?}");
    let words = text.split_inclusive(|c: char| !c.is_alphanumeric());
    words
        .map(|word| match word.trim_end_matches(|c: char| !c.is_alphanumeric()) {
            "inf" => word.replace("inf", "1.0 / 0.0"),
            "NaN" => word.replace("NaN", "0.0 / 0.0"),
            _ => word.to_owned(),
        })
        .collect()
}

macro_rules! literals {
    (plain: $($plain:ty),*; enums: $($enum:ident),*;) => {
        $(impl Literal for $plain {
            fn literal(&self) -> String {
                debugged(self)
            }
        })*
        $(impl Literal for $enum {
            fn literal(&self) -> String {
                format!("{}::{}", stringify!($enum), debugged(self))
            }
        })*
    };
}

literals! {
    plain: bool, u8, i8, u16, i16, i32, u32, i64, usize, isize, f32, f64;
    enums: Activation, Alignment, Binary, Compare, DType, Extreme, Math, Padding, Reduce, Unary;
}

impl<T: Literal + ?Sized> Literal for &T {
    fn literal(&self) -> String {
        format!("&{}", T::literal(self))
    }
}

impl<T: Literal> Literal for [T] {
    fn literal(&self) -> String {
        format!("[{}]", self.iter().map(T::literal).collect::<Vec<_>>().join(", "))
    }
}

impl<T: Literal, const N: usize> Literal for [T; N] {
    fn literal(&self) -> String {
        self[..].literal()
    }
}

impl<T: Literal> Literal for Vec<T> {
    fn literal(&self) -> String {
        self[..].literal()
    }
}

impl<T: Literal> Literal for Option<T> {
    fn literal(&self) -> String {
        self.as_ref().map_or("None".to_owned(), |value| format!("Some({})", value.literal()))
    }
}

/// Printable ASCII, so that a model's text stays text.
impl Literal for str {
    fn literal(&self) -> String {
        format!("\"{}\"", self.escape_default())
    }
}

impl Literal for Quantization {
    fn literal(&self) -> String {
        format!("Quantization::new({}, {})", self.scale().literal(), self.zero_point())
    }
}

impl Literal for Window {
    fn literal(&self) -> String {
        let (size, stride, dilation, padding) = self.parts();
        let settings = [
            (stride != [1, 1]).then(|| format!(".stride({stride:?})")),
            (dilation != [1, 1]).then(|| format!(".dilation({dilation:?})")),
            (padding != Padding::Valid).then(|| format!(".padding({})", padding.literal())),
        ];
        format!("Window::new({size:?}){}", settings.into_iter().flatten().collect::<String>())
    }
}

#[cfg(test)]
mod tests {
    use tensorlet::op::{Pool, Softmax};

    use super::*;

    #[test]
    fn an_op_is_spelled_as_it_was_made() -> Result<(), tensorlet::Error> {
        let (half, window) = (Quantization::new(0.5, -1), Window::new([2, 3]).stride([2, 2]));
        let pool = spelled!(Pool::max(window).activation(Activation::Relu, half));
        assert_eq!(pool.op, Pool::max(window).activation(Activation::Relu, half));
        assert_eq!(
            pool.source,
            "Pool::max(Window::new([2, 3]).stride([2, 2])).activation(Activation::Relu, Quantization::new(0.5, -1))"
        );
        let softmax = spelled!(Softmax::new(half, f32::INFINITY)?);
        assert_eq!(softmax.source, "valid(Softmax::new(Quantization::new(0.5, -1), 1.0 / 0.0))");
        assert_eq!(Math::Pow(f64::NEG_INFINITY).literal(), "Math::Pow(-1.0 / 0.0)");
        Ok(())
    }
}
