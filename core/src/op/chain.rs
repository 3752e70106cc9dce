//! Several elementwise ops on floats, as one.

use super::{Binary, Math, Op, Unary};
use crate::call::{Bound, Call, Operand, completed};
use crate::layout::indices;
use crate::{Cast, DType, Error, ErrorKind, Host, MAX_RANK, Number, Real, f16};

const NAME: &str = "chain";

/// What a [`Link`] reads beside the running value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Term {
    /// The element of the input with this index, cast to `f32`.
    Input(u8),
    /// This number.
    Constant(f32),
    /// What the last [`Link::Keep`] kept.
    Kept,
}

/// One step of a [`Chain`], which replaces the running value `x`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Link {
    /// The term.
    Load(Term),
    /// `x`, which is also kept for a later link.
    Keep,
    /// `op(x)`
    Unary(Unary),
    /// `op(x)`
    Math(Math),
    /// `op(x, term)`
    Binary(Binary, Term),
    /// `op(term, x)`
    Reversed(Binary, Term),
    /// The second term where `x` is zero, and the first elsewhere.
    Select(Term, Term),
}

/// Elementwise ops that pass an `f32` from one to the next, with nothing stored in between. Each rounds as it would alone.
///
/// The inputs broadcast to the output, which holds `f16` or `f32`. The running value starts as zero.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Chain {
    links: [Link; Self::MAX_LINKS],
    len: usize,
}

impl Chain {
    /// The most links of a chain.
    pub const MAX_LINKS: usize = 12;
    /// The inputs of every chain. It need not read them all.
    pub const INPUTS: usize = 4;

    /// `None` if there are too many links, or one reads an input past the last.
    pub fn new(links: &[Link]) -> Option<Self> {
        let mut chain = Self { links: [Link::Keep; Self::MAX_LINKS], len: links.len() };
        chain.links.get_mut(..links.len())?.iter_mut().zip(links).for_each(|(to, &link)| *to = link);
        let is_absent = |term| matches!(term, Term::Input(index) if usize::from(index) >= Self::INPUTS);
        (!links.iter().flat_map(|link| link.terms()).any(is_absent)).then_some(chain)
    }

    /// The links, in order.
    pub fn links(&self) -> &[Link] {
        self.links.get(..self.len).unwrap_or_default()
    }

    /// Whether a chain can read elements of this type.
    pub const fn reads(dtype: DType) -> bool {
        use DType::{Bool, F16, F32, I8, I16, I32, I64, U8};
        matches!(dtype, Bool | I8 | U8 | I16 | I32 | I64 | F16 | F32)
    }

    /// Validates the operands.
    pub const fn bind(
        &self,
        a: &Operand,
        b: &Operand,
        c: &Operand,
        d: &Operand,
        output: &Operand,
    ) -> Result<BoundChain, Error> {
        let found = output.dtype();
        ensure!(matches!(found, DType::F16 | DType::F32), NAME, ErrorKind::DType { what: "output", found });
        let mut inputs = [*a, *b, *c, *d];
        each!(i < inputs.len() => {
            let found = inputs[i].dtype();
            ensure!(Self::reads(found), NAME, ErrorKind::DType { what: "an input", found });
            inputs[i] = attempt!(inputs[i].broadcast_like(NAME, output));
        });
        Ok(attempt!(Bound::new(NAME, *self, inputs, *output)).allowing_in_place())
    }

    fn of(&self, inputs: [f32; Self::INPUTS]) -> Option<f32> {
        let (mut x, mut kept) = (0.0_f32, 0.0);
        for &link in self.links() {
            let value = move |term| match term {
                Term::Input(index) => inputs.get(usize::from(index)).copied(),
                Term::Constant(value) => Some(value),
                Term::Kept => Some(kept),
            };
            match link {
                Link::Load(term) => x = value(term)?,
                Link::Keep => kept = x,
                Link::Unary(op) => x = x.unary(op),
                Link::Math(op) => x = x.math(op),
                Link::Binary(op, term) => x = x.binary(op, value(term)?),
                Link::Reversed(op, term) => x = value(term)?.binary(op, x),
                Link::Select(then, otherwise) => x = value(if x == 0.0 { otherwise } else { then })?,
            }
        }
        Some(x)
    }
}

impl Link {
    /// What it reads beside the running value.
    pub fn terms(self) -> impl Iterator<Item = Term> {
        match self {
            Self::Load(term) | Self::Binary(_, term) | Self::Reversed(_, term) => [Some(term), None],
            Self::Select(then, otherwise) => [Some(then), Some(otherwise)],
            Self::Keep | Self::Unary(_) | Self::Math(_) => [None; 2],
        }
        .into_iter()
        .flatten()
    }

    /// The same link with other terms.
    #[must_use]
    pub fn map_terms(self, mut new: impl FnMut(Term) -> Term) -> Self {
        match self {
            Self::Load(term) => Self::Load(new(term)),
            Self::Binary(op, term) => Self::Binary(op, new(term)),
            Self::Reversed(op, term) => Self::Reversed(op, new(term)),
            Self::Select(then, otherwise) => Self::Select(new(then), new(otherwise)),
            Self::Keep | Self::Unary(_) | Self::Math(_) => self,
        }
    }
}

/// A validated [`Chain`].
pub type BoundChain = Bound<Chain, 4, MAX_RANK>;
/// A run of [`Chain`].
pub type ChainCall<'a, M> = Call<'a, Chain, 4, MAX_RANK, M>;

#[cfg(feature = "rayon")]
crate::call::part::divisible_anywhere!(Chain, 4, 4);

impl Op for Chain {
    const NAME: &str = NAME;
    const IS_ELEMENTWISE: bool = true;

    #[inline]
    fn reference(call: ChainCall<'_, Host>) -> Result<(), Error> {
        let outcome = indices(call.bound().output().layout().dims()).try_for_each(|index| {
            let [a, b, c, d] = [0, 1, 2, 3].map(|input| element(&call, input, index));
            let result = call.bound().op().of([a?, b?, c?, d?])?;
            match call.output::<f16>() {
                Some(output) => output.set(index, result.cast_to()),
                None => call.output()?.set(index, result),
            }
        });
        completed(NAME, outcome)
    }
}

#[inline]
fn element(call: &ChainCall<'_, Host>, input: usize, index: [usize; MAX_RANK]) -> Option<f32> {
    macro_rules! first_of {
        ($($type:ty),*) => {
            None$(.or_else(|| Some(call.input::<$type>(input)?.get(index)?.cast_to())))*
        };
    }
    first_of!(f32, f16, bool, i8, u8, i16, i32, i64)
}
