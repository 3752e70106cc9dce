//! Recurrent layers. Each updates its state in place, so that must come from `Builder::updatable`.

mod activation;
mod lstm;
mod svdf;
mod time_weights;

pub(crate) use self::activation::CellActivation;
pub(crate) use self::lstm::{GATES, LstmLayer, Sequence};
pub(crate) use self::svdf::SvdfLayer;
