//! The layers that the checks of convolutions share.

use tensorlet::op::{Conv, Padding, Weights, Window};
use tensorlet::{Activation, Backend, Quantization};
use tensorlet_suite::{Lender, Random};

use crate::checker::{Checker, Wrong};
use crate::form::Form::{self, Dense, Pitched, Planar, Scattered, Shifted};
use crate::sample::Sample;

pub(super) const ACTIVATIONS: [Activation; 4] =
    [Activation::None, Activation::Relu, Activation::Relu6, Activation::ReluN1To1];

#[derive(Clone, Copy, Debug)]
pub(super) struct Layer {
    pub(super) input: [usize; 4],
    pub(super) filters: usize,
    pub(super) groups: usize,
    pub(super) size: [usize; 2],
    pub(super) stride: usize,
    pub(super) dilation: usize,
    pub(super) padding: Padding,
    pub(super) forms: [Form; 2],
}

impl Layer {
    pub(super) fn new(input: [usize; 4], filters: usize, size: usize) -> Self {
        let (size, padding) = ([size; 2], Padding::Same);
        Self { input, filters, groups: 1, size, stride: 1, dilation: 1, padding, forms: [Dense; 2] }
    }

    pub(super) fn depthwise(input: [usize; 4], size: usize) -> Self {
        Self { groups: input[3], ..Self::new(input, input[3], size) }
    }

    pub(super) fn conv(self) -> Conv {
        let window = Window::new(self.size).stride([self.stride; 2]).dilation([self.dilation; 2]);
        Conv::new(self.filters, window.padding(self.padding)).groups(self.groups)
    }

    pub(super) fn filter_dims(self) -> [usize; 4] {
        [self.filters, self.size[0], self.size[1], self.input[3] / self.groups]
    }

    pub(super) fn depth(self) -> usize {
        self.filter_dims()[1..].iter().product()
    }
}

pub(super) fn layers(check: &Checker) -> Vec<Layer> {
    let mut layers = Vec::new();
    for channels in [3, 8, 16, 24, 160] {
        let (image, small) = ([1, 9, 15, channels], [2, 5, 7, channels]);
        let uneven = Padding::Explicit { before: [2, 0], after: [1, 3] };
        layers.extend([
            Layer::new(image, 24, 1),
            Layer::new([1, 5, 13, channels], 67, 1),
            Layer::new(small, 8, 3),
            Layer { stride: 2, ..Layer::new(image, 32, 3) },
            Layer { size: [2, 3], dilation: 2, padding: uneven, ..Layer::new([1, 4, 5, channels], 5, 0) },
            Layer::new([1, 1, 1, channels], 130, 1),
            Layer::depthwise(image, 3),
            Layer { stride: 2, ..Layer::depthwise([2, 8, 11, channels], 3) },
            Layer { padding: Padding::Valid, ..Layer::depthwise(small, 5) },
            Layer { size: [2, 3], dilation: 2, padding: uneven, ..Layer::depthwise(small, 0) },
            Layer { filters: 2 * channels, ..Layer::depthwise(small, 3) },
        ]);
    }
    for forms in
        [[Shifted(1), Dense], [Dense, Shifted(1)], [Shifted(4); 2], [Pitched; 2], [Planar; 2], [Scattered; 2]]
    {
        let image = [1, 6, 11, 16];
        layers.extend([
            Layer { forms, ..Layer::new(image, 16, 3) },
            Layer { forms, ..Layer::depthwise(image, 3) },
        ]);
    }
    layers.extend([
        Layer::new([1, 12, 11, 32], 144, 1),
        Layer { stride: 2, ..Layer::new([1, 9, 9, 48], 16, 1) },
        Layer::new([3, 1, 1, 1280], 21, 1),
        Layer::new([2, 1, 1, 4112], 23, 1),
        Layer { stride: 2, ..Layer::new([1, 23, 30, 3], 40, 7) },
        Layer { forms: [Planar, Pitched], ..Layer::new([2, 9, 20, 4], 33, 3) },
        Layer::new([1, 9, 8, 1], 8, 5),
        Layer::new([1, 4, 70, 16], 1, 1),
        Layer { forms: [Pitched; 2], ..Layer::new([2, 9, 8, 8], 3, 3) },
        Layer { groups: 2, dilation: 2, ..Layer::new([1, 9, 8, 8], 8, 3) },
        Layer { stride: 2, ..Layer::depthwise([1, 9, 13, 8], 5) },
        Layer::depthwise([1, 8, 9, 8], 7),
        Layer { groups: 2, ..Layer::new([1, 6, 7, 32], 20, 3) },
        Layer { groups: 3, ..Layer::new([1, 6, 7, 15], 9, 3) },
    ]);
    let large = [
        Layer { stride: 2, ..Layer::new([1, 224, 224, 3], 32, 3) },
        Layer::new([2, 56, 56, 24], 144, 1),
        Layer::new([1, 28, 28, 64], 136, 3),
        Layer::depthwise([2, 56, 56, 144], 3),
    ];
    check.sizes(&layers, &large)
}

