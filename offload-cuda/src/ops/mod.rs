//! Chooses and starts the kernel for each family of ops.

mod attention;
mod cells;
mod chain;
mod contraction;
mod conv;
mod conv_direct;
mod conv_format;
mod copy;
mod depthwise;
mod fft;
mod fold;
mod forest;
mod functions;
mod gemm;
mod grid_sample;
mod indexing;
mod lines;
mod lookup;
mod lstm;
mod map;
mod normalization;
mod ordered;
mod pixels;
mod pool;
mod product;
mod quantized;
mod quantized_matmul;
mod resize;
mod rows;
mod sum;
mod suppression;
mod teams;
mod walk;

pub(crate) use attention::ATTENTION_SIZES;
pub(crate) use conv_format::ConvKernel;
