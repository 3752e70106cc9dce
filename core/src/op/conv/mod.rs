//! Convolution, of which depthwise and fully connected layers are special cases.

mod checked_weights;
mod filter;
pub(crate) mod reference;
mod weights;

pub use self::checked_weights::CheckedWeights;
pub use self::filter::{Filter, ShapedFilter};
pub use self::weights::{AnyWeights, Bias, Scaling, Weights};
#[cfg(feature = "rayon")]
use super::window::CHANNELS;
use super::{Axis, Window};
#[cfg(feature = "rayon")]
use crate::call::part::{Divisible, Part};
use crate::call::{Bound, Call, Needs, Operand, Overlap};
use crate::{DType, Error, ErrorKind};

pub(super) const NAME: &str = "conv";

/// Leaves room for any kernel's packing, so that sizes derived from a filter's cannot overflow 32 bits.
/// It is the same on every target, so that what a compiler accepts, its firmware does too.
const MAX_WEIGHTS: usize = 1 << 24;
/// A larger layer needs less room, if its filters and their length are first rounded up to more than any kernel pads
/// them to. Then neither passes 2^22, and a weight packs into little more than 4 bytes.
const MAX_PADDED_WEIGHTS: usize = 1 << 28;
const PADDED_TO: usize = 64;

/// The shape of a 2-D convolution. Its numbers are in [`Weights`](super::Weights).
///
/// A fully connected layer is a 1x1 convolution over rows, and a depthwise one has a group for
/// each input channel. Backends pick a kernel to suit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[must_use]
pub struct Conv {
    filters: usize,
    window: Window,
    groups: usize,
}

impl Conv {
    /// A convolution with `filters` output channels, each of which sees every input channel.
    pub const fn new(filters: usize, window: Window) -> Self {
        Self { filters, window, groups: 1 }
    }

    /// Gives each of `channels` input channels `multiplier` filters of its own.
    pub const fn depthwise(channels: usize, multiplier: usize, window: Window) -> Self {
        Self::new(channels.saturating_mul(multiplier), window).groups(channels)
    }

    /// Maps the last axis of its input to `units` outputs.
    pub const fn fully_connected(units: usize) -> Self {
        Self::new(units, Window::new([1, 1]))
    }

    /// Splits the input channels and the filters into `groups` independent parts.
    pub const fn groups(self, groups: usize) -> Self {
        Self { groups, ..self }
    }

    /// The filters, window and groups, for the compiler to print.
    #[doc(hidden)]
    pub const fn parts(&self) -> (usize, Window, usize) {
        (self.filters, self.window, self.groups)
    }

    /// The shape of the result for an input of `[batch, height, width, channels]`.
    ///
    /// # Errors
    /// If the window does not fit the input.
    pub const fn output_dims(&self, input: [usize; 4]) -> Result<[usize; 4], Error> {
        let [rows, columns] = attempt!(self.window.place(NAME, [input[1], input[2]]));
        Ok([input[0], rows.positions, columns.positions, self.filters])
    }

    /// Validates the operands.
    #[doc(hidden)]
    pub const fn bind(&self, input: &Operand, output: &Operand) -> Result<BoundConv, Error> {
        match (input.dtype(), output.dtype()) {
            (DType::I8, DType::I16) => self.bind_as([DType::I8, DType::I16], input, output),
            (dtype @ (DType::I16 | DType::F32), _) => self.bind_as([dtype; 2], input, output),
            _ => self.bind_as([DType::I8; 2], input, output),
        }
    }

    pub(super) const fn bind_as(
        &self,
        dtypes: [DType; 2],
        input: &Operand,
        output: &Operand,
    ) -> Result<BoundConv, Error> {
        let (input, output) = (attempt!(input.with_rank(NAME)), attempt!(output.with_rank(NAME)));
        attempt!(input.expect_dtype(NAME, "input", dtypes[0]));
        attempt!(output.expect_dtype(NAME, "output", dtypes[1]));
        let dims @ [_, height, width, channels] = input.layout.dims();
        attempt!(output.expect_dims(NAME, "output", attempt!(self.output_dims(dims))));

        let Self { filters, groups, .. } = *self;
        ensure!(channels > 0, NAME, ErrorKind::parameter("the number of input channels", 0, "be positive"));
        ensure!(filters > 0, NAME, ErrorKind::parameter("the number of filters", 0, "be positive"));
        ensure!(
            channels.is_multiple_of(groups) && filters.is_multiple_of(groups),
            NAME,
            ErrorKind::parameter("the number of groups", groups, "divide the input channels and the filters")
        );

        let axes = attempt!(self.window.place(NAME, [height, width]));
        let geometry =
            ConvGeometry { axes, groups, group_channels: channels / groups, group_filters: filters / groups };
        let dims = geometry.filter_dims();
        let depth = dims[1].saturating_mul(dims[2]).saturating_mul(dims[3]);
        let weights = filters.saturating_mul(depth);
        let tiles = groups
            .saturating_mul(geometry.group_filters.div_ceil(PADDED_TO))
            .saturating_mul(depth.div_ceil(PADDED_TO));
        ensure!(
            weights <= MAX_WEIGHTS || tiles <= MAX_PADDED_WEIGHTS / (PADDED_TO * PADDED_TO),
            NAME,
            ErrorKind::parameter(
                "the number of weights",
                weights,
                "be at most 2^28, or 2^24 in a narrow layer"
            )
        );
        Bound::new(NAME, geometry, [input], output)
    }
}

