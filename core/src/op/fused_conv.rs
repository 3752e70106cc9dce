//! A convolution joined to the elementwise ops that follow it.

use super::conv::{BoundConv, NAME};
use super::{Add, Conv, ConvGeometry, Math};
use crate::call::{Bound, Call, Needs, Operand, Overlap};
use crate::{Activation, DType, Error, ErrorKind};

/// What a kernel does to each result of a convolution before it stores it. The convolution's own bias, requantisation
/// and activation come first, then the function, then the residual, and last a cast to the output's type.
///
/// Quantised values keep the bits that the separate ops give. Floats stay in `f32` until the cast.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Epilogue {
    /// It is applied to each result.
    pub function: Option<Function>,
    /// How the residual is added.
    pub residual: Option<Residual>,
}

/// The function of an [`Epilogue`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Function {
    /// Of a float.
    Math(Math),
    /// An int8 result, read as unsigned, is its index in a table of 256 entries of the output's type.
    Table,
}

/// The addition of an [`Epilogue`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Residual {
    /// Of `f16` or `f32` values. The activation limits the sum.
    Float(Activation),
    /// Of int8 values. The convolution's side is the left one.
    Quantized(Add),
}

/// A convolution with an [`Epilogue`]. No backend need run it: a scheduler asks for a kernel, and else keeps the
/// separate ops, which define the result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FusedConv<C = Conv> {
    /// A [`Conv`] or, once bound, its geometry.
    pub conv: C,
    /// What follows it.
    pub epilogue: Epilogue,
    /// Whether a kernel may round the weights and the input to `f16`. Sums are still `f32`.
    pub is_half: bool,
}

/// A validated [`FusedConv`]. Its inputs are the image, the residual and the table.
pub type BoundFusedConv = Bound<FusedConv<ConvGeometry>, 3, 4>;
/// A run of [`FusedConv`].
pub type FusedConvCall<'a, M> = Call<'a, FusedConv<ConvGeometry>, 3, 4, M>;

impl FusedConv {
    /// Validates the operands. Any operand may stand in for a residual or a table that the epilogue does not read.
    pub fn bind(&self, inputs: [&Operand; 3], output: &Operand) -> Result<BoundFusedConv, Error> {
        use DType::{F16, F32, I8, U8};
        let ([image, residual, table], mut epilogue) = (inputs, self.epilogue);
        let among = |what, operand: &Operand, dtypes: &[DType]| match operand.dtype() {
            found if dtypes.contains(&found) => Ok(()),
            found => Err(Error::new(NAME, ErrorKind::DType { what, found })),
        };
        let floats: &[DType] = if self.is_half { &[F16, F32] } else { &[F32] };
        let (image_types, output_types): (&[DType], &[DType]) = match (epilogue.function, epilogue.residual) {
            (None, None) if image.dtype() == I8 => (&[I8], &[I8]),
            (None | Some(Function::Math(_)), None | Some(Residual::Float(_))) => (floats, &[F16, F32]),
            (Some(Function::Table), None) => (&[I8], &[I8, U8, F32]),
            (None | Some(Function::Table), Some(Residual::Quantized(_))) => (&[I8], &[I8]),
            _ => (&[], &[]),
        };
        among("input", image, image_types)?;
        among("output", output, output_types)?;
        let geometry = *self.conv.bind_as([image.dtype(), output.dtype()], image, output)?.op();

        if epilogue.function == Some(Function::Table) {
            table.expect_dtype(NAME, "the table", output.dtype())?;
            table.with_rank(NAME)?.expect_dims(NAME, "the table", [1, 1, 1, 256])?;
            ensure!(table.layout().is_contiguous(), NAME, ErrorKind::NeedsCopy { dims: table.shape() });
        }
        if let Some(addition) = &mut epilogue.residual {
            among("the residual", residual, output_types)?;
            residual.expect_dims(NAME, "the residual", output.layout().dims())?;
            if let Residual::Quantized(add) = addition {
                *add = add.bind(output, residual, output)?.op().op;
            }
        }
        let fused = FusedConv { conv: geometry, epilogue, is_half: self.is_half };
        let inputs = [image.with_rank(NAME)?, residual.with_rank(NAME)?, table.with_rank(NAME)?];
        Ok(Bound::new(NAME, fused, inputs, output.with_rank(NAME)?)?.needing(Needs::new(0, 0)))
    }
}

impl BoundFusedConv {
    /// Records what the kernel that will run this op needs. The output may lie between the pixels of an input, as two
    /// parts of one concatenation do.
    pub const fn needing(self, needs: Needs) -> Self {
        self.with_workspace(needs, [Overlap::Interleaved; 3])
    }

    /// The convolution alone, from int8 to int8 or from `f32` to `f32`. Weights are checked and packed for it.
    pub fn unfused(&self) -> Result<BoundConv, Error> {
        let dtype = if self.inputs()[0].dtype() == DType::I8 { DType::I8 } else { DType::F32 };
        let [input, output] = [&self.inputs()[0], self.output()].map(|it| Operand::new(dtype, it.layout()));
        let conv = Bound::new(NAME, self.op().conv, [input?.with_rank(NAME)?], output?.with_rank(NAME)?)?;
        #[cfg(feature = "rayon")]
        let conv = self.cut().map_or(conv, |cut| conv.with_cut(cut));
        Ok(conv.for_kernel(self.needs(), [Overlap::Never]))
    }
}