/// For every tile: some are whole and some are not, and there are more steps than stages. A pixel moves 16, 8 or 4 bytes
/// at a time.
pub(super) fn tiled_layers(element_bytes: usize) -> [Layer; 4] {
    let image = |side, bytes: usize| [1, side, 13, bytes / element_bytes];
    [
        Layer::new(image(10, 656), 136, 1),
        Layer { stride: 2, forms: [Dense, Pitched], ..Layer::new(image(9, 80), 35, 3) },
        Layer { groups: 2, dilation: 2, ..Layer::new(image(5, 48), 48, 3) },
        Layer { padding: Padding::Valid, ..Layer::new(image(6, 20), 16, 3) },
    ]
}

/// The constants of an int8 layer, scaled so that its outputs spread over the codes.
pub(super) struct Constants {
    pub(super) filter: Sample<i8, 4>,
    pub(super) scales: Vec<f32>,
    pub(super) bias: Vec<i32>,
    pub(super) quantizations: [Quantization; 2],
    pub(super) activation: Activation,
    /// As legacy uint8 weights have.
    zero_point: i8,
}

impl Constants {
    pub(super) fn random(random: &mut Random, layer: Layer) -> Self {
        let typical_sum = 6000.0 * (layer.depth() as f32).sqrt();
        let reach = typical_sum as i32;
        let quantizations = [-128..=127, -40..=40].map(|codes| Quantization::new(0.03, random.int(codes)));
        let zero_point = if random.one_in(3) { random.int(-20..=20) } else { 0 };
        let mean_sum = layer.depth() as i32 * zero_point * quantizations[0].zero_point();
        Self {
            filter: Sample::any(random, &layer.filter_dims(), Dense),
            scales: (0..layer.filters).map(|_| random.scale(4..=5, false) / typical_sum).collect(),
            bias: (0..layer.filters).map(|_| random.int(-reach..=reach) - mean_sum).collect(),
            quantizations,
            activation: random.pick(&ACTIVATIONS),
            zero_point: zero_point as i8,
        }
    }

    pub(super) fn weights(&self) -> Result<Weights<'_>, tensorlet::Error> {
        let (filter, [input, output]) = (self.filter.view()?, self.quantizations);
        let weights = Weights::conv(filter, &self.scales, input, output).zero_point(self.zero_point);
        Ok(weights.bias(&self.bias).activation(self.activation))
    }
}

/// Gives the output's cells. The weights and the scratch start as junk, of exactly the stated sizes.
pub(super) fn run_int8<L: Lender>(
    on: &L,
    conv: Conv,
    weights: &Weights<'_>,
    x: &Sample<i8, 4>,
    output: &Sample<i8, 4>,
) -> Result<Vec<i8>, Wrong> {
    let needs = on.backend().conv_needs(&conv, weights, &x.layout, &output.layout)?;
    let junk = |bytes: usize| vec![0x5a5a_5a5a_5a5a_5a5a_i64; bytes.div_ceil(size_of::<i64>())];
    let (mut packed, mut scratch) = (junk(needs.packed_bytes()), junk(needs.scratch_bytes()));
    let (outcome, cells) = run_on!(on, [x] => output, |backend, y| {
        on.lend_mut(&mut bytemuck::cast_slice_mut(&mut packed)[..needs.packed_bytes()], &mut |packed| {
            let layer = backend.prepare_conv(&conv, weights, x.layout(), y.layout(), packed.view_mut())?;
            let scratch = &mut bytemuck::cast_slice_mut(&mut scratch)[..needs.scratch_bytes()];
            on.lend_mut(scratch, &mut |scratch| backend.conv(&layer, x, y, scratch))
        })
    });
    outcome?;
    Ok(cells)
}
