//! Chains of elementwise ops. Every op here is one that IEEE 754 fixes, so any number of them must give the same bits.

use tensorlet::hook::{Addresses, Call, Chain, Link, Operand, Run, Term};
use tensorlet::op::{Binary, Math, Unary};
use tensorlet::{Element, MAX_RANK, Storage, StorageMut, Tensor, f16};
use tensorlet_suite::Random;

use super::scene::Scene;
use crate::agreement::Agreement::Exact;
use crate::checker::Checker;

pub(super) fn check(check: &mut Checker) {
    for_types!(chains::<f32, _>(check), [bool, i8, u8, i16, i32, i64, f32]);
    for_types!(chains::<f16, _>(check), [f16, f32]);
}

/// Two inputs hold `f32`, one `f16` and one `X`.
fn chains<Y: Element, X: Element>(check: &mut Checker) {
    for scene in Scene::all(check) {
        check.case(format_args!("chain of {} to {} {scene:?}", X::DTYPE, Y::DTYPE), &|gpu, random| {
            let (a, b) = (scene.first::<X>(random), scene.second::<f32>(random));
            let (c, d) = (scene.first::<f16>(random), scene.first::<f32>(random));
            let mut links = vec![Link::Load(Term::Input(0))];
            links.extend((1..random.size(1..=Chain::MAX_LINKS)).map(|_| link(random)));
            let chain = Chain::new(&links).ok_or("the chain is too long")?;
            agree!(gpu, Exact, [a, b, c, d] => scene.output::<Y>(random), |on, y| {
                run(on, &chain, [erased(a)?, erased(b)?, erased(c)?, erased(d)?], y)
            })
        });
    }
}

fn link(random: &mut Random) -> Link {
    use Binary::{Add, Div, Max, Min, Mul, Sub};
    let op = random.pick(&[Add, Sub, Mul, Div, Min, Max]);
    let [first, second] = [(); 2].map(|()| match random.size(0..=Chain::INPUTS + 1) {
        index @ ..Chain::INPUTS => Term::Input(index as u8),
        Chain::INPUTS => Term::Kept,
        _ => Term::Constant(random.int(-12..=12) as f32 / 4.0),
    });
    let unary = random.pick(&[Unary::Neg, Unary::Abs, Unary::Square, Unary::Relu]);
    let math = random.pick(&[Math::Round, Math::HardSwish, Math::LeakyRelu(0.2), Math::Clamp(-1.0, 6.0)]);
    random.pick(&[
        Link::Keep,
        Link::Unary(unary),
        Link::Math(math),
        Link::Binary(op, first),
        Link::Reversed(op, first),
        Link::Select(first, second),
    ])
}

type Erased<M> = (Operand, <M as tensorlet::Memory>::Address);

fn erased<S: Storage>(tensor: &Tensor<S, MAX_RANK>) -> Result<Erased<S::Memory>, tensorlet::Error> {
    Ok((Operand::new(S::Element::DTYPE, tensor.layout())?, tensor.address()))
}

/// Only a schedule makes chains, so `Backend` has no method for them.
fn run<B: Run<Chain>>(
    backend: &mut B,
    chain: &Chain,
    inputs: [Erased<B::Memory>; Chain::INPUTS],
    y: &mut Tensor<impl StorageMut<Memory = B::Memory>, MAX_RANK>,
) -> Result<(), B::Error> {
    let [a, b, c, d] = inputs.each_ref().map(|(operand, _)| operand);
    let (bound, output) = (chain.bind(a, b, c, d, &erased(y)?.0)?, y.address_mut());
    let addresses = Addresses { inputs: inputs.map(|(_, at)| at), output, packed: output, scratch: output };
    // SAFETY: each operand describes a tensor of its own that outlives the call, and a chain needs no other memory.
    backend.run(unsafe { Call::new(&bound, addresses) })
}
