//! The activation within a recurrent layer.

use tensorlet::Activation;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum CellActivation {
    Tanh,
    Clamp(Activation),
}
