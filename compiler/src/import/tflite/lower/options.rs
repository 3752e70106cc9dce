//! Options that several operators share.

use tensorlet::Activation;
use tensorlet::op::{Padding, Window};

use crate::build::{Result, damaged, unsupported};

/// The code of an activation that only recurrent operators take.
pub(super) const TANH: u8 = 4;

pub(super) fn activation(code: u8) -> Result<Activation> {
    match code {
        0 => Ok(Activation::None),
        1 => Ok(Activation::Relu),
        2 => Ok(Activation::ReluN1To1),
        3 => Ok(Activation::Relu6),
        TANH => Err(unsupported!("a fused TANH is not supported")),
        5 => Err(unsupported!("a fused SIGN_BIT is not supported")),
        _ => Err(damaged!("there is no fused activation {code}")),
    }
}

/// Each pair is `[height, width]`.
pub(super) fn window(size: [usize; 2], padding: u8, stride: [i32; 2], dilation: [i32; 2]) -> Result<Window> {
    let padding = match padding {
        0 => Padding::Same,
        1 => Padding::Valid,
        _ => return Err(damaged!("there is no padding {padding}")),
    };
    Ok(Window::new(size)
        .stride(positive("stride", stride)?)
        .dilation(positive("dilation", dilation)?)
        .padding(padding))
}

pub(super) fn positive(what: &str, pair: [i32; 2]) -> Result<[usize; 2]> {
    if pair.iter().any(|&value| value <= 0) {
        return Err(damaged!("an operator has {what} {pair:?}"));
    }
    Ok(pair.map(|value| value as usize))
}

/// An axis that may count from the end.
pub(super) fn axis(index: i64, rank: usize) -> Result<usize> {
    let axis = if index < 0 { rank.checked_add_signed(index as isize) } else { Some(index as usize) };
    axis.filter(|&axis| axis < rank)
        .ok_or_else(|| unsupported!("axis {index} is out of range for rank {rank}"))
}
