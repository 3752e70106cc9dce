//! Convolutions with an epilogue, against the separate ops on `Reference`.

use tensorlet::hook::{
    Addresses, AnyWeights, Call, Epilogue, Execute, Function, FusedConv, Kernels, Operand, Residual,
};
use tensorlet::op::{Add, Math, Weights};
use tensorlet::{Activation, Backend, Cast, Element, Layout, Quantization, Reference, f16};
use tensorlet_cuda::Error;
use tensorlet_suite::{Lender, Random};

use super::conv_layers::{ACTIVATIONS, Constants, Layer, layers, run_int8, tiled_layers};
use crate::agreement::Agreement::{Absolute, Bits, Equal};
use crate::checker::{Checker, Outcome, Wrong};
use crate::form::Form::Dense;
use crate::lender::OnGpu;
use crate::sample::{Sample, Values};

const FUNCTIONS: [Math; 7] = [
    Math::LeakyRelu(0.25),
    Math::Clamp(-1.5, 2.0),
    Math::Silu,
    Math::Sigmoid,
    Math::Gelu,
    Math::GeluTanh,
    Math::HardSwish,
];

pub(super) fn check(check: &mut Checker) {
    // Each takes a third, which still gives it every kind of layer.
    for (index, layer) in layers(check).into_iter().enumerate() {
        match index % 3 {
            // Only packed weights reach the sliding kernels.
            _ if layer.groups == layer.filters && layer.input[3] == 8 => {
                int8(check, layer);
                float::<f32, f32, f32>(check, layer, false);
            }
            0 => int8(check, layer),
            1 => float::<f32, f32, f32>(check, layer, false),
            _ => float::<f16, f32, f32>(check, layer, true),
        }
        float::<f16, f16, f16>(check, layer, true);
        if layer.input[3] <= 4 {
            float::<f32, f16, f16>(check, layer, true);
        }
    }
    let layer = Layer::new([1, 5, 7, 16], 24, 1);
    float::<f32, f16, f16>(check, layer, false);
    float::<f32, f16, f16>(check, Layer { filters: 3, ..layer }, false);
    for layer in [layer, Layer::depthwise([1, 5, 7, 16], 3)] {
        table::<u8>(check, layer);
        table::<f32>(check, layer);
    }
    for layer in [layer, Layer::new([1, 1, 1, 64], 9, 1), Layer::depthwise([1, 5, 7, 16], 3)] {
        overflow::<f16>(check, layer, 40000.0, 2.0);
    }
    // The first overflows only as a result, and the second only as it is read.
    overflow::<f32>(check, Layer::new([1, 5, 7, 3], 8, 3), 40000.0, 2.0);
    overflow::<f32>(check, Layer::new([1, 5, 7, 3], 8, 3), 70000.0, 0.0);
}

/// Every pipelined tile, whole and with its depth split.
pub(super) fn tiles(check: &mut Checker) {
    for splits in [1, 3] {
        check.on_each_tile(splits, |check| {
            tiled_layers(size_of::<i8>()).into_iter().for_each(|layer| int8(check, layer));
            for layer in tiled_layers(size_of::<f32>()) {
                float::<f32, f32, f32>(check, layer, false);
            }
            for layer in tiled_layers(size_of::<f16>()) {
                float::<f16, f16, f16>(check, layer, true);
            }
        });
    }
}

