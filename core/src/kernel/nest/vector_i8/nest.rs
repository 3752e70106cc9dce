//! Cuts a convolution into blocks of pixels, copies each block's input into a padded tile, and multiplies that.

use bytemuck::Pod;

use super::VectorI8;
use super::blocks::{ALIGNMENT, InputTile};
use super::format::{Format, Header, Packing};
use super::input_tile::Source;
use super::lone::{self, Lone};
use super::products::{Dense, Depthwise, Products};
use super::sliding;
use super::tiles::{self, Block, Pixels};
use super::vectors::{Stacking, Vectors};
use crate::call::Operands;
use crate::kernel::nest::axis::{extent, is_pointwise};
use crate::kernel::nest::spec::{Nest, OutputStage, Scales, Spec};
use crate::op::{Axis, ConvCall, ConvGeometry};
use crate::tensor::{Grid, GridMut};
use crate::{Code, Host};

/// One run of a convolution.
pub(crate) struct Layer<'a, X = i8, Y = i8> {
    pub(super) conv: &'a ConvGeometry,
    pub(super) input: Grid<'a, X, 4>,
    pub(super) output: GridMut<'a, Y, 4>,
    pub(super) format: Format,
    pub(super) header: Header,
    pub(super) panels: &'a [i32],
    pub(super) is_relu: bool,
}

/// A block whose input tile has yet to be filled.
pub(super) struct Unfilled<'a, X, T> {
    source: &'a Source<'a, X>,
    origin: [usize; 2],
    pitch: usize,
    /// The room for the tile.
    pub(super) values: &'a mut [T],
    runs: &'a [u32],
    strides: [usize; 2],
    output: GridMut<'a, i8, 3>,
}

impl<X: Code + Pod, T: Copy> Unfilled<'_, X, T> {
    /// Fills a tile that starts `first` values into the room.
    #[inline(always)]
    pub(super) fn fill(
        &mut self,
        vectors: impl Vectors,
        first: usize,
        convert: impl Fn(X) -> T + Copy,
    ) -> Option<()> {
        let ([height, width, _], values) = (self.output.dims(), self.values.get_mut(first..)?);
        vectors.enable(
            #[inline(always)]
            || self.source.fill(self.origin, [height, width], self.pitch, values, convert),
        )
    }

    #[inline(always)]
    pub(super) fn filled(&self) -> Block<'_, T> {
        Block { values: self.values, runs: self.runs, strides: self.strides, output: self.output }
    }
}

impl<S: Packing> VectorI8<S> {
    /// `nest` calls [`Layer::dense`] or [`Layer::depthwise`] with the set's vectors, and the scratch.
    #[inline(always)]
    pub(crate) fn run(
        spec: &Spec,
        _: Scales,
        call: ConvCall<'_, Host>,
        nest: impl FnOnce(&Layer<'_>, &mut [i32]) -> Option<()>,
    ) -> Option<()> {
        let Operands { op: conv, inputs: [input], output, packed, scratch } = call.open::<i8, i8>()?;
        let (header, panels) = packed.split_first_chunk()?;
        let (format, header) = (Format::new::<S>(spec.nest, conv), Header::read(header));
        let is_relu = spec.stage == OutputStage::RequantizeRelu;
        nest(&Layer { conv, input, output, format, header, panels, is_relu }, scratch)
    }
}

impl Layer<'_> {
    pub(crate) fn dense<V: Vectors>(&self, vectors: V, scratch: &mut [i32]) -> Option<()> {
        self.run::<V, Dense>(vectors, scratch)
    }

    pub(crate) fn depthwise<V: Vectors>(&self, vectors: V, scratch: &mut [i32]) -> Option<()> {
        self.run::<V, Depthwise>(vectors, scratch)
    }

    /// For weights that were packed [in columns](Packing::STACKS_ROWS).
    #[allow(dead_code, reason = "only some sets have it")]
    pub(crate) fn sliding<V: Stacking>(&self, vectors: V) -> Option<()> {
        sliding::run(vectors, self.conv, (self.input, self.output), (&self.header, self.panels), self.is_relu)
    }

    /// Whether a weight is -128, two of whose products can overflow 16 bits.
    #[allow(dead_code, reason = "only some sets ask")]
    pub(crate) fn has_lowest_weight(&self) -> bool {
        self.header.has_lowest_weight
    }

    #[inline(always)]
    fn run<V: Vectors, K: Lone<V>>(&self, vectors: V, scratch: &mut [i32]) -> Option<()> {
        if lone::suits(self.conv, self.output.dims(), &self.format, &self.header) {
            self.run_lone::<V, K>(vectors, scratch)
        } else {
            self.run_blocks::<V, K>(vectors, scratch)
        }
    }

    #[inline(never)]
    fn run_lone<V: Vectors, K: Lone<V>>(&self, vectors: V, scratch: &mut [i32]) -> Option<()> {
        let values = tile_in(scratch)?;
        vectors.enable(
            #[inline(always)]
            move || {
                let packed = (&self.format, &self.header, self.panels);
                lone::run::<V, K>(vectors, self.conv, (self.input, self.output), packed, values)
            },
        )
    }

