//! Convolutions of floats, whose weights are more than one pass takes, or whose inputs are not finite, and those of
//! int16 whose accumulators pass 32 bits.

use std::vec;

use tensorlet::op::{Conv, Padding, Weights, Window};
use tensorlet::{Activation, Backend, Cpu, Error, Host, Plain, Quantization, Reference, View, ViewMut};

use super::{Owned, extreme_or_any, whole_number};
use crate::guarded::Edge;
use crate::pages::Buffer;
use crate::{Failure, Random};

pub(super) const IN_ORDER: [usize; 4] = [0, 1, 2, 3];

pub(super) fn check(cpu: Cpu, random: &mut Random) -> Result<(), Failure> {
    let window = Window::new([3, 3]).padding(Padding::Same);
    // A pass has at most 2^16 weights, or else one panel of 16 filters.
    for (conv, input) in [
        (Conv::fully_connected(64), [1, 1, 7, 1024]),
        (Conv::fully_connected(83), [1, 1, 7, 1025]),
        (Conv::fully_connected(33), [1, 1, 2, 4100]),
        (Conv::new(114, window).groups(2), [1, 3, 3, 320]),
        (Conv::depthwise(150, 1, window), [1, 3, 5, 150]),
        // Few filters.
        (Conv::fully_connected(1), [1, 1, 5, 16]),
        (Conv::new(2, window), [1, 4, 5, 19]),
        (Conv::new(4, window.stride([2, 2])), [2, 5, 6, 40]),
        // Winograd's, with blocks that span rows and images, half tiles, and tiles of nothing but padding.
        (Conv::new(16, window), [3, 11, 13, 16]),
        (Conv::new(27, Window::new([3, 3])), [1, 10, 10, 41]),
        (Conv::new(32, window.padding(Padding::Explicit { before: [4, 0], after: [1, 5] })), [1, 5, 5, 24]),
    ] {
        compare(cpu, random, conv, input, whole_number)?;
    }
    let wild = |random: &mut Random| match random.size(0..=150) {
        0 => f32::NAN,
        1 => f32::INFINITY,
        _ => whole_number(random),
    };
    compare(cpu, random, Conv::new(27, window), [1, 9, 9, 3], wild)?;
    let seldom_wild = |random: &mut Random| match random.one_in(400) {
        true => random.pick(&[f32::NAN, f32::INFINITY, f32::NEG_INFINITY]),
        false => whole_number(random),
    };
    compare(cpu, random, Conv::new(27, window), [1, 9, 10, 31], seldom_wild)?;
    compare(cpu, random, Conv::depthwise(27, 1, window), [1, 9, 9, 27], wild)?;
    compare(cpu, random, Conv::fully_connected(200), [1, 1, 1, 70], wild)?;

    // From 512 weights on a sum may pass 32 bits, and from 65,794 on so may that of its values' low bytes.
    for (conv, input) in [
        (Conv::fully_connected(70), [1, 1, 1, 511]),
        (Conv::fully_connected(17), [1, 1, 5, 512]),
        (Conv::fully_connected(2), [1, 1, 1, 65_793]),
        (Conv::fully_connected(2), [1, 1, 1, 65_794]),
        (Conv::depthwise(17, 1, Window::new([16, 32])), [1, 16, 36, 17]),
    ] {
        int16(cpu, random, conv, input, |_| i16::MIN, |_| i8::MIN)?;
        int16(cpu, random, conv, input, |_| i16::MAX, |_| i8::MIN)?;
        int16(cpu, random, conv, input, extreme_or_any, extreme_or_any)?;
    }
    Ok(())
}

fn int16(
    cpu: Cpu,
    random: &mut Random,
    conv: Conv,
    dims: [usize; 4],
    value: fn(&mut Random) -> i16,
    weight: fn(&mut Random) -> i8,
) -> Result<(), Failure> {
    let filter_dims @ [filters, height, width, channels] = filter_dims(&conv, dims);
    let filter = Owned::new(random, filter_dims, IN_ORDER, weight)?;
    let (input, unit) = (Owned::new(random, dims, IN_ORDER, value)?, Quantization::new(1.0, 0));
    // Not even the largest sum saturates.
    let scales = [1.0 / (150 * height * width * channels) as f32];
    let weights = Weights::conv(filter.view()?, &scales, unit, unit).int16();
    let mut got = Owned::new(random, conv.output_dims(dims)?, IN_ORDER, extreme_or_any)?;
    let mut expected = got.clone();
    run(Reference, &conv, &weights, &input, &mut expected)?;
    run(cpu, &conv, &weights, &input, &mut got)?;
    got.expect(format_args!("{filters} filters on int16 {dims:?}"), &expected)
}

fn compare(
    mut cpu: Cpu,
    random: &mut Random,
    conv: Conv,
    dims: [usize; 4],
    value: fn(&mut Random) -> f32,
) -> Result<(), Failure> {
    let filters = conv.parts().0;
    let filter = Owned::new(random, filter_dims(&conv, dims), IN_ORDER, whole_number)?;
    let bias: vec::Vec<_> = (0..filters).map(|_| whole_number(random)).collect();
    let input = Owned::new(random, dims, IN_ORDER, value)?;
    for activation in [Activation::None, Activation::Relu6] {
        let weights = Weights::float(filter.view()?).bias(&bias).activation(activation);
        let mut got = Owned::new(random, conv.output_dims(dims)?, IN_ORDER, whole_number)?;
        let (mut expected, mut unprepared) = (got.clone(), got.clone());
        run(Reference, &conv, &weights, &input, &mut expected)?;
        run(cpu, &conv, &weights, &input, &mut got)?;
        got.settle_nans();
        expected.settle_nans();
        got.expect(format_args!("{filters} filters on {dims:?} with {activation:?}"), &expected)?;
        let bias = View::from(&bias[..]);
        cpu.float_conv(
            &conv,
            activation,
            &input.view()?,
            &filter.view()?,
            &bias,
            &mut unprepared.view_mut()?,
        )?;
        unprepared.settle_nans();
        unprepared.expect(format_args!("{filters} unprepared filters on {dims:?}"), &expected)?;
    }
    Ok(())
}

pub(super) fn filter_dims(conv: &Conv, input: [usize; 4]) -> [usize; 4] {
    let (filters, window, groups) = conv.parts();
    let [height, width] = window.parts().0;
    [filters, height, width, input[3] / groups]
}

pub(super) fn run<T: Plain>(
    mut backend: impl Backend<Memory = Host, Error = Error>,
    conv: &Conv,
    weights: &Weights<'_, T>,
    input: &Owned<T, 4>,
    output: &mut Owned<T, 4>,
) -> Result<(), Error> {
    let needs = backend.conv_needs(conv, weights, &input.layout, &output.layout)?;
    let mut memory = [needs.packed_bytes(), needs.scratch_bytes()]
        .map(|bytes| Buffer::<u32>::new(bytes.div_ceil(4), Edge::End));
    let [packed, mut scratch] = memory.each_mut().map(|words| ViewMut::from(bytemuck::cast_slice_mut(words)));
    let layer = backend.prepare_conv(conv, weights, &input.layout, &output.layout, packed)?;
    backend.conv(&layer, &input.view()?, &mut output.view_mut()?, &mut scratch)
}
