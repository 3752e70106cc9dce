//! From TFLite's operators to the graph's ops. Each function here infers its output's shape.

mod batch_space;
mod control;
mod conv;
mod elementwise;
mod filter;
mod fully_connected;
mod gather;
mod join;
mod matmul;
mod movement;
mod nearest;
mod normalize;
mod options;
mod pad;
mod pool;
mod recurrent;
mod reduce;
mod reorder;
mod repeat;
mod reshape;
mod shape;
mod slice;
mod stages;
mod transpose_conv;

use tensorlet::op::{Binary, Compare, Extreme, Math, Reduce};

use super::decode::lowering::{Lower, Lowering};
use crate::build::Result;

type Function = fn(&mut Lowering<'_, '_>) -> Result<()>;

/// Every operator that can run.
const OPERATORS: &[(&str, Function)] = &[
    ("ABS", elementwise::abs),
    ("ADD", elementwise::add),
    ("ADD_N", elementwise::add_n),
    ("ARG_MAX", |it| reduce::index_of(it, Extreme::Max)),
    ("ARG_MIN", |it| reduce::index_of(it, Extreme::Min)),
    ("AVERAGE_POOL_2D", |it| pool::pool(it, false)),
    ("BATCH_MATMUL", matmul::batch_matmul),
    ("BATCH_TO_SPACE_ND", batch_space::batch_to_space),
    ("BROADCAST_ARGS", shape::broadcast_args),
    ("BROADCAST_TO", repeat::broadcast_to),
    ("CAST", elementwise::cast),
    ("CEIL", |it| elementwise::of_floats(it, Math::Ceil)),
    ("CONCATENATION", join::concatenation),
    ("CONV_2D", conv::conv_2d),
    ("COS", |it| elementwise::of_floats(it, Math::Cos)),
    ("DEPTHWISE_CONV_2D", conv::depthwise_conv_2d),
    ("DEPTH_TO_SPACE", reorder::depth_to_space),
    ("DEQUANTIZE", |it| if filter::defer_dequantize(it)? { Ok(()) } else { elementwise::dequantize(it) }),
    ("DIV", elementwise::div),
    ("ELU", elementwise::elu),
    ("EMBEDDING_LOOKUP", gather::embedding_lookup),
    ("EQUAL", |it| elementwise::compare(it, Compare::Eq)),
    ("EXP", elementwise::exp),
    ("EXPAND_DIMS", reshape::expand_dims),
    ("FILL", repeat::fill),
    ("FLOOR", |it| elementwise::of_floats(it, Math::Floor)),
    ("FLOOR_DIV", |it| elementwise::floor_division(it, Binary::FloorDiv)),
    ("FLOOR_MOD", |it| elementwise::floor_division(it, Binary::FloorRem)),
    ("FULLY_CONNECTED", fully_connected::fully_connected),
    ("GATHER", gather::gather),
    ("GELU", elementwise::gelu),
    ("GREATER", |it| elementwise::compare(it, Compare::Gt)),
    ("GREATER_EQUAL", |it| elementwise::compare(it, Compare::Ge)),
    ("HARD_SWISH", elementwise::hard_swish),
    ("L2_NORMALIZATION", normalize::l2_normalization),
    ("LEAKY_RELU", elementwise::leaky_relu),
    ("LESS", |it| elementwise::compare(it, Compare::Lt)),
    ("LESS_EQUAL", |it| elementwise::compare(it, Compare::Le)),
    ("LOG", elementwise::log),
    ("LOGICAL_AND", elementwise::and),
    ("LOGICAL_NOT", elementwise::not),
    ("LOGICAL_OR", elementwise::or),
    ("LOGISTIC", elementwise::logistic),
    ("LOG_SOFTMAX", normalize::log_softmax),
    ("MAXIMUM", |it| elementwise::extreme(it, Binary::Max)),
    ("MAX_POOL_2D", |it| pool::pool(it, true)),
    ("MEAN", |it| reduce::sum(it, Reduce::Mean)),
    ("MINIMUM", |it| elementwise::extreme(it, Binary::Min)),
    ("MIRROR_PAD", pad::mirror_pad),
    ("MUL", elementwise::mul),
    ("NEG", elementwise::neg),
    ("NOT_EQUAL", |it| elementwise::compare(it, Compare::Ne)),
    ("PACK", join::pack),
    ("PAD", pad::pad),
    ("PADV2", pad::pad),
    ("PRELU", elementwise::prelu),
    ("QUANTIZE", elementwise::quantize),
    ("RANGE", shape::range),
    ("RANK", shape::rank),
    ("REDUCE_ALL", |it| reduce::logical(it, Reduce::Min)),
    ("REDUCE_ANY", |it| reduce::logical(it, Reduce::Max)),
    ("REDUCE_MAX", |it| reduce::extreme(it, Reduce::Max)),
    ("REDUCE_MIN", |it| reduce::extreme(it, Reduce::Min)),
    ("REDUCE_PROD", reduce::product),
    ("RELU", |it| elementwise::relu(it, [0.0, f32::INFINITY])),
    ("RELU6", |it| elementwise::relu(it, [0.0, 6.0])),
    ("RELU_0_TO_1", |it| elementwise::relu(it, [0.0, 1.0])),
    ("RELU_N1_TO_1", |it| elementwise::relu(it, [-1.0, 1.0])),
    ("RESHAPE", reshape::reshape),
    ("RESIZE_BILINEAR", pool::resize_bilinear),
    ("RESIZE_NEAREST_NEIGHBOR", nearest::resize),
    ("REVERSE_V2", reorder::reverse),
    ("ROUND", |it| elementwise::of_floats(it, Math::Round)),
    ("RSQRT", elementwise::rsqrt),
    ("SELECT", elementwise::select),
    ("SELECT_V2", elementwise::select_v2),
    ("SHAPE", shape::shape),
    ("SIN", |it| elementwise::of_floats(it, Math::Sin)),
    ("SLICE", slice::slice),
    ("SOFTMAX", normalize::softmax),
    ("SPACE_TO_BATCH_ND", batch_space::space_to_batch),
    ("SPACE_TO_DEPTH", reorder::space_to_depth),
    ("SPLIT", slice::split),
    ("SPLIT_V", slice::split_v),
    ("SQRT", elementwise::sqrt),
    ("SQUARE", elementwise::square),
    ("SQUARED_DIFFERENCE", elementwise::squared_difference),
    ("SQUEEZE", reshape::squeeze),
    ("STRIDED_SLICE", slice::strided_slice),
    ("SUB", elementwise::sub),
    ("SUM", |it| reduce::sum(it, Reduce::Sum)),
    ("SVDF", recurrent::svdf),
    ("TANH", elementwise::tanh),
    ("TILE", repeat::tile),
    ("TRANSPOSE", reorder::transpose),
    ("TRANSPOSE_CONV", transpose_conv::transpose_conv),
    ("UNIDIRECTIONAL_SEQUENCE_LSTM", recurrent::lstm),
    ("UNPACK", slice::unpack),
    ("ZEROS_LIKE", repeat::zeros_like),
];

fn all() -> impl Iterator<Item = (&'static str, Lower)> {
    let plain = OPERATORS.iter().map(|&(name, function)| (name, Lower::Assigning(function)));
    plain.chain(control::OPERATORS.iter().copied())
}

/// The names of the operators that can run, in alphabetical order.
pub fn operators() -> impl Iterator<Item = &'static str> {
    all().map(|(name, _)| name).collect::<std::collections::BTreeSet<_>>().into_iter()
}

pub(super) fn find(name: &str) -> Option<Lower> {
    all().find(|&(known, _)| known == name).map(|(_, lower)| lower)
}
