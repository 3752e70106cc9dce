//! The op interface, as its users see it.

use super::{PreparedConv, Run, RunAll, ops, prepared};
use crate::call::{Source, Target, submit, submit_with_scratch, with_scratch};
use crate::op::{
    Add, Arithmetic, Attended, Attention, Binary, BinaryMath, Bitwise, Combine, Compare, Contract, Conv,
    Convert, Extreme, Fft, FloatConv, Forest, Gate, GridSample, L2Normalize, Lookup, Lstm, Math, Matmul,
    Needs, Pool, Pooled, Preprocess, Ravel, Recurrent, Reduce, Resize, Scaled, Softmax, Sum, Summed,
    Suppression, Unary, Weights, fold, preprocess,
};
use crate::{
    Activation, Code, Dims, Element, Error, ErrorKind, Float, Integer, Layout, Number, Storage, StorageMut,
    Tensor, View, ViewMut,
};

/// Runs ops on tensors in its memory. Every backend gives the same integers, and floats that differ
/// only by rounding.
///
/// Generic code names that [`Memory`](crate::Memory) as `B::Memory`, and the error as `B::Error`, which any
/// [`Error`] converts to. Operands may have any strides, and up to [`MAX_RANK`](crate::MAX_RANK) axes.
///
/// Work may be queued: only [`read`](Self::read) and [`sync`](Self::sync) wait for it. Every method
/// validates its operands first, so one that is refused writes nothing.
///
/// ```
/// use tensorlet::op::{Conv, Weights};
/// use tensorlet::{Arena, Backend, Cpu, Quantization, Tensor};
///
/// let (matrix, input, mut output) = ([1, 2, 3, -1, 0, 1], [10, 20, 30], [0; 2]);
/// let x = Tensor::from_slice(&input, [3])?;
/// let mut y = Tensor::from_mut_slice(&mut output, [2])?;
///
/// let unit = Quantization::new(1.0, 0);
/// let weights = Weights::fully_connected(Tensor::from_slice(&matrix, [2, 3])?, &[0.5], unit, unit);
/// let (mut packed, mut scratch) = (Arena::<128>::new(), Arena::<32>::new());
///
/// let mut cpu = Cpu::new();
/// let layer = Conv::fully_connected(2);
/// let layer = cpu.prepare_conv(&layer, &weights, x.layout(), y.layout(), packed.view_mut())?;
/// cpu.conv(&layer, &x, &mut y, &mut scratch.view_mut())?;
/// assert_eq!(output, [70, 10]);
/// # Ok::<(), tensorlet::Error>(())
/// ```
pub trait Backend: RunAll {
    /// Copies `values` from the host into a contiguous tensor of as many elements.
    fn write<T: Element, const R: usize>(
        &mut self,
        tensor: &mut Tensor<impl StorageMut<Element = T, Memory = Self::Memory>, R>,
        values: &[T],
    ) -> Result<(), Self::Error> {
        check_transfer("write", tensor.layout(), values.len())?;
        self.upload(tensor.view_mut().reshape_mut([values.len()])?, values)
    }

    /// Waits for queued work, then copies a contiguous tensor into as many `values` on the host.
    fn read<T: Element, const R: usize>(
        &mut self,
        tensor: &Tensor<impl Storage<Element = T, Memory = Self::Memory>, R>,
        values: &mut [T],
    ) -> Result<(), Self::Error> {
        check_transfer("read", tensor.layout(), values.len())?;
        self.download(tensor.view().reshape([values.len()])?, values)
    }

    /// Waits for queued work, and reports its first failure.
    fn sync(&mut self) -> Result<(), Self::Error> {
        self.finish()
    }

    /// The memory that [`prepare_conv`](Self::prepare_conv) and [`conv`](Self::conv) will want.
    fn conv_needs<X: Element, Y: Element, const R: usize>(
        &self,
        conv: &Conv,
        weights: &Weights<'_, X, Y>,
        input: &Layout<R>,
        output: &Layout<R>,
    ) -> Result<Needs, Error> {
        let conv = prepared::bind::<X, Y, R>(conv, input, output)?;
        Ok(self.choose_conv(&conv, &weights.erased().check(&conv)?).1.needs())
    }

