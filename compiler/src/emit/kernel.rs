//! How generated code names a convolution's kernel: by the path of its running half, so that firmware links
//! no packer and no chooser.

use tensorlet::hook::ConvKernel;

use super::literal::Literal;

/// The expression `bound`, with the kernel's workspace and overlap worked out again in `const`.
pub(super) fn attach(kernel: &ConvKernel, bound: &str) -> String {
    format!("kernels::{kernel}::attach({bound}, Scales::{:?})", kernel.spec().scales)
}

impl Literal for ConvKernel {
    fn literal(&self) -> String {
        format!("kernels::{self}::kernel(Scales::{:?})", self.spec().scales)
    }
}