/// A [`Conv`] placed on an input of known size.
#[derive(Clone, Copy, Debug)]
pub struct ConvGeometry {
    /// The window on rows, then on columns.
    #[doc(hidden)]
    pub axes: [Axis; 2],
    #[doc(hidden)]
    pub groups: usize,
    #[doc(hidden)]
    pub group_channels: usize,
    #[doc(hidden)]
    pub group_filters: usize,
}

impl ConvGeometry {
    /// The number of output channels.
    pub const fn filters(&self) -> usize {
        self.groups * self.group_filters
    }

    /// The number of weights in one filter, which is the multiply-adds for one output.
    pub const fn depth(&self) -> usize {
        self.axes[0].size * self.axes[1].size * self.group_channels
    }

    pub(crate) const fn filter_dims(&self) -> [usize; 4] {
        [self.filters(), self.axes[0].size, self.axes[1].size, self.group_channels]
    }
}

/// A validated [`Conv`].
pub type BoundConv = Bound<ConvGeometry, 1, 4>;
/// A run of [`Conv`].
pub type ConvCall<'a, M> = Call<'a, ConvGeometry, 1, 4, M>;

impl BoundConv {
    /// Records what the kernel that will run this op needs and allows. Safe code can claim anything here, so a
    /// kernel checks what it relies on. The needs and overlaps of every other op come from its binder alone.
    pub const fn for_kernel(self, needs: Needs, overlaps: [Overlap; 1]) -> Self {
        // The input may be a shared borrow, which C1 would then let a kernel write.
        let overlaps = if matches!(overlaps, [Overlap::Updated]) { [Overlap::Never] } else { overlaps };
        self.with_workspace(needs, overlaps)
    }
}

/// The first input is the image. Any others are weights, which every part needs whole.
#[cfg(feature = "rayon")]
impl<const N: usize> Divisible<N, 4> for ConvGeometry {
    fn depth(bound: &Bound<Self, N, 4>) -> usize {
        bound.op().depth()
    }

    fn shortest(_: &Bound<Self, N, 4>, axis: usize) -> Option<usize> {
        (axis != CHANNELS).then_some(1)
    }

    /// Some of the filters are a convolution only if their weights are packed apart.
    fn narrow(part: &mut Part<Self, N, 4>, axis: usize, indices: core::ops::Range<usize>) -> Option<()> {
        match axis {
            CHANNELS => (N == 1 && part.op.groups == 1).then(|| part.op.group_filters = indices.len()),
            _ => part.inputs.first_mut()?.narrow_under(&mut part.op.axes, axis, indices),
        }
    }
}

#[cfg(feature = "rayon")]
impl BoundConv {
    /// A pointwise layer as one long row, which can be cut anywhere. Any other stays as it is.
    pub(crate) fn flattened(&self) -> Self {
        let ([rows, columns], [images, height, width, _]) = (self.op().axes, self.output().layout().dims());
        let is_pointwise =
            |axis: Axis| (axis.size, axis.stride, axis.before, axis.positions) == (1, 1, 0, axis.len);
        let len = images.saturating_mul(height).saturating_mul(width);
        let row = |images: &Operand<4>| {
            let layout = images.layout().reshape([1, 1, len, images.layout().dims()[CHANNELS]]);
            layout.ok().map(|layout| images.with_layout(layout))
        };
        match (is_pointwise(rows) && is_pointwise(columns))
            .then(|| row(&self.inputs()[0]).zip(row(self.output())))
        {
            Some(Some((input, output))) => {
                let axes = [Axis { len: 1, positions: 1, ..rows }, Axis { len, positions: len, ..columns }];
                self.with_operands(ConvGeometry { axes, ..*self.op() }, [input], output)
            }
            _ => *self,
        }
    }
}