    /// Repacks `weights` into `memory`, for operands with these dims and strides.
    fn prepare_conv<'m, X: Element, Y: Element, const R: usize>(
        &mut self,
        conv: &Conv,
        weights: &Weights<'_, X, Y>,
        input: &Layout<R>,
        output: &Layout<R>,
        memory: ViewMut<'m, u8, 1, Self::Memory>,
    ) -> Result<PreparedConv<'m, Self, X, Y>, Self::Error> {
        PreparedConv::new(self, &prepared::bind::<X, Y, R>(conv, input, output)?, weights, memory)
    }

    /// Runs a prepared convolution, depthwise convolution or fully connected layer.
    fn conv<X: Element, Y: Element, const R: usize>(
        &mut self,
        conv: &PreparedConv<'_, Self, X, Y>,
        input: &Tensor<impl Storage<Element = X, Memory = Self::Memory>, R>,
        output: &mut Tensor<impl StorageMut<Element = Y, Memory = Self::Memory>, R>,
        scratch: &mut Tensor<impl StorageMut<Element = u8, Memory = Self::Memory>, 1>,
    ) -> Result<(), Self::Error> {
        conv.run(self, input.view(), output.view_mut(), scratch.view_mut())
    }

    /// Resizes an image to the output's height and width.
    fn resize<T: Pooled, const R: usize>(
        &mut self,
        resize: &Resize,
        input: &Tensor<impl Storage<Element = T, Memory = Self::Memory>, R>,
        output: &mut Tensor<impl StorageMut<Element = T, Memory = Self::Memory>, R>,
    ) -> Result<(), Self::Error> {
        let inputs = [Source::of(input)?];
        submit(
            inputs,
            Target::of(output)?,
            |[x], y| resize.bind(x, y),
            |call| Run::<Resize>::run(self, call.writing::<T>("resize")?),
        )
    }

    /// Makes a model's input of a camera's frame. [`Preprocess`] has an example.
    ///
    /// `planes` has the frame's bytes, or for NV12 and NV21 it may have each of the two planes. The output is
    /// `[height, width, channels]` of `i8`, `u8`, `f16` or `f32`, so permute one that has its channels first.
    #[inline(always)]
    fn preprocess<T: Element, const R: usize>(
        &mut self,
        op: &Preprocess,
        planes: &[View<'_, u8, 1, Self::Memory>],
        output: &mut Tensor<impl StorageMut<Element = T, Memory = Self::Memory>, R>,
    ) -> Result<(), Self::Error> {
        let (first, last) = planes.first().zip(planes.last()).ok_or(preprocess::NO_PLANES)?;
        let unpack = op.unpack()?;
        submit(
            [Source::of(first)?, Source::of(last)?],
            Target::of(output)?,
            #[inline(always)]
            |x, y| op.bind(planes.len(), x, y),
            #[inline(always)]
            |call| self.run_generic::<T>(unpack, call),
        )
    }

    /// Pools an image.
    fn pool<T: Pooled, const R: usize>(
        &mut self,
        pool: &Pool,
        input: &Tensor<impl Storage<Element = T, Memory = Self::Memory>, R>,
        output: &mut Tensor<impl StorageMut<Element = T, Memory = Self::Memory>, R>,
    ) -> Result<(), Self::Error> {
        let inputs = [Source::of(input)?];
        submit(
            inputs,
            Target::of(output)?,
            |[x], y| pool.bind(x, y),
            |call| Run::<Pool>::run(self, call.writing::<T>("pool")?),
        )
    }

    /// Adds or subtracts two quantised tensors.
    fn quantized_add<T: Code, const A: usize, const B: usize, const R: usize>(
        &mut self,
        add: &Add,
        lhs: &Tensor<impl Storage<Element = T, Memory = Self::Memory>, A>,
        rhs: &Tensor<impl Storage<Element = T, Memory = Self::Memory>, B>,
        output: &mut Tensor<impl StorageMut<Element = T, Memory = Self::Memory>, R>,
    ) -> Result<(), Self::Error> {
        let inputs = [Source::of(lhs)?, Source::of(rhs)?];
        submit(inputs, Target::of(output)?, |[a, b], y| add.bind(a, b, y), |call| Run::<Add>::run(self, call))
    }

    /// Multiplies, divides or compares two quantised tensors.
    fn quantized_arithmetic<T: Code, const A: usize, const B: usize, const R: usize>(
        &mut self,
        op: &Arithmetic,
        lhs: &Tensor<impl Storage<Element = T, Memory = Self::Memory>, A>,
        rhs: &Tensor<impl Storage<Element = T, Memory = Self::Memory>, B>,
        output: &mut Tensor<impl StorageMut<Memory = Self::Memory>, R>,
    ) -> Result<(), Self::Error> {
        let inputs = [Source::of(lhs)?, Source::of(rhs)?];
        submit(
            inputs,
            Target::of(output)?,
            |[a, b], y| op.bind(a, b, y),
            |call| Run::<Arithmetic>::run(self, call),
        )
    }

    /// Takes the softmax of a quantised tensor's last axis, between the types that `softmax` was made for.
    fn quantized_softmax<X: Code, Y: Code, const R: usize>(
        &mut self,
        softmax: &Softmax,
        input: &Tensor<impl Storage<Element = X, Memory = Self::Memory>, R>,
        output: &mut Tensor<impl StorageMut<Element = Y, Memory = Self::Memory>, R>,
    ) -> Result<(), Self::Error> {
        let inputs = [Source::of(input)?];
        submit(
            inputs,
            Target::of(output)?,
            |[x], y| softmax.bind(x, y),
            |call| Run::<Softmax>::run(self, call),
        )
    }

    /// Scales the rows of an int8 or uint8 tensor's last axis to length 1.
    fn quantized_l2_normalize<T: Code, const R: usize>(
        &mut self,
        normalize: &L2Normalize,
        input: &Tensor<impl Storage<Element = T, Memory = Self::Memory>, R>,
        output: &mut Tensor<impl StorageMut<Element = T, Memory = Self::Memory>, R>,
    ) -> Result<(), Self::Error> {
        let inputs = [Source::of(input)?];
        submit(
            inputs,
            Target::of(output)?,
            |[x], y| normalize.bind(x, y),
            |call| Run::<L2Normalize>::run(self, call),
        )
    }

    /// Multiplies quantised matrices.
    fn quantized_matmul<T: Summed, const A: usize, const B: usize, const R: usize>(
        &mut self,
        matmul: &Matmul,
        lhs: &Tensor<impl Storage<Element = T, Memory = Self::Memory>, A>,
        rhs: &Tensor<impl Storage<Element = T, Memory = Self::Memory>, B>,
        output: &mut Tensor<impl StorageMut<Element = T, Memory = Self::Memory>, R>,
    ) -> Result<(), Self::Error> {
        let inputs = [Source::of(lhs)?, Source::of(rhs)?];
        submit(
            inputs,
            Target::of(output)?,
            |[a, b], y| matmul.bind(a, b, y),
            |call| Run::<Matmul>::run(self, call),
        )
    }

    /// Runs an LSTM from the state in `hidden` and `cell`, and leaves the last step's there.
    fn lstm<T: Recurrent>(
        &mut self,
        lstm: &Lstm,
        gates: &Tensor<impl Storage<Element = T::Cell, Memory = Self::Memory>, 3>,
        weights: &Tensor<impl Storage<Element = T::Weight, Memory = Self::Memory>, 2>,
        hidden: &mut Tensor<impl StorageMut<Element = T, Memory = Self::Memory>, 2>,
        cell: &mut Tensor<impl StorageMut<Element = T::Cell, Memory = Self::Memory>, 2>,
        output: &mut Tensor<impl StorageMut<Element = T, Memory = Self::Memory>, 3>,
    ) -> Result<(), Self::Error> {
        let (hidden, cell) = (Target::of(hidden)?.updated(), Target::of(cell)?.updated());
        let inputs = [Source::of(gates)?, Source::of(weights)?, hidden, cell];
        submit(
            inputs,
            Target::of(output)?,
            |[x, w, h, c], y| lstm.bind(x, w, h, c, y),
            |call| Run::<Lstm>::run(self, call),
        )
    }

    /// Gates a recurrent cell's state. [`Gate`] has an example.
    fn gate(
        &mut self,
        gate: &Gate,
        [a, b, c, d]: [View<'_, f32, 2, Self::Memory>; 4],
        output: &mut Tensor<impl StorageMut<Element = f32, Memory = Self::Memory>, 2>,
    ) -> Result<(), Self::Error> {
        let inputs = [Source::of(&a)?, Source::of(&b)?, Source::of(&c)?, Source::of(&d)?];
        submit(
            inputs,
            Target::of(output)?,
            |[a, b, c, d], y| gate.bind(a, b, c, d, y),
            |call| Run::<Gate>::run(self, call),
        )
    }

    /// Computes on quantised matrices, with the requantisation in `parameters`. [`Scaled`] has an example.
    fn scaled<T: Summed, W: Summed>(
        &mut self,
        scaled: &Scaled,
        lhs: &Tensor<impl Storage<Element = T, Memory = Self::Memory>, 2>,
        rhs: &Tensor<impl Storage<Element = W, Memory = Self::Memory>, 2>,
        parameters: &Tensor<impl Storage<Element = i32, Memory = Self::Memory>, 1>,
        output: &mut Tensor<impl StorageMut<Element = T, Memory = Self::Memory>, 2>,
    ) -> Result<(), Self::Error> {
        let inputs = [Source::of(lhs)?, Source::of(rhs)?, Source::of(parameters)?];
        submit(
            inputs,
            Target::of(output)?,
            |[a, b, p], y| scaled.bind(a, b, p, y),
            |call| Run::<Scaled>::run(self, call),
        )
    }

    /// Adds up or averages a quantised tensor along some axes.
    fn quantized_sum<T: Summed, const R: usize, const Q: usize>(
        &mut self,
        sum: &Sum,
        input: &Tensor<impl Storage<Element = T, Memory = Self::Memory>, R>,
        output: &mut Tensor<impl StorageMut<Element = T, Memory = Self::Memory>, Q>,
    ) -> Result<(), Self::Error> {
        let inputs = [Source::of(input)?];
        submit(inputs, Target::of(output)?, |[x], y| sum.bind(x, y), |call| Run::<Sum>::run(self, call))
    }

    /// Maps each quantised value through a table.
    fn lookup<T: Code, const R: usize>(
        &mut self,
        lookup: &Lookup,
        input: &Tensor<impl Storage<Element: Code, Memory = Self::Memory>, R>,
        table: &Tensor<impl Storage<Element = T, Memory = Self::Memory>, 1>,
        output: &mut Tensor<impl StorageMut<Element = T, Memory = Self::Memory>, R>,
    ) -> Result<(), Self::Error> {
        let inputs = [Source::of(input)?, Source::of(table)?];
        submit(
            inputs,
            Target::of(output)?,
            |[x, t], y| lookup.bind(x, t, y),
            |call| Run::<Lookup>::run(self, call),
        )
    }

    /// Quantises, dequantises or requantises a tensor.
    fn convert<const R: usize>(
        &mut self,
        convert: &Convert,
        input: &Tensor<impl Storage<Memory = Self::Memory>, R>,
        output: &mut Tensor<impl StorageMut<Memory = Self::Memory>, R>,
    ) -> Result<(), Self::Error> {
        let inputs = [Source::of(input)?];
        submit(
            inputs,
            Target::of(output)?,
            |[x], y| convert.bind(x, y),
            |call| Run::<Convert>::run(self, call),
        )
    }

    /// Convolves an `f32` image with a filter of `[filters, height, width, input channels of one group]`.
    fn float_conv<const R: usize>(
        &mut self,
        conv: &Conv,
        activation: Activation,
        input: &Tensor<impl Storage<Element = f32, Memory = Self::Memory>, R>,
        filter: &Tensor<impl Storage<Element = f32, Memory = Self::Memory>, 4>,
        bias: &Tensor<impl Storage<Element = f32, Memory = Self::Memory>, 1>,
        output: &mut Tensor<impl StorageMut<Element = f32, Memory = Self::Memory>, R>,
    ) -> Result<(), Self::Error> {
        let inputs = [Source::of(input)?, Source::of(filter)?, Source::of(bias)?];
        submit(
            inputs,
            Target::of(output)?,
            |x, y| conv.bind_float(x, y),
            |call| self.run_generic::<f32>(FloatConv(activation), call),
        )
    }

    /// Sets every element to `value`.
    #[cfg_attr(inlines_binding, inline(always))]
    fn fill<T: Element, const R: usize>(
        &mut self,
        value: T,
        output: &mut Tensor<impl StorageMut<Element = T, Memory = Self::Memory>, R>,
    ) -> Result<(), Self::Error> {
        ops::fill::<_, T>(self, value, [], Target::of(output)?)
    }

    /// Copies `input`, which broadcasts to the output's dims, as the inputs of every elementwise op do.
    #[cfg_attr(inlines_binding, inline(always))]
    fn copy<T: Element, const A: usize, const R: usize>(
        &mut self,
        input: &Tensor<impl Storage<Element = T, Memory = Self::Memory>, A>,
        output: &mut Tensor<impl StorageMut<Element = T, Memory = Self::Memory>, R>,
    ) -> Result<(), Self::Error> {
        ops::copy::<_, T>(self, [Source::of(input)?], Target::of(output)?)
    }

    /// [Casts](crate::Cast) each element.
    #[cfg_attr(inlines_binding, inline(always))]
    fn cast<X: Element, Y: Element, const A: usize, const R: usize>(
        &mut self,
        input: &Tensor<impl Storage<Element = X, Memory = Self::Memory>, A>,
        output: &mut Tensor<impl StorageMut<Element = Y, Memory = Self::Memory>, R>,
    ) -> Result<(), Self::Error> {
        ops::cast::<_, X, Y>(self, [Source::of(input)?], Target::of(output)?)
    }

    /// Negates, squares or rectifies each number, or takes its magnitude.
    ///
    /// ```
    /// use tensorlet::{Array, Backend, Cpu, op::Unary};
    ///
    /// let mut magnitudes = Array::new([0; 2]);
    /// Cpu::new().unary(Unary::Abs, &Array::new([-3, 4]), &mut magnitudes)?;
    /// assert_eq!(magnitudes, Array::new([3, 4]));
    /// # Ok::<(), tensorlet::Error>(())
    /// ```
    #[inline(always)]
    fn unary<T: Number, const A: usize, const R: usize>(
        &mut self,
        op: Unary,
        input: &Tensor<impl Storage<Element = T, Memory = Self::Memory>, A>,
        output: &mut Tensor<impl StorageMut<Element = T, Memory = Self::Memory>, R>,
    ) -> Result<(), Self::Error> {
        ops::unary::<_, T>(self, op, [Source::of(input)?], Target::of(output)?)
    }

    /// As [`unary`](Self::unary), in place.
    #[inline(always)]
    fn unary_in_place<T: Number, const R: usize>(
        &mut self,
        op: Unary,
        tensor: &mut Tensor<impl StorageMut<Element = T, Memory = Self::Memory>, R>,
    ) -> Result<(), Self::Error> {
        let (input, output) = Target::of(tensor)?.in_place();
        ops::unary::<_, T>(self, op, [input], output)
    }

    /// Applies a function of floats, such as a square root or an activation, to each element.
    ///
    /// ```
    /// use tensorlet::{Array, Backend, Cpu, op::Math};
    ///
    /// let mut roots = Array::new([0.0_f32; 2]);
    /// Cpu::new().math(Math::Sqrt, &Array::new([9.0, 16.0]), &mut roots)?;
    /// assert_eq!(roots, Array::new([3.0, 4.0]));
    /// # Ok::<(), tensorlet::Error>(())
    /// ```
    #[inline(always)]
    fn math<T: Float, const A: usize, const R: usize>(
        &mut self,
        op: Math,
        input: &Tensor<impl Storage<Element = T, Memory = Self::Memory>, A>,
        output: &mut Tensor<impl StorageMut<Element = T, Memory = Self::Memory>, R>,
    ) -> Result<(), Self::Error> {
        ops::math::<_, T>(self, op, [Source::of(input)?], Target::of(output)?)
    }

    /// As [`math`](Self::math), in place.
    #[inline(always)]
    fn math_in_place<T: Float, const R: usize>(
        &mut self,
        op: Math,
        tensor: &mut Tensor<impl StorageMut<Element = T, Memory = Self::Memory>, R>,
    ) -> Result<(), Self::Error> {
        let (input, output) = Target::of(tensor)?.in_place();
        ops::math::<_, T>(self, op, [input], output)
    }

    /// Applies a function of two floats to the elements at each index of `lhs` and `rhs`.
    ///
    /// ```
    /// use tensorlet::{Array, Backend, Cpu, op::BinaryMath};
    ///
    /// let mut powers = Array::new([0.0_f32; 2]);
    /// Cpu::new().binary_math(BinaryMath::Pow, &Array::new([2.0]), &Array::new([3.0, -1.0]), &mut powers)?;
    /// assert_eq!(powers, Array::new([8.0, 0.5]));
    /// # Ok::<(), tensorlet::Error>(())
    /// ```
    #[inline(always)]
    fn binary_math<T: Float, const A: usize, const B: usize, const R: usize>(
        &mut self,
        op: BinaryMath,
        lhs: &Tensor<impl Storage<Element = T, Memory = Self::Memory>, A>,
        rhs: &Tensor<impl Storage<Element = T, Memory = Self::Memory>, B>,
        output: &mut Tensor<impl StorageMut<Element = T, Memory = Self::Memory>, R>,
    ) -> Result<(), Self::Error> {
        ops::binary_math::<_, T>(self, op, [Source::of(lhs)?, Source::of(rhs)?], Target::of(output)?)
    }

    /// Masks or shifts the bits of each element of `lhs` by that of `rhs`.
    ///
    /// ```
    /// use tensorlet::{Array, Backend, Cpu, op::Bitwise};
    ///
    /// let mut nibbles = Array::new([0_u8; 2]);
    /// Cpu::new().bitwise(Bitwise::And, &Array::new([0x12, 0x34]), &Array::new([0x0f]), &mut nibbles)?;
    /// assert_eq!(nibbles, Array::new([2, 4]));
    /// # Ok::<(), tensorlet::Error>(())
    /// ```
    #[inline(always)]
    fn bitwise<T: Integer, const A: usize, const B: usize, const R: usize>(
        &mut self,
        op: Bitwise,
        lhs: &Tensor<impl Storage<Element = T, Memory = Self::Memory>, A>,
        rhs: &Tensor<impl Storage<Element = T, Memory = Self::Memory>, B>,
        output: &mut Tensor<impl StorageMut<Element = T, Memory = Self::Memory>, R>,
    ) -> Result<(), Self::Error> {
        ops::bitwise::<_, T>(self, op, [Source::of(lhs)?, Source::of(rhs)?], Target::of(output)?)
    }

    /// Adds, multiplies or otherwise combines the elements at each index of `lhs` and `rhs`.
    #[inline(always)]
    fn binary<T: Number, const A: usize, const B: usize, const R: usize>(
        &mut self,
        op: Binary,
        lhs: &Tensor<impl Storage<Element = T, Memory = Self::Memory>, A>,
        rhs: &Tensor<impl Storage<Element = T, Memory = Self::Memory>, B>,
        output: &mut Tensor<impl StorageMut<Element = T, Memory = Self::Memory>, R>,
    ) -> Result<(), Self::Error> {
        ops::binary::<_, T>(self, op, [Source::of(lhs)?, Source::of(rhs)?], Target::of(output)?)
    }

    /// As [`binary`](Self::binary), into `lhs`.
    #[inline(always)]
    fn binary_in_place<T: Number, const B: usize, const R: usize>(
        &mut self,
        op: Binary,
        lhs: &mut Tensor<impl StorageMut<Element = T, Memory = Self::Memory>, R>,
        rhs: &Tensor<impl Storage<Element = T, Memory = Self::Memory>, B>,
    ) -> Result<(), Self::Error> {
        let (lhs, output) = Target::of(lhs)?.in_place();
        ops::binary::<_, T>(self, op, [lhs, Source::of(rhs)?], output)
    }

    /// Compares each pair of elements.
    #[inline(always)]
    fn compare<T: Element, const A: usize, const B: usize, const R: usize>(
        &mut self,
        op: Compare,
        lhs: &Tensor<impl Storage<Element = T, Memory = Self::Memory>, A>,
        rhs: &Tensor<impl Storage<Element = T, Memory = Self::Memory>, B>,
        output: &mut Tensor<impl StorageMut<Element = bool, Memory = Self::Memory>, R>,
    ) -> Result<(), Self::Error> {
        ops::compare::<_, T>(self, op, [Source::of(lhs)?, Source::of(rhs)?], Target::of(output)?)
    }

    /// Takes `if_true` where `condition` holds, and `if_false` elsewhere.
    #[cfg_attr(inlines_binding, inline(always))]
    fn select<T: Element, const A: usize, const B: usize, const C: usize, const R: usize>(
        &mut self,
        condition: &Tensor<impl Storage<Element = bool, Memory = Self::Memory>, A>,
        if_true: &Tensor<impl Storage<Element = T, Memory = Self::Memory>, B>,
        if_false: &Tensor<impl Storage<Element = T, Memory = Self::Memory>, C>,
        output: &mut Tensor<impl StorageMut<Element = T, Memory = Self::Memory>, R>,
    ) -> Result<(), Self::Error> {
        ops::select::<_, T>(
            self,
            [Source::of(condition)?, Source::of(if_true)?, Source::of(if_false)?],
            Target::of(output)?,
        )
    }

    /// Reduces `axes`, and casts the results. An output of the input's rank keeps those axes with length 1,
    /// and any other drops them.
    #[inline(always)]
    fn reduce<T: Number, Y: Number, const A: usize, const R: usize>(
        &mut self,
        op: Reduce,
        axes: &[isize],
        input: &Tensor<impl Storage<Element = T, Memory = Self::Memory>, A>,
        output: &mut Tensor<impl StorageMut<Element = Y, Memory = Self::Memory>, R>,
    ) -> Result<(), Self::Error> {
        ops::reduce::<_, T, Y>(self, op, axes, [Source::of(input)?], Target::of(output)?)
    }

    /// Argmax or argmin over `axes`, counting through them in row-major order. The output is shaped as
    /// for [`reduce`](Self::reduce).
    #[cfg_attr(inlines_binding, inline(always))]
    fn find<T: Element, I: Integer, const A: usize, const R: usize>(
        &mut self,
        op: Extreme,
        axes: &[isize],
        input: &Tensor<impl Storage<Element = T, Memory = Self::Memory>, A>,
        output: &mut Tensor<impl StorageMut<Element = I, Memory = Self::Memory>, R>,
    ) -> Result<(), Self::Error> {
        ops::find::<_, T, I>(self, op, axes, [Source::of(input)?], Target::of(output)?)
    }

    /// The matrix product, summed in [`Number::Wide`] and then cast. Leading axes broadcast, and either
    /// side may be a vector, as in NumPy.
    #[cfg_attr(inlines_binding, inline(always))]
    fn matmul<T: Number, Y: Number, const A: usize, const B: usize, const R: usize>(
        &mut self,
        lhs: &Tensor<impl Storage<Element = T, Memory = Self::Memory>, A>,
        rhs: &Tensor<impl Storage<Element = T, Memory = Self::Memory>, B>,
        output: &mut Tensor<impl StorageMut<Element = Y, Memory = Self::Memory>, R>,
    ) -> Result<(), Self::Error> {
        ops::matmul::<_, T, Y>(self, [Source::of(lhs)?, Source::of(rhs)?], Target::of(output)?)
    }

    /// Sums products over each pair of an axis of `lhs` and one of `rhs`, in [`Number::Wide`], and casts
    /// the sums. The output has the other axes of `lhs`, then those of `rhs`.
    #[cfg_attr(inlines_binding, inline(always))]
    fn contract<T: Number, Y: Number, const A: usize, const B: usize, const R: usize>(
        &mut self,
        pairs: &[[isize; 2]],
        lhs: &Tensor<impl Storage<Element = T, Memory = Self::Memory>, A>,
        rhs: &Tensor<impl Storage<Element = T, Memory = Self::Memory>, B>,
        output: &mut Tensor<impl StorageMut<Element = Y, Memory = Self::Memory>, R>,
    ) -> Result<(), Self::Error> {
        ops::contract::<_, T, Y>(self, pairs, [Source::of(lhs)?, Source::of(rhs)?], Target::of(output)?)
    }

    /// As [`matmul`](Self::matmul), with the same results, and memory to repack operands in. It is aligned
    /// to [`Needs::ALIGNMENT`], and any length will do.
    ///
    /// On x86-64 and 64-bit Arm, [`Cpu`](crate::Cpu) repacks large matrices of `f32` in 64 KiB of stack. Given
    /// 65 KiB or more it uses that instead, up to 2 MiB, which is a little faster. Threads take equal shares of it.
    /// Matrices of `i8` always take the stack.
    fn matmul_with_scratch<T: Number, Y: Number, const A: usize, const B: usize, const R: usize>(
        &mut self,
        lhs: &Tensor<impl Storage<Element = T, Memory = Self::Memory>, A>,
        rhs: &Tensor<impl Storage<Element = T, Memory = Self::Memory>, B>,
        output: &mut Tensor<impl StorageMut<Element = Y, Memory = Self::Memory>, R>,
        scratch: &mut Tensor<impl StorageMut<Element = u8, Memory = Self::Memory>, 1>,
    ) -> Result<(), Self::Error> {
        let inputs = [Source::of(lhs)?, Source::of(rhs)?];
        submit(inputs, Target::of(output)?, fold::bind_matmul, |call| {
            with_scratch(call, scratch.view_mut(), |call| self.run_generic::<(T, Y)>(Contract, call))
        })
    }

    /// As [`contract`](Self::contract), with scratch as for [`matmul_with_scratch`](Self::matmul_with_scratch).
    fn contract_with_scratch<T: Number, Y: Number, const A: usize, const B: usize, const R: usize>(
        &mut self,
        pairs: &[[isize; 2]],
        lhs: &Tensor<impl Storage<Element = T, Memory = Self::Memory>, A>,
        rhs: &Tensor<impl Storage<Element = T, Memory = Self::Memory>, B>,
        output: &mut Tensor<impl StorageMut<Element = Y, Memory = Self::Memory>, R>,
        scratch: &mut Tensor<impl StorageMut<Element = u8, Memory = Self::Memory>, 1>,
    ) -> Result<(), Self::Error> {
        let inputs = [Source::of(lhs)?, Source::of(rhs)?];
        submit(
            inputs,
            Target::of(output)?,
            |x, y| fold::bind_contraction(pairs, x, y),
            |call| with_scratch(call, scratch.view_mut(), |call| self.run_generic::<(T, Y)>(Contract, call)),
        )
    }

    /// Takes the elements at `indices` along `axis`.
    ///
    /// A vector of indices picks whole slices, as NumPy's `take`. Indices of the input's rank pick for
    /// each line, as `take_along_axis`. One below zero counts from the end, and one out of range is an error.
    #[cfg_attr(inlines_binding, inline(always))]
    fn gather<T: Element, I: Integer, const A: usize, const R: usize>(
        &mut self,
        axis: isize,
        input: &Tensor<impl Storage<Element = T, Memory = Self::Memory>, R>,
        indices: &Tensor<impl Storage<Element = I, Memory = Self::Memory>, A>,
        output: &mut Tensor<impl StorageMut<Element = T, Memory = Self::Memory>, R>,
    ) -> Result<(), Self::Error> {
        ops::gather::<_, T, I>(self, axis, [Source::of(input)?, Source::of(indices)?], Target::of(output)?)
    }

    /// Writes `updates` where [`gather`](Self::gather) would read, and leaves the rest of the output. The
    /// updates broadcast. Of those for one element, the last along the axis wins.
    fn scatter<T: Element, I: Integer, const A: usize, const B: usize, const R: usize>(
        &mut self,
        axis: isize,
        updates: &Tensor<impl Storage<Element = T, Memory = Self::Memory>, A>,
        indices: &Tensor<impl Storage<Element = I, Memory = Self::Memory>, B>,
        output: &mut Tensor<impl StorageMut<Element = T, Memory = Self::Memory>, R>,
    ) -> Result<(), Self::Error> {
        ops::scatter::<_, T, I>(self, axis, [Source::of(updates)?, Source::of(indices)?], Target::of(output)?)
    }

    /// As [`scatter`](Self::scatter), but adds every update.
    fn scatter_add<T: Number, I: Integer, const A: usize, const B: usize, const R: usize>(
        &mut self,
        axis: isize,
        updates: &Tensor<impl Storage<Element = T, Memory = Self::Memory>, A>,
        indices: &Tensor<impl Storage<Element = I, Memory = Self::Memory>, B>,
        output: &mut Tensor<impl StorageMut<Element = T, Memory = Self::Memory>, R>,
    ) -> Result<(), Self::Error> {
        ops::scatter_add::<_, T, I>(
            self,
            axis,
            [Source::of(updates)?, Source::of(indices)?],
            Target::of(output)?,
        )
    }

    /// Copies `base`, which broadcasts, and then [scatters](Self::scatter) onto the copy. With `combine`, each update
    /// is combined with the element in its turn. After an index out of range, the output is the copy.
    ///
    /// ```
    /// use tensorlet::{Array, Backend, Cpu, op::Combine};
    ///
    /// let (values, groups, mut peaks) = (Array::new([4, 9, 7]), Array::new([2, 0, 2]), Array::new([0; 3]));
    /// Cpu::new().scatter_onto(Some(Combine::Max), 0, &Array::new([-1]), &values, &groups, &mut peaks)?;
    /// assert_eq!(peaks, Array::new([9, -1, 7]));
    /// # Ok::<(), tensorlet::Error>(())
    /// ```
    fn scatter_onto<T: Number, I: Integer, const A: usize, const B: usize, const C: usize, const R: usize>(
        &mut self,
        combine: Option<Combine>,
        axis: isize,
        base: &Tensor<impl Storage<Element = T, Memory = Self::Memory>, A>,
        updates: &Tensor<impl Storage<Element = T, Memory = Self::Memory>, B>,
        indices: &Tensor<impl Storage<Element = I, Memory = Self::Memory>, C>,
        output: &mut Tensor<impl StorageMut<Element = T, Memory = Self::Memory>, R>,
    ) -> Result<(), Self::Error> {
        let inputs = [Source::of(updates)?, Source::of(indices)?, Source::of(base)?];
        ops::scatter_onto::<_, T, I>(self, combine, axis, inputs, Target::of(output)?)
    }

    /// Turns tuples of indices into single ones, so that a gather or a scatter can go by several axes at once.
    ///
    /// ```
    /// use tensorlet::{Array, Array2, Backend, Cpu, op::Ravel};
    ///
    /// let (image, points) = (Array2::<u8, 2, 3>::from([[1, 2, 3], [4, 5, 6]]), Array2::<i64, 2, 2>::from([[1, 0], [0, -1]]));
    /// let (mut cpu, mut flat, mut pixels) = (Cpu::new(), Array2::<i32, 2, 1>::from([[0]; 2]), Array::new([0; 2]));
    /// cpu.ravel(&Ravel::new(&[2, 3])?, &points, &mut flat)?;
    /// cpu.gather(0, &image.view().reshape([6])?, &flat.view().reshape([2])?, &mut pixels)?;
    /// assert_eq!(pixels, Array::new([4, 3]));
    /// # Ok::<(), tensorlet::Error>(())
    /// ```
    fn ravel<I: Integer, const R: usize>(
        &mut self,
        ravel: &Ravel,
        tuples: &Tensor<impl Storage<Element = I, Memory = Self::Memory>, R>,
        output: &mut Tensor<impl StorageMut<Element = i32, Memory = Self::Memory>, R>,
    ) -> Result<(), Self::Error> {
        submit(
            [Source::of(tuples)?],
            Target::of(output)?,
            |[x], y| ravel.bind(x, y),
            |call| Run::<Ravel>::run(self, call),
        )
    }

    /// The indices of the `k` greatest or least elements of each line along `axis`, from the most extreme on. `k` is
    /// the output's length there, so an output of the input's shape gets the order that sorts it. Equal elements keep
    /// their order, and NaN is the greatest.
    ///
    /// ```
    /// use tensorlet::{Array, Backend, Cpu, op::Extreme};
    ///
    /// let (mut cpu, scores) = (Cpu::new(), Array::new([0.1, 0.6, 0.0, 0.3]));
    /// let (mut classes, mut best) = (Array::new([0; 2]), Array::new([0.0; 2]));
    /// cpu.top_k(Extreme::Max, 0, &scores, &mut classes)?;
    /// cpu.gather(0, &scores, &classes, &mut best)?;
    /// assert_eq!((classes, best), (Array::new([1, 3]), Array::new([0.6, 0.3])));
    /// # Ok::<(), tensorlet::Error>(())
    /// ```
    #[inline(always)]
    fn top_k<T: Element, I: Integer, const R: usize>(
        &mut self,
        extreme: Extreme,
        axis: isize,
        input: &Tensor<impl Storage<Element = T, Memory = Self::Memory>, R>,
        output: &mut Tensor<impl StorageMut<Element = I, Memory = Self::Memory>, R>,
    ) -> Result<(), Self::Error> {
        ops::top_k::<_, T, I>(self, extreme, axis, [Source::of(input)?], Target::of(output)?)
    }

    /// The running sum, product or extreme along `axis`, in [`Number::Wide`]. Flip both tensors to run backwards.
    ///
    /// ```
    /// use tensorlet::{Array, Backend, Cpu, op::Combine};
    ///
    /// let mut sums = Array::new([0; 3]);
    /// Cpu::new().cumulative(Combine::Add, 0, &Array::new([1, 2, 3]), &mut sums)?;
    /// assert_eq!(sums, Array::new([1, 3, 6]));
    /// # Ok::<(), tensorlet::Error>(())
    /// ```
    #[cfg_attr(inlines_binding, inline(always))]
    fn cumulative<T: Number, const R: usize>(
        &mut self,
        combine: Combine,
        axis: isize,
        input: &Tensor<impl Storage<Element = T, Memory = Self::Memory>, R>,
        output: &mut Tensor<impl StorageMut<Element = T, Memory = Self::Memory>, R>,
    ) -> Result<(), Self::Error> {
        ops::cumulative::<_, T>(self, combine, axis, [Source::of(input)?], Target::of(output)?)
    }

    /// Non-maximum suppression. [`Suppression`] has the operands' shapes, the size of the scratch, and an example.
    #[inline(always)]
    fn suppress<Y: Number, const A: usize, const B: usize, const R: usize>(
        &mut self,
        suppression: &Suppression,
        boxes: &Tensor<impl Storage<Element = f32, Memory = Self::Memory>, A>,
        scores: &Tensor<impl Storage<Element = f32, Memory = Self::Memory>, B>,
        output: &mut Tensor<impl StorageMut<Element = Y, Memory = Self::Memory>, R>,
        scratch: &mut Tensor<impl StorageMut<Element = u8, Memory = Self::Memory>, 1>,
    ) -> Result<(), Self::Error> {
        submit_with_scratch(
            "suppress",
            [Source::of(boxes)?, Source::of(scores)?],
            Target::of(output)?,
            scratch.view_mut(),
            |[boxes, scores], y| suppression.bind(boxes, scores, y),
            |call| Run::<Suppression>::run(self, call),
        )
    }

    /// Joins `inputs` along `axis`, on which alone their dims may differ.
    #[cfg_attr(inlines_binding, inline(always))]
    fn concatenate<T: Element, const R: usize>(
        &mut self,
        axis: isize,
        inputs: &[View<'_, T, R, Self::Memory>],
        output: &mut Tensor<impl StorageMut<Element = T, Memory = Self::Memory>, R>,
    ) -> Result<(), Self::Error> {
        ops::concatenate::<_, T>(self, axis, inputs.iter().map(Source::of), Target::of(output)?)
    }

    /// Adds `[before, after]` cells of `value` to each axis.
    fn pad<T: Element, const R: usize>(
        &mut self,
        widths: [[usize; 2]; R],
        value: T,
        input: &Tensor<impl Storage<Element = T, Memory = Self::Memory>, R>,
        output: &mut Tensor<impl StorageMut<Element = T, Memory = Self::Memory>, R>,
    ) -> Result<(), Self::Error> {
        ops::pad(self, &widths, value, Source::of(input)?, Target::of(output)?)
    }

    /// Turns each line along `axis` into probabilities.
    #[cfg_attr(inlines_binding, inline(always))]
    fn softmax<T: Float, const R: usize>(
        &mut self,
        axis: isize,
        input: &Tensor<impl Storage<Element = T, Memory = Self::Memory>, R>,
        output: &mut Tensor<impl StorageMut<Element = T, Memory = Self::Memory>, R>,
    ) -> Result<(), Self::Error> {
        ops::softmax::<_, T>(self, axis, [Source::of(input)?], Target::of(output)?)
    }

    /// The logarithm of the [`softmax`](Self::softmax), which stays accurate for probabilities near 0 and 1.
    #[cfg_attr(inlines_binding, inline(always))]
    fn log_softmax<T: Float, const R: usize>(
        &mut self,
        axis: isize,
        input: &Tensor<impl Storage<Element = T, Memory = Self::Memory>, R>,
        output: &mut Tensor<impl StorageMut<Element = T, Memory = Self::Memory>, R>,
    ) -> Result<(), Self::Error> {
        ops::log_softmax::<_, T>(self, axis, [Source::of(input)?], Target::of(output)?)
    }

    /// Weighs the values by how well their keys match each query. [`Attention`] has an example.
    ///
    /// On x86-64 and 64-bit Arm, [`Cpu`](crate::Cpu) takes up to 160 KiB of stack for it.
    fn attention<T: Attended, const R: usize>(
        &mut self,
        attention: &Attention,
        query: &Tensor<impl Storage<Element = T, Memory = Self::Memory>, R>,
        key: &Tensor<impl Storage<Element = T, Memory = Self::Memory>, R>,
        value: &Tensor<impl Storage<Element = T, Memory = Self::Memory>, R>,
        mask: Option<View<'_, f32, R, Self::Memory>>,
        output: &mut Tensor<impl StorageMut<Element = T, Memory = Self::Memory>, R>,
    ) -> Result<(), Self::Error> {
        let attention = attention.masked(mask.is_some());
        let mask = mask.as_ref().map_or_else(|| Source::of(query), Source::of)?;
        submit(
            [Source::of(query)?, Source::of(key)?, Source::of(value)?, mask],
            Target::of(output)?,
            |[query, key, value, mask], y| attention.bind(query, key, value, mask, y),
            |call| Run::<Attention>::run(self, call.writing::<T>("attention")?),
        )
    }

    /// Takes the Fourier transform of each line. [`Fft`] has an example.
    #[inline(always)]
    fn fft<const A: usize, const R: usize>(
        &mut self,
        fft: &Fft,
        input: &Tensor<impl Storage<Element = f32, Memory = Self::Memory>, A>,
        twiddles: &Tensor<impl Storage<Element = f32, Memory = Self::Memory>, 2>,
        output: &mut Tensor<impl StorageMut<Element = f32, Memory = Self::Memory>, R>,
    ) -> Result<(), Self::Error> {
        let inputs = [Source::of(input)?, Source::of(twiddles)?];
        submit(
            inputs,
            Target::of(output)?,
            |[x, w], y| fft.bind(x, w, y),
            #[inline(always)]
            |call| Run::<Fft>::run(self, call),
        )
    }

    /// Scores a vector of features, or each row of a matrix, with a contiguous table of decision trees. [`Forest`] has
    /// an example.
    fn forest<const R: usize>(
        &mut self,
        forest: &Forest,
        input: &Tensor<impl Storage<Element = f32, Memory = Self::Memory>, R>,
        table: &Tensor<impl Storage<Element = i32, Memory = Self::Memory>, 2>,
        output: &mut Tensor<impl StorageMut<Element = f32, Memory = Self::Memory>, R>,
    ) -> Result<(), Self::Error> {
        let inputs = [Source::of(input)?, Source::of(table)?];
        submit(
            inputs,
            Target::of(output)?,
            |[x, table], y| forest.bind(x, table, y),
            |call| Run::<Forest>::run(self, call),
        )
    }

    /// Reads images or volumes at the points of a grid. [`GridSample`] has an example.
    fn grid_sample<const R: usize>(
        &mut self,
        sample: &GridSample,
        input: &Tensor<impl Storage<Element = f32, Memory = Self::Memory>, R>,
        grid: &Tensor<impl Storage<Element = f32, Memory = Self::Memory>, R>,
        output: &mut Tensor<impl StorageMut<Element = f32, Memory = Self::Memory>, R>,
    ) -> Result<(), Self::Error> {
        let inputs = [Source::of(input)?, Source::of(grid)?];
        submit(
            inputs,
            Target::of(output)?,
            |[x, grid], y| sample.bind(x, grid, y),
            |call| Run::<GridSample>::run(self, call),
        )
    }

    /// `x / sqrt(mean(x * x) + epsilon) * scale`, with the mean along `axis`. The scale is as for
    /// [`layer_norm`](Self::layer_norm).
    ///
    /// ```
    /// use tensorlet::{Array, Backend, Cpu};
    ///
    /// let (input, scale, mut output) = (Array::new([1.0_f32, 7.0]), Array::new([5.0, 10.0]), Array::new([0.0; 2]));
    /// Cpu::new().rms_norm(-1, 0.0, &input, &scale, &mut output)?;
    /// assert_eq!([output[[0]].round(), output[[1]].round()], [1.0, 14.0]);
    /// # Ok::<(), tensorlet::Error>(())
    /// ```
    fn rms_norm<T: Float, const A: usize, const R: usize>(
        &mut self,
        axis: isize,
        epsilon: f64,
        input: &Tensor<impl Storage<Element = T, Memory = Self::Memory>, R>,
        scale: &Tensor<impl Storage<Element = T, Memory = Self::Memory>, A>,
        output: &mut Tensor<impl StorageMut<Element = T, Memory = Self::Memory>, R>,
    ) -> Result<(), Self::Error> {
        ops::rms_norm::<_, T>(
            self,
            axis,
            epsilon,
            [Source::of(input)?, Source::of(scale)?],
            Target::of(output)?,
        )
    }

    /// `(x - mean) / sqrt(variance + epsilon) * scale + bias`, with the mean and variance along `axis`.
    /// A vector of scales or biases lies along that axis, and any other rank broadcasts.
    fn layer_norm<T: Float, const A: usize, const R: usize>(
        &mut self,
        axis: isize,
        epsilon: f64,
        input: &Tensor<impl Storage<Element = T, Memory = Self::Memory>, R>,
        scale: &Tensor<impl Storage<Element = T, Memory = Self::Memory>, A>,
        bias: &Tensor<impl Storage<Element = T, Memory = Self::Memory>, A>,
        output: &mut Tensor<impl StorageMut<Element = T, Memory = Self::Memory>, R>,
    ) -> Result<(), Self::Error> {
        ops::layer_norm::<_, T>(
            self,
            axis,
            epsilon,
            [Source::of(input)?, Source::of(scale)?, Source::of(bias)?],
            Target::of(output)?,
        )
    }
}

impl<B: RunAll> Backend for B {}

/// Checks that a tensor can be copied to or from `len` values in one piece.
fn check_transfer<const R: usize>(op: &'static str, layout: &Layout<R>, len: usize) -> Result<(), Error> {
    ensure!(
        len == layout.len(),
        op,
        ErrorKind::Count { what: "the slice", found: len, expected: layout.len() }
    );
    ensure!(layout.is_contiguous(), op, ErrorKind::NeedsCopy { dims: Dims::new(&layout.dims()) });
    Ok(())
}
