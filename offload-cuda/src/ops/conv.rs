//! Starts convolutions, as products or on kernels of their own.

use tensorlet::hook::{ConvCall, ConvGeometry, FloatConvCall, FusedConvCall, Operand, Overlap};
use tensorlet::{Activation, DType};

use super::conv_format::{Arithmetic, ConvKernel, Order, is_depthwise};
use super::epilogue::{Epilogue, PlacedEpilogue};
use super::product::{A, B, Loop, Product};
use crate::launch::{Axis, Pointers, Strided, narrow};
use crate::{Cuda, Device, Error, Result};

pub(super) const NAME: &str = "conv";

/// A convolution of any type, as the kernels see it.
#[derive(Clone, Copy)]
pub(super) struct Layer<'a> {
    pub(super) conv: &'a ConvGeometry,
    /// Of the input and of the weights.
    pub(super) dtypes: [DType; 2],
    pub(super) zero_points: [i8; 2],
    pub(super) images: usize,
    pub(super) input: Strided<4>,
    pub(super) filter: Strided<4>,
    /// `None` for weights that are an input, and so may lie anyhow.
    pub(super) order: Option<Order>,
    pub(super) output: Strided<4>,
    pub(super) residual_strides: [i64; 4],
}

impl Cuda {
    pub(crate) fn launch_conv(&self, kernel: &ConvKernel, call: &ConvCall<'_, Device>) -> Result<()> {
        let (bound, [input], output) = (call.bound(), call.bound().inputs(), call.bound().output());
        let is_for_kernel =
            bound.needs().packed_bytes() == kernel.format(bound.op()).bytes && kernel.takes(bound);
        if !is_for_kernel || bound.overlaps() != [Overlap::Never] {
            return Err(Error::wrong_kernel(NAME));
        }
        self.with_pointers(call, |at| {
            let (layer, records) =
                kernel.layer(bound.op(), [input, output], [at.inputs[0], at.output, at.packed]);
            // SAFETY: the operands are the call's, and the packed bytes are as many as the format's.
            unsafe {
                if let Arithmetic::Direct(direct) = kernel.arithmetic {
                    return self.launch_direct(&layer, direct, records, kernel.range);
                }
                self.launch_layer(
                    &layer,
                    &kernel.activating(self.epilogue(NAME, at.output, output.dtype())?, records),
                )
            }
        })
    }

    pub(crate) fn launch_fused_conv(
        &self,
        kernel: &ConvKernel,
        call: &FusedConvCall<'_, Device>,
    ) -> Result<()> {
        let (bound, [input, residual, _], output) =
            (call.bound(), call.bound().inputs(), call.bound().output());
        let (conv, fused) = (&bound.op().conv, bound.op().epilogue);
        if bound.needs().packed_bytes() != kernel.format(conv).bytes || !kernel.takes_fused(bound) {
            return Err(Error::wrong_kernel(NAME));
        }
        self.with_pointers(call, |at| {
            let (mut layer, records) =
                kernel.layer(conv, [input, output], [at.inputs[0], at.output, at.packed]);
            if fused.residual.is_some() {
                layer.residual_strides = Strided::new(at.inputs[1], residual).strides;
            }
            let epilogue = kernel.activating(self.epilogue(NAME, at.output, output.dtype())?, records);
            let epilogue =
                epilogue.followed_by(NAME, fused, (at.inputs[1], residual.dtype()), at.inputs[2])?;
            // SAFETY: as for a plain convolution. Binding checked the residual's dims and the table's length.
            unsafe { self.launch_layer(&layer, &epilogue) }
        })
    }

    pub(crate) fn launch_float_conv(
        &self,
        activation: Activation,
        call: &FloatConvCall<'_, Device>,
    ) -> Result<()> {
        let bound = call.bound();
        self.with_pointers(call, |Pointers { inputs, output, .. }| {
            let [input, filter, bias] = std::array::from_fn(|i| Strided::new(inputs[i], &bound.inputs()[i]));
            let layer = Layer {
                conv: bound.op(),
                dtypes: [DType::F32; 2],
                zero_points: [0; 2],
                images: bound.output().layout().dims()[0],
                input,
                filter,
                order: None,
                output: Strided::new(output, bound.output()),
                residual_strides: [0; 4],
            };
            let epilogue =
                self.epilogue(NAME, output, DType::F32)?.biased(bias.pointer, bias.strides[3], activation);
            // SAFETY: the operands are the call's.
            unsafe { self.launch_layer(&layer, &epilogue) }
        })
    }

    /// # Safety
    /// The parts of both are memory that `with_pointers` is lending, with the dims that the geometry gives.
    pub(super) unsafe fn launch_layer(&self, layer: &Layer<'_>, epilogue: &Epilogue) -> Result<()> {
        // SAFETY: the caller's promise, and the product's loops are the geometry's.
        unsafe {
            if is_depthwise(layer.conv) {
                self.launch_depthwise(layer, epilogue)
            } else if let Some(tile) = self.stem_tile(layer) {
                self.launch_stem(layer, tile, epilogue)
            } else {
                self.launch_product(&layer.product()?, epilogue)
            }
        }
    }
}