/// Gives the outcome and the output's cells. Only a schedule fuses, so `Backend` has no method for this.
fn run<X: Element, R: Element, Y: Element>(
    gpu: &OnGpu,
    (fused, weights): (FusedConv, &AnyWeights<'_>),
    (x, residual, table): (&Sample<X, 4>, &Sample<R, 4>, &Sample<Y, 4>),
    output: &Sample<Y, 4>,
) -> Result<(Result<(), Error>, Vec<Y>), Wrong> {
    let operand = |dtype, layout| Operand::new(dtype, layout);
    let inputs = [
        operand(X::DTYPE, &x.layout)?,
        operand(R::DTYPE, &residual.layout)?,
        operand(Y::DTYPE, &table.layout)?,
    ];
    let bound = fused.bind(inputs.each_ref(), &operand(Y::DTYPE, &output.layout)?)?;
    let weights = weights.check(&bound.unfused()?)?;
    let (kernel, bound) = gpu.0.choose_fused_conv(&bound, &weights).ok_or("no kernel takes it")?;
    let mut packed = gpu.0.zeros([bound.needs().packed_bytes()])?;
    gpu.backend().pack_conv(&kernel, &bound.unfused()?, &weights, packed.view_mut())?;
    Ok(run_on!(gpu, [x, residual, table] => output, |on, y| {
        let (inputs, output) = ([x.address(), residual.address(), table.address()], y.address_mut());
        let addresses = Addresses { inputs, output, packed: packed.address(), scratch: output };
        // SAFETY: each operand describes a tensor of its own that outlives the call, and no scratch is needed.
        on.run_fused_conv(&kernel, unsafe { Call::new(&bound, addresses) })
    }))
}

/// Makes each element of `output` from its place in row-major order.
fn filled<Y: Element>(output: &Sample<Y, 4>, element: impl Fn(usize) -> Y) -> Result<Vec<Y>, Wrong> {
    let cells = (0..output.layout.len()).map(element).collect();
    let (dense, mut output) = (Sample { cells, layout: Layout::new(output.layout.dims())? }, output.clone());
    Reference.copy(&dense.view()?, &mut output.view_mut()?)?;
    Ok(output.cells)
}

fn int8(check: &mut Checker, layer: Layer) {
    check.case(format_args!("fused int8 {layer:?}"), &|gpu, random| {
        let [left, right, total] =
            [(); 3].map(|()| Quantization::new(random.scale(-5..=-4, false), random.int(-60..=60)));
        let add = if random.one_in(4) { Add::subtract } else { Add::new };
        let add = add(left, right, total, random.pick(&ACTIVATIONS))?;
        let (has_table, adds) = random.pick(&[(true, false), (false, true), (false, true), (true, true)]);
        quantized::<i8>(gpu, random, layer, has_table, adds.then_some(add))
    });
}

fn table<Y: Element>(check: &mut Checker, layer: Layer) {
    check.case(format_args!("table of {} {layer:?}", Y::DTYPE), &|gpu, random| {
        quantized::<Y>(gpu, random, layer, true, None)
    });
}

fn quantized<Y: Element>(
    gpu: &OnGpu,
    random: &mut Random,
    layer: Layer,
    has_table: bool,
    add: Option<Add>,
) -> Outcome {
    let (conv, constants) = (layer.conv(), Constants::random(random, layer));
    let (dims, weights) = (conv.output_dims(layer.input)?, constants.weights()?);
    let x = Sample::any(random, &layer.input, layer.forms[0]);
    let (residual, table) =
        (Sample::any(random, &dims, layer.forms[0]), Sample::<Y, 4>::any(random, &[256], Dense));
    let output = Sample::any(random, &dims, layer.forms[1]);

    let mut dense = Sample::any(random, &dims, Dense);
    let results = run_int8(&Reference, conv, &weights, &x, &dense)?;
    let looked_up = |i: usize| {
        if has_table { table.cells[usize::from(results[i].cast_unsigned())] } else { results[i].cast_to() }
    };
    let wanted = match add {
        None => filled(&output, looked_up)?,
        Some(add) => {
            let left = Sample { cells: filled(&dense, |i| looked_up(i).cast_to())?, layout: dense.layout };
            Reference.quantized_add(&add, &left.view()?, &residual.view()?, &mut dense.view_mut()?)?;
            filled(&output, |i| dense.cells[i].cast_to())?
        }
    };

    let epilogue =
        Epilogue { function: has_table.then_some(Function::Table), residual: add.map(Residual::Quantized) };
    let fused = FusedConv { conv, epilogue, is_half: false };
    let (outcome, got) = run(gpu, (fused, weights.erased()), (&x, &residual, &table), &output)?;
    outcome?;
    Bits.check(&output.layout, &got, &wanted)
}

fn widened<T: Element>(sample: &Sample<T, 4>) -> Sample<f32, 4> {
    Sample { cells: sample.cells.iter().map(|cell| cell.cast_to()).collect(), layout: sample.layout }
}

/// The types are the input's, the residual's and the output's. Sums of quarters are exact in any order.
fn float<X: Element, R: Element, Y: Element>(check: &mut Checker, layer: Layer, is_half: bool) {
    let dtypes = [X::DTYPE, R::DTYPE, Y::DTYPE];
    check.case(format_args!("fused {dtypes:?} half {is_half} {layer:?}"), &|gpu, random| {
        let (conv, values) = (layer.conv(), Values::Quarters(3));
        let (dims, activation) = (conv.output_dims(layer.input)?, random.pick(&ACTIVATIONS));
        let x = Sample::<X, 4>::new(random, &layer.input, layer.forms[0], values);
        let filter = Sample::<f32, 4>::new(random, &layer.filter_dims(), Dense, values);
        let bias = Sample::<f32, 1>::new(random, &[layer.filters], Dense, values);
        let residual = Sample::<R, 4>::new(random, &dims, layer.forms[0], values);
        let output = Sample::<Y, 4>::any(random, &dims, layer.forms[1]);
        let function = (!random.one_in(4)).then(|| random.pick(&FUNCTIONS));
        let addition = random.one_in(2).then(|| random.pick(&ACTIVATIONS));

        let mut sums = Sample::<f32, 4>::any(random, &dims, Dense);
        let (image, weights) = (widened(&x), filter.view()?);
        Reference.float_conv(
            &conv,
            activation,
            &image.view()?,
            &weights,
            &bias.view()?,
            &mut sums.view_mut()?,
        )?;
        let (mut results, mut addends) = (sums.clone(), sums.clone());
        if let Some(function) = function {
            Reference.math(function, &sums.view()?, &mut results.view_mut()?)?;
        }
        Reference.copy(&widened(&residual).view()?, &mut addends.view_mut()?)?;
        let wanted = filled(&output, |i| match addition.map(Activation::limits) {
            Some((lowest, highest)) => (results.cells[i] + addends.cells[i]).clamp(lowest, highest).cast_to(),
            None => results.cells[i].cast_to(),
        })?;

        let epilogue =
            Epilogue { function: function.map(Function::Math), residual: addition.map(Residual::Float) };
        let weights = Weights::float(weights).bias(&bias.cells).activation(activation);
        let fused = (FusedConv { conv, epilogue, is_half }, weights.erased());
        let (outcome, got) = run(gpu, fused, (&x, &residual, &output), &output)?;
        outcome?;
        // A function is within four units in the last place of the largest sum.
        let peak = sums.cells.iter().fold(1.0_f32, |peak, sum| peak.max(sum.abs()));
        let is_exact = matches!(function, None | Some(Math::LeakyRelu(_) | Math::Clamp(..)));
        if is_exact { Equal } else { Absolute(4.0 * f64::from(peak)) }.check(&output.layout, &got, &wanted)
    });
}

/// The last input is `peak`, and every weight is `weight`. With half that input nothing overflows, and an infinite
/// one is no fault of rounding.
fn overflow<X: Element>(check: &mut Checker, layer: Layer, peak: f32, weight: f32) {
    check.case(format_args!("overflow of {peak} in {} {layer:?}", X::DTYPE), &|gpu, random| {
        let (mut gpu, conv) = (OnGpu(gpu.backend()), layer.conv());
        gpu.0.blame_overflow(Some(("CONV_2D", 7)));
        let filter = Sample::<f32, 4>::from_fn(random, &layer.filter_dims(), Dense, &|_| weight);
        let weights = Weights::float(filter.view()?);
        let fused = (FusedConv { conv, epilogue: Epilogue::default(), is_half: true }, weights.erased());
        let mut x = Sample::<X, 4>::new(random, &layer.input, Dense, Values::Quarters(3));
        let output = Sample::<f16, 4>::any(random, &conv.output_dims(layer.input)?, Dense);
        for (value, overflows) in [(-peak, true), (peak / 2.0, false), (f32::INFINITY, false)] {
            *x.cells.last_mut().ok_or("the image is empty")? = value.cast_to();
            match run(&gpu, fused, (&x, &output, &output), &output)?.0 {
                Err(Error::HalfOverflow { operator: "CONV_2D", index: 7 }) if overflows => {}
                Ok(()) if !overflows => {}
                outcome => return Err(format!("{value} gave {outcome:?}").into()),
            }
        }
        Ok(())
    });
}