    #[inline(never)]
    fn run_blocks<V: Vectors, K: Products<V>>(&self, vectors: V, scratch: &mut [i32]) -> Option<()> {
        let mut pixels = Pixels::new();
        self.for_each_block(scratch, &mut |mut block, panels| {
            block.fill(vectors, 0, K::Value::from)?;
            tiles::multiply::<V, K>(
                vectors,
                &block.filled(),
                &mut pixels,
                (&self.format, &self.header),
                panels,
                self.is_relu,
            )
        })
    }
}

impl<X: Code + Pod + From<i8>, Y: Code + Pod> Layer<'_, X, Y> {
    /// `visit` gets each block of each group, and the group's panels.
    #[inline(always)]
    pub(super) fn for_each_block<T: Pod>(
        &self,
        scratch: &mut [i32],
        visit: &mut impl FnMut(Unfilled<'_, X, T>, &[i32]) -> Option<()>,
    ) -> Option<()> {
        let (input, output) = (self.input, self.output);
        let [rows, columns] = self.conv.axes;
        if output.dims().contains(&0) {
            return Some(());
        }
        // As one long row, a pointwise layer fills its blocks and tiles whatever the image's width.
        if is_pointwise(&rows)
            && is_pointwise(&columns)
            && let (Some(input), Some(output)) = (input.as_one_row(), output.as_one_row())
        {
            let len = input.dims()[1];
            let axes = [Axis { len: 1, positions: 1, ..rows }, Axis { len, positions: len, ..columns }];
            return self.run_image(&axes, input, output, scratch, visit);
        }
        (0..output.dims()[0]).try_for_each(|image| {
            self.run_image(&self.conv.axes, input.at(image)?, output.at(image)?, scratch, visit)
        })
    }

    fn run_image<T: Pod>(
        &self,
        axes @ [rows, columns]: &[Axis; 2],
        input: Grid<'_, X, 3>,
        output: GridMut<'_, Y, 3>,
        scratch: &mut [i32],
        visit: &mut impl FnMut(Unfilled<'_, X, T>, &[i32]) -> Option<()>,
    ) -> Option<()> {
        let (format, header) = (&self.format, &self.header);
        let [height, width] = InputTile::new(format, self.conv).block(axes)?;
        let pitch = extent(columns, width).checked_mul(format.channels)?;
        let (runs, values) = scratch.split_at_mut_checked(format.runs)?;
        let runs = bytemuck::must_cast_slice_mut(runs);
        self.place_runs(pitch, runs);
        let values: &mut [T] = tile_in(values)?;
        // A stride may be of any size where a block has no second window for it to lead to.
        let strides = [rows.stride.saturating_mul(pitch), columns.stride.saturating_mul(format.channels)];

        let (channels, copies) = format.sources(self.conv);
        let mut all_panels = self.panels;
        for group in 0..format.groups {
            let image = input.narrow(2, group * channels, channels)?;
            let source = &Source { axes, image, copies, padding: header.input_zero_point.into() };
            let output = output.narrow(2, group * format.group_filters, format.group_filters)?.as_bytes()?;
            let panels = all_panels.split_off(..format.group_words())?;
            for (y, height) in pieces(rows.positions, height) {
                for (x, width) in pieces(columns.positions, width) {
                    let output = output.narrow(0, y, height)?.narrow(1, x, width)?;
                    visit(Unfilled { source, origin: [y, x], pitch, values, runs, strides, output }, panels)?;
                }
            }
        }
        Some(())
    }

    /// A run that only evens out the number has zero weights, and starts where the window does.
    #[inline]
    fn place_runs(&self, pitch: usize, runs: &mut [u32]) {
        let ([rows, columns], format) = (&self.conv.axes, &self.format);
        let is_by_row = format.kind == Nest::Gemm && columns.dilation == 1;
        let mut slots = runs.iter_mut();
        for row in 0..rows.size {
            for (column, slot) in (0..if is_by_row { 1 } else { columns.size }).zip(&mut slots) {
                *slot = (row * rows.dilation * pitch + column * columns.dilation * format.channels) as u32;
            }
        }
        slots.for_each(|slot| *slot = 0);
    }
}

/// Room for the input tile, from the first cache line of `words` on.
#[inline(always)]
fn tile_in<T: bytemuck::Pod>(words: &mut [i32]) -> Option<&mut [T]> {
    bytemuck::try_cast_slice_mut(words.get_mut(words.as_ptr().addr().wrapping_neg() % ALIGNMENT / 4..)?).ok()
}

/// The start and the length of each piece of `0..len`, none of which is longer than `most`.
#[inline]
fn pieces(len: usize, most: usize) -> impl Iterator<Item = (usize, usize)> {
    let starts = core::iter::successors(Some(0), move |start| Some(start + most));
    starts.take_while(move |&start| start < len).map(move |start| (start, most.min(len - start)))
}
