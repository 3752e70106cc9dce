//! Convolutions, depthwise and fully connected layers.

use std::collections::HashSet;

use tensorlet::{Backend, Reference};

use super::conv_layers::{ACTIVATIONS, Constants, Layer, layers, run_int8};
use crate::agreement::Agreement::{Absolute, Bits, Equal};
use crate::checker::Checker;
use crate::sample::{Sample, Values};

pub(super) fn int8(check: &mut Checker) {
    layers(check).into_iter().for_each(|layer| int8_layer(check, layer));
}

fn int8_layer(check: &mut Checker, layer: Layer) {
    check.case(format_args!("int8 {layer:?}"), &|gpu, random| {
        let (conv, constants) = (layer.conv(), Constants::random(random, layer));
        let x = Sample::any(random, &layer.input, layer.forms[0]);
        let output = Sample::from_fn(random, &conv.output_dims(layer.input)?, layer.forms[1], &|_| 99);
        let weights = constants.weights()?;
        let wanted = run_int8(&Reference, conv, &weights, &x, &output)?;
        if wanted.iter().collect::<HashSet<_>>().len() < 8 {
            return Err("the case is too saturated to show anything".into());
        }
        Bits.check(&output.layout, &run_int8(gpu, conv, &weights, &x, &output)?, &wanted)
    });
}

pub(super) fn float(check: &mut Checker) {
    for layer in layers(check) {
        check.case(format_args!("f32 {layer:?}"), &|gpu, random| {
            // Sums of quarters are exact in any order. Otherwise each of `n` steps errs by half an epsilon
            // of a sum of at most `n`, on each side.
            let n = layer.depth() as f64 + 1.0;
            let (values, agreement) = match n < 40.0 && random.one_in(2) {
                true => (Values::Between(-1.0, 1.0), Absolute(n * n)),
                false => (Values::Quarters(3), Equal),
            };
            let x = Sample::<f32, 4>::new(random, &layer.input, layer.forms[0], values);
            let x = if layer.input[1] > 1 && random.one_in(3) { x.spoiled(random) } else { x };
            let filter = Sample::new(random, &layer.filter_dims(), layer.forms[0], values);
            let bias = Sample::new(random, &[layer.filters], layer.forms[1], values);
            let (conv, activation) = (layer.conv(), random.pick(&ACTIVATIONS));
            let output = Sample::<f32, 4>::any(random, &conv.output_dims(layer.input)?, layer.forms[1]);
            agree!(gpu, agreement, [x, filter, bias] => output, |on, y| {
                on.float_conv(&conv, activation, x, filter, bias, y)
            })
        });
    }
}
