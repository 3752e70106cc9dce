//! How generated code names a convolution's kernel.

use tensorlet::hook::ConvKernel;

use super::literal::Literal;

/// The expression `bound`, with the kernel's workspace and overlap worked out again in `const`.
pub(super) fn attach(kernel: &ConvKernel, bound: &str) -> String {
    format!("{}.attach({bound})", kernel.literal())
}

impl Literal for ConvKernel {
    fn literal(&self) -> String {
        match self {
            Self::Int8(kernel) => {
                let (set, nest, finish, scales) = kernel.parts();
                format!(
                    "ConvKernel::Int8(Int8Kernel::new(KernelSet::{set:?}, Nest::{nest:?}, Finish::{finish:?}, Scales::{scales:?}))"
                )
            }
            Self::Quad(kernel) => {
                let (set, panels, stored, rounding) = kernel.parts();
                format!(
                    "ConvKernel::Quad(QuadKernel::new(KernelSet::{set:?}, Panels::{panels:?}, DType::{stored:?}, Rounding::{rounding:?}))"
                )
            }
            Self::Staged(kernel) => {
                let (set, panels, finish) = kernel.parts();
                format!(
                    "ConvKernel::Staged(StagedKernel::new(KernelSet::{set:?}, Panels::{panels:?}, Finish::{finish:?}))"
                )
            }
            Self::Float(kernel) => {
                let (set, panels) = kernel.parts();
                format!("ConvKernel::Float(FloatKernel::new(KernelSet::{set:?}, Panels::{panels:?}))")
            }
            Self::Widening(kernel) => {
                let (panels, stored, scales) = kernel.parts();
                format!(
                    "ConvKernel::Widening(WideningKernel::new(Panels::{panels:?}, DType::{stored:?}, Scales::{scales:?}))"
                )
            }
        }
    }
}
