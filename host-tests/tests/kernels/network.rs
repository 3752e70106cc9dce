//! One hand-written network, generic over the backend.

use anyhow::Result;
use host_tests::Deferred;
use tensorlet::op::{Add, Conv, Convert, Padding, Pool, Softmax, Weights, Window};
use tensorlet::{Activation, Backend, Cpu, Memory, Plain, Quantization, Reference, Tensor, ViewMut};
use tensorlet_compiler::HostMemory;
use tensorlet_suite::Random;

const MEMORY_BYTES: usize = 8192;
const CLASSES: usize = 5;
const CODES: Quantization = Quantization::new(0.05, -3);

/// Hands out a backend's memory from the front.
struct Bump<'m, M: Memory>(Option<ViewMut<'m, u8, 1, M>>);

impl<'m, M: Memory> Bump<'m, M> {
    fn take<T: Plain, const R: usize>(&mut self, dims: [usize; R]) -> Result<ViewMut<'m, T, R, M>> {
        let bytes = dims.iter().product::<usize>() * size_of::<T>();
        let (head, rest) = self.0.take().unwrap().split_at(0, bytes.next_multiple_of(8))?;
        self.0 = Some(rest);
        Ok(head.reinterpret(dims)?)
    }

    fn conv<B: Backend<Memory = M>, const R: usize>(
        &mut self,
        backend: &mut B,
        (conv, weights): (Conv, Weights<'_>),
        input: &ViewMut<'_, i8, R, M>,
        dims: [usize; R],
    ) -> Result<ViewMut<'m, i8, R, M>> {
        let mut output = self.take(dims)?;
        let needs = backend.conv_needs(&conv, &weights, input.layout(), output.layout())?;
        let packed = self.take([needs.packed_bytes()])?;
        let prepared = backend.prepare_conv(&conv, &weights, input.layout(), output.layout(), packed)?;
        backend.conv(&prepared, input, &mut output, &mut self.take([needs.scratch_bytes()])?)?;
        Ok(output)
    }
}

/// The probabilities for an image made from `seed`. `before_read` runs once all the work is submitted.
fn classify<B: Backend>(
    backend: &mut B,
    memory: ViewMut<'_, u8, 1, B::Memory>,
    seed: u32,
    before_read: impl FnOnce(),
) -> Result<[f32; CLASSES]> {
    let (mut memory, mut random) = (Bump(Some(memory)), Random::new(seed));
    let pixels: Vec<_> = (0..6 * 6 * 3).map(|_| random.int(-600..=600) as f32 / 100.0).collect();
    let mut filter = |len| (0..len).map(|_| random.int(-127..=127) as i8).collect::<Vec<_>>();
    let (stem, spatial, head) = (filter(8 * 3 * 3 * 3), filter(3 * 3 * 8), filter(CLASSES * 72));
    let same = Window::new([3, 3]).padding(Padding::Same);

    let (mut image, mut codes) = (memory.take([1, 6, 6, 3])?, memory.take([1, 6, 6, 3])?);
    backend.write(&mut image, &pixels)?;
    backend.convert(&Convert::quantize(CODES), &image, &mut codes)?;

    let weights = Weights::conv(Tensor::from_slice(&stem, [8, 3, 3, 3])?, &[0.002], CODES, CODES)
        .bias(&[900, -400, 0, 77, 3000, -2500, 1, 12])
        .activation(Activation::Relu6);
    let features = memory.conv(backend, (Conv::new(8, same), weights), &codes, [1, 6, 6, 8])?;

    let scales = [0.001, 0.002, 0.003, 0.004, 0.004, 0.003, 0.002, 0.001];
    let weights = Weights::depthwise(Tensor::from_slice(&spatial, [3, 3, 8])?, &scales, CODES, CODES);
    let filtered = memory.conv(backend, (Conv::depthwise(8, 1, same), weights), &features, [1, 6, 6, 8])?;

    let (mut sum, mut pooled) = (memory.take([1, 6, 6, 8])?, memory.take([1, 3, 3, 8])?);
    backend.quantized_add(
        &Add::new(CODES, CODES, CODES, Activation::None)?,
        &features,
        &filtered,
        &mut sum,
    )?;
    backend.pool(&Pool::average(Window::new([2, 2]).stride([2, 2])), &sum, &mut pooled)?;

    let weights =
        Weights::fully_connected(Tensor::from_slice(&head, [CLASSES, 72])?, &[0.0006], CODES, CODES);
    let flat = pooled.reshape_mut([72])?;
    let logits = memory.conv(backend, (Conv::fully_connected(CLASSES), weights), &flat, [CLASSES])?;

    let (mut scores, mut reals) = (memory.take::<i8, 1>([CLASSES])?, memory.take([CLASSES])?);
    backend.quantized_softmax(&Softmax::new(CODES, 1.0)?, &logits, &mut scores)?;
    backend.convert(&Convert::dequantize(Softmax::OUTPUT), &scores, &mut reals)?;

    before_read();
    let mut probabilities = [0.0; CLASSES];
    backend.read(&reals, &mut probabilities)?;
    Ok(probabilities)
}

#[test]
fn every_backend_gives_the_same_bits() -> Result<()> {
    let mut seen = Vec::new();
    for seed in 0..20 {
        let expected = classify(&mut Reference, HostMemory::new(MEMORY_BYTES).view_mut(), seed, || {})?;
        let total: f32 = expected.iter().sum();
        assert!((total - 1.0).abs() <= CLASSES as f32 / 512.0, "{expected:?} are not probabilities");
        assert!(!seen.contains(&expected), "the result does not depend on the numbers");
        seen.push(expected);

        let cpu = classify(&mut Cpu::new(), HostMemory::new(MEMORY_BYTES).view_mut(), seed, || {})?;
        assert_eq!(cpu.map(f32::to_bits), expected.map(f32::to_bits), "cpu, seed {seed}");

        // One image and three sets of weights go up, and there are eight ops.
        let (device, work) = (Deferred::default(), 1 + 3 + 8);
        let deferred =
            classify(&mut device.clone(), device.allocate(MEMORY_BYTES)?.view_mut(), seed, || {
                assert_eq!((device.queued(), device.executed()), (work, 0));
            })?;
        assert_eq!((device.queued(), device.executed()), (0, work));
        assert_eq!(deferred.map(f32::to_bits), expected.map(f32::to_bits), "deferred, seed {seed}");
    }
    Ok(())
}
