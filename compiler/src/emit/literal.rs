//! Writes data as Rust's constant expressions, among the names of `tensorlet::codegen`.

use tensorlet::op::{Conv, Padding, Window};

use crate::graph::{Argument, Call, ToArgument, Value};

/// Data that can be written as a constant expression.
pub(super) trait Literal {
    fn literal(&self) -> String;
}

impl<T: ToArgument + ?Sized> Literal for T {
    fn literal(&self) -> String {
        self.to_argument().literal()
    }
}

impl Literal for Argument {
    fn literal(&self) -> String {
        match self {
            Self::Integer(value) => value.to_string(),
            Self::Bool(value) => value.to_string(),
            Self::F32(value) => debugged(value),
            Self::F64(value) => debugged(value),
            // From `Type(Variant)`.
            Self::Enum(value) => {
                debugged(value).replacen('(', "::", 1).rsplit_once(')').unwrap_or_default().0.to_owned()
            }
            Self::Quantization(it) => {
                format!("Quantization::new({}, {})", it.scale().literal(), it.zero_point())
            }
            Self::Window(it) => window(it),
            Self::Array(values) => format!("[{}]", list(values)),
            Self::Optional(None) => "None".to_owned(),
            Self::Optional(Some(value)) => format!("Some({})", value.literal()),
            Self::Borrowed(value) => format!("&{}", value.literal()),
        }
    }
}

/// Printable ASCII, so that a model's text stays text.
impl Literal for str {
    fn literal(&self) -> String {
        format!("\"{}\"", self.escape_default())
    }
}

impl Literal for Conv {
    fn literal(&self) -> String {
        let (filters, window, groups) = self.parts();
        let groups = if groups == 1 { String::new() } else { format!(".groups({groups})") };
        format!("Conv::new({filters}, {}){groups}", window.literal())
    }
}

/// The expression for its `Operand`.
impl Literal for Value {
    fn literal(&self) -> String {
        let (dtype, shape) = (self.dtype().literal(), self.shape());
        match self.is_contiguous() {
            true => format!("valid(Operand::contiguous({dtype}, &{shape:?}))"),
            false => format!("valid(Operand::strided({dtype}, &{shape:?}, &{:?}))", self.strides()),
        }
    }
}

/// The expression that makes an op of the type `name` again.
pub(super) fn recipe(name: &str, calls: &[Call]) -> String {
    calls.iter().enumerate().fold(name.to_owned(), |receiver, (index, call)| {
        let path = if index == 0 { "::" } else { "." };
        let result = format!("{receiver}{path}{}({})", call.function, list(&call.arguments));
        if call.can_fail { format!("valid({result})") } else { result }
    })
}

fn list(values: &[Argument]) -> String {
    values.iter().map(Literal::literal).collect::<Vec<_>>().join(", ")
}

fn window(window: &Window) -> String {
    let (size, stride, dilation, padding) = window.parts();
    let settings = [
        (stride != [1, 1]).then(|| format!(".stride({stride:?})")),
        (dilation != [1, 1]).then(|| format!(".dilation({dilation:?})")),
        (padding != Padding::Valid).then(|| format!(".padding({})", padding.literal())),
    ];
    format!("Window::new({size:?}){}", settings.into_iter().flatten().collect::<String>())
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

#[cfg(test)]
mod tests {
    use tensorlet::op::{Math, Pool, Softmax};
    use tensorlet::{Activation, Quantization};

    use super::*;
    use crate::graph::recipe;

    #[test]
    fn an_op_is_written_as_it_was_made() -> Result<(), tensorlet::Error> {
        let (half, window) = (Quantization::new(0.5, -1), Window::new([2, 3]).stride([2, 2]));
        let pool = recipe!(Pool::max(window).activation(Activation::Relu, half));
        assert_eq!(pool.op, Pool::max(window).activation(Activation::Relu, half));
        assert_eq!(
            recipe("Pool", &pool.calls),
            "Pool::max(Window::new([2, 3]).stride([2, 2])).activation(Activation::Relu, Quantization::new(0.5, -1))"
        );
        let softmax = recipe!(Softmax::new(half, f32::INFINITY)?);
        assert_eq!(
            recipe("Softmax", &softmax.calls),
            "valid(Softmax::new(Quantization::new(0.5, -1), 1.0 / 0.0))"
        );
        assert_eq!(Math::Pow(f64::NEG_INFINITY).literal(), "Math::Pow(-1.0 / 0.0)");
        Ok(())
    }
}
