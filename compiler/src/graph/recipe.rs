//! Ops that remember how they were made, so that firmware can make the very same ones in `const`.

use tensorlet::op::{
    Alignment, Binary, BinaryMath, Bitwise, Combine, Compare, Coordinates, Extreme, Factor, Math, Outside,
    Padding, Reduce, Sampler, Unary, Votes, Window,
};
use tensorlet::{Activation, DType, Quantization};

/// An op, and the calls that made it.
#[derive(Clone, Debug)]
pub(crate) struct Recipe<O> {
    pub(crate) op: O,
    /// A constructor of `O`, then methods on what the call before gave.
    pub(crate) calls: Vec<Call>,
}

impl<O> Recipe<O> {
    /// For an op that only a session runs, and that no generated code makes again.
    pub(crate) fn at_run_time(op: O) -> Self {
        Self { op, calls: Vec::new() }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Call {
    pub(crate) function: &'static str,
    pub(crate) arguments: Vec<Argument>,
    /// Whether it gives a `Result`.
    pub(crate) can_fail: bool,
}

/// Evaluates `Type::function(..)`, with any `?` and method calls after it, to a [`Recipe`].
macro_rules! recipe {
    ($type:ident :: $function:ident $arguments:tt $($rest:tt)*) => {{
        let mut calls = Vec::new();
        recipe!(@call calls; [$type::$function] $function $arguments $($rest)*)
    }};
    (@call $calls:ident; [$($callee:tt)*] $function:ident ($($argument:expr),* $(,)?) $($rest:tt)*) => {{
        $calls.push($crate::graph::Call { function: stringify!($function), arguments: Vec::new(), can_fail: false });
        let op = $($callee)*($($crate::graph::noted(&mut $calls, $argument)),*);
        recipe!(@then $calls; op $($rest)*)
    }};
    (@then $calls:ident; $op:ident ? $($rest:tt)*) => {{
        $calls.last_mut().into_iter().for_each(|call| call.can_fail = true);
        let op = $op?;
        recipe!(@then $calls; op $($rest)*)
    }};
    (@then $calls:ident; $op:ident . $method:ident $($rest:tt)*) => {
        recipe!(@call $calls; [$op.$method] $method $($rest)*)
    };
    (@then $calls:ident; $op:ident) => {
        $crate::graph::Recipe { op: $op, calls: $calls }
    };
}

pub(crate) use recipe;

/// Adds `argument` to the last call, and hands it back.
pub(crate) fn noted<T: ToArgument>(calls: &mut [Call], argument: T) -> T {
    if let Some(call) = calls.last_mut() {
        call.arguments.push(argument.to_argument());
    }
    argument
}

/// What an op can be made from.
pub(crate) trait ToArgument {
    fn to_argument(&self) -> Argument;
}

macro_rules! arguments {
    (integers: $($integer:ty),*; enums: $($enum:ident),*; others: $($variant:ident($other:ty)),*;) => {
        /// A value that an op was made from.
        #[derive(Clone, Debug)]
        pub(crate) enum Argument {
            Integer(i128),
            Enum(Enum),
            $($variant($other),)*
            Array(Vec<Argument>),
            Optional(Option<Box<Argument>>),
            Borrowed(Box<Argument>),
        }

        /// A value of one of the core's enums. Each variant here has its type's name.
        #[derive(Clone, Copy, Debug)]
        #[expect(dead_code, reason = "they are read through `Debug`")]
        pub(crate) enum Enum {
            $($enum($enum),)*
        }

        arguments!(@each $($integer => |&value| Argument::Integer(value as i128);)*
            $($enum => |&value| Argument::Enum(Enum::$enum(value));)*
            $($other => |&value| Argument::$variant(value);)*);
    };
    (@each $($type:ty => |$value:pat_param| $argument:expr;)*) => {$(
        impl ToArgument for $type {
            fn to_argument(&self) -> Argument {
                let $value = self;
                $argument
            }
        }
    )*};
}

arguments! {
    integers: u8, i8, u16, i16, i32, u32, i64, usize, isize;
    enums: Activation, Alignment, Binary, BinaryMath, Bitwise, Combine, Compare, Coordinates, DType, Extreme, Factor, Math,
        Outside, Padding, Reduce, Sampler, Unary, Votes;
    others: Bool(bool), F32(f32), F64(f64), Quantization(Quantization), Window(Window);
}

impl<T: ToArgument + ?Sized> ToArgument for &T {
    fn to_argument(&self) -> Argument {
        Argument::Borrowed(T::to_argument(self).into())
    }
}

impl<T: ToArgument> ToArgument for [T] {
    fn to_argument(&self) -> Argument {
        Argument::Array(self.iter().map(T::to_argument).collect())
    }
}

impl<T: ToArgument, const N: usize> ToArgument for [T; N] {
    fn to_argument(&self) -> Argument {
        self[..].to_argument()
    }
}

impl<T: ToArgument> ToArgument for Vec<T> {
    fn to_argument(&self) -> Argument {
        self[..].to_argument()
    }
}

impl<T: ToArgument> ToArgument for Option<T> {
    fn to_argument(&self) -> Argument {
        Argument::Optional(self.as_ref().map(|value| value.to_argument().into()))
    }
}