impl ConvKernel {
    /// Takes the addresses of the input, the output and the packed bytes. Also gives that of the records.
    fn layer<'a>(
        &self,
        conv: &'a ConvGeometry,
        [input, output]: [&Operand<4>; 2],
        at: [u64; 3],
    ) -> (Layer<'a>, u64) {
        let format = self.format(conv);
        let (records, filter) = format.place(at[2]);
        let layer = Layer {
            conv,
            dtypes: [input.dtype(), self.dtype()],
            zero_points: self.zero_points,
            images: output.layout().dims()[0],
            input: Strided::new(at[0], input),
            filter,
            order: Some(format.order),
            output: Strided::new(at[1], output),
            residual_strides: [0; 4],
        };
        (layer, records)
    }

    /// Adds the layer's own bias, requantisation and activation.
    fn activating(&self, epilogue: Epilogue, records: u64) -> Epilogue {
        match self.arithmetic {
            Arithmetic::Int8(how) => epilogue.requantizing(how, records, self.range),
            _ => epilogue.biased(records, size_of::<f32>() as i64, self.activation),
        }
    }
}

impl Layer<'_> {
    pub(super) fn outputs(&self) -> Result<u32> {
        let [rows, columns] = self.conv.axes.map(|axis| axis.positions);
        narrow(NAME, "the number of outputs", self.images * rows * columns * self.conv.filters())
    }

    pub(super) fn window(&self) -> Result<[Axis; 2]> {
        Ok([Axis::new(NAME, self.conv.axes[0])?, Axis::new(NAME, self.conv.axes[1])?])
    }

    /// For a kernel that names a pixel by its image, row and column, and takes `width` channels a thread.
    pub(super) fn place(&self, epilogue: &Epilogue, width: u32) -> PlacedEpilogue {
        epilogue.placed([Loop::ONCE; 3], self.pixels(), self.filters(), width)
    }

    /// An axis of the output, on which the input's stride is `x`.
    fn along(&self, axis: usize, len: usize, x: i64) -> Loop {
        Loop { len, strides: [x, 0, self.output.strides[axis], self.residual_strides[axis]] }
    }

    fn pixels(&self) -> [Loop; 3] {
        let (x, [rows, columns]) = (self.input.strides, self.conv.axes);
        [
            self.along(0, self.images, x[0]),
            self.along(1, rows.positions, times(x[1], rows.stride)),
            self.along(2, columns.positions, times(x[2], columns.stride)),
        ]
    }

    /// Those of a group.
    fn filters(&self) -> Loop {
        let mut filters = self.along(3, self.conv.group_filters, 0);
        filters.strides[B] = self.filter.strides[0];
        filters
    }

    fn product(&self) -> Result<Product> {
        let ConvGeometry { axes, groups, group_channels, group_filters, .. } = *self.conv;
        let (x, w) = (self.input.strides, self.filter.strides);
        let taps = |axis: usize| Loop {
            len: axes[axis].size,
            strides: [times(x[axis + 1], axes[axis].dilation), w[axis + 1], 0, 0],
        };
        let (mut rows, columns) = (self.pixels(), self.filters());
        let mut depths = [taps(0), taps(1), Loop { len: group_channels, strides: [x[3], w[3], 0, 0] }];

        let is_padded = axes.iter().any(|axis| {
            let last = axis.positions.saturating_sub(1) * axis.stride + (axis.size - 1) * axis.dilation;
            axis.before > 0 || last >= axis.len
        });
        if !is_padded {
            [rows, depths] = [rows, depths].map(|loops| Loop::three(&Loop::merged(loops)).unwrap_or(loops));
        }
        let corner = times(x[1], axes[0].before).wrapping_add(times(x[2], axes[1].before));
        let mut by_group = columns.strides.map(|stride| times(stride, group_filters));
        by_group[A] = times(x[3], group_channels);
        Ok(Product {
            op: NAME,
            dtype: self.dtypes[1],
            rounds_a: self.dtypes[0] != self.dtypes[1],
            pointers: [self.input.pointer.wrapping_sub(corner as u64), self.filter.pointer],
            batches: [Loop::ONCE, Loop::ONCE, Loop { len: groups, strides: by_group }],
            rows,
            columns,
            depths,
            window: is_padded.then_some(self.window()?),
            padding: self.zero_points[0],
            // The bias has the terms of the input's.
            zero_points: [0, self.zero_points[1].into()],
            b_is_packed: self.order == Some(Order::Rows),
        })
    }
}

fn times(stride: i64, count: usize) -> i64 {
    stride.wrapping_mul(count as i64)
}
