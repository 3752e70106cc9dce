//! Ops on tensors that are too large for a board, with sizes around the vector kernels' tiles and blocks.
//! Outside `functions` and `fused`, `Cpu` must give [`Reference`](tensorlet::Reference)'s bits, so floats that are summed are small
//! whole numbers.

mod convolutions;
mod elementwise;
mod functions;
mod fused;
mod products;
mod quantized;
mod recurrent;
mod sampling;

use tensorlet::{Cast, Code, Cpu, Error, Layout, Plain, Tensor, View, ViewMut};

use crate::failure::ensure;
use crate::guarded::Edge;
use crate::pages::Buffer;
use crate::{Failure, Random};

/// An access that leaves a buffer at its inaccessible page ends the process.
///
/// # Errors
/// At the first wrong output or stray write.
pub fn check_large_ops(cpu: Cpu) -> Result<(), Failure> {
    let random = &mut Random::new(0);
    products::check(cpu, random)?;
    convolutions::check(cpu, random)?;
    elementwise::check(cpu, random)?;
    functions::check(cpu, random)?;
    fused::check(cpu, random)?;
    sampling::check(cpu, random)?;
    quantized::check(cpu, random)?;
    recurrent::check(cpu, random)
}

/// The part of [`check_large_ops`] that has convolutions.
///
/// # Errors
/// As that.
pub fn check_large_convolutions(cpu: Cpu) -> Result<(), Failure> {
    convolutions::check(cpu, &mut Random::new(0))
}

/// A tensor that starts or ends at an inaccessible page.
#[derive(Clone)]
struct Owned<T: Plain, const R: usize> {
    buffer: Buffer<T>,
    layout: Layout<R>,
}

impl<T: Plain, const R: usize> Owned<T, R> {
    /// `order` has the axes from the outermost in memory to the innermost. There may be gaps between lines.
    fn new(
        random: &mut Random,
        dims: [usize; R],
        order: [usize; R],
        value: impl Fn(&mut Random) -> T,
    ) -> Result<Self, Error> {
        let (mut strides, mut stride) = ([0; R], 1);
        let mut gap = random.pick(&[0, 0, 3]);
        for axis in order.into_iter().rev() {
            strides[axis] = stride as isize;
            stride = stride * dims[axis].max(1) + core::mem::take(&mut gap);
        }
        let (edge, offset) = (random.pick(&Edge::BOTH), random.size(0..=15));
        let layout = Layout::strided(dims, strides, if edge == Edge::Start { 0 } else { offset })?;
        let mut buffer = Buffer::new(layout.required_len(), edge);
        buffer.fill_with(|| value(random));
        Ok(Self { buffer, layout })
    }

    fn view(&self) -> Result<View<'_, T, R>, Error> {
        Tensor::from_layout(&self.buffer, self.layout)
    }

    fn view_mut(&mut self) -> Result<ViewMut<'_, T, R>, Error> {
        Tensor::from_mut_layout(&mut self.buffer, self.layout)
    }

    /// Compares the bits of the elements and of the gaps.
    fn expect(&self, what: core::fmt::Arguments<'_>, expected: &Self) -> Result<(), Failure> {
        let differs = |(got, expected): &(&T, &T)| bytemuck::bytes_of(*got) != bytemuck::bytes_of(*expected);
        let wrong = self.buffer.iter().zip(&*expected.buffer).enumerate().find(|(_, pair)| differs(pair));
        ensure!(wrong.is_none(), "{what}, into {:?}: (place, (got, expected)) is {wrong:?}", self.layout);
        Ok(())
    }
}

impl<const R: usize> Owned<f32, R> {
    /// Arithmetic does not say which NaN it gives.
    fn settle_nans(&mut self) {
        self.buffer.iter_mut().filter(|value| value.is_nan()).for_each(|value| *value = f32::NAN);
    }
}

fn whole_number(random: &mut Random) -> f32 {
    random.int(-8..=8) as f32
}

/// Any value of an integer type, and often one of its ends.
fn extreme_or_any<T: Code>(random: &mut Random) -> T {
    let any = random.bits().cast_signed() >> (32 - 8 * size_of::<T>());
    random.pick(&[T::LOWEST, T::HIGHEST, any.cast_to(), any.cast_to(), any.cast_to(), (any >> 4).cast_to()])
}

/// Sums of these round differently in any other order.
fn any_float(random: &mut Random) -> f32 {
    random.scale(-3..=1, false) * random.pick(&[-1.0, 1.0])
}
