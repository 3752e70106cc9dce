//! Defines the op, a pixel at a time. It needs no buffer, so processors with no vectors run it too.

use super::filter::{Taps, component};
use super::geometry::{PreprocessCall, Samples, Unpack};
use crate::{Element, Host};

#[inline(always)]
pub(crate) fn run<T: Element>(unpack: Unpack, call: PreprocessCall<'_, Host>) -> Option<()> {
    let [pixels, chroma] = &call.bound().op().samples;
    let planes = [call.input_slice::<u8>(0)?, call.input_slice(1)?];
    let luma = |[rows, _]: [Taps; 2], x| {
        filtered(planes[0], pixels, rows, x, |row, column| Some([*row.get(column * pixels.step)?]))
    };
    let triple = |row: &[u8], column| row.get(column * pixels.step..)?.first_chunk().copied();
    let word = |row: &[u8], column: usize| row.as_chunks().0.get(column).copied();
    let pair = |row: &[u8], column: usize| {
        Some([*row.get(column * chroma.step)?, *row.get(column * chroma.step + chroma.step / 2)?])
    };
    match unpack {
        Unpack::Luma => paint::<T>(call, |rows, x| luma(rows, x).map(|[y]| [y, 0, 0])),
        Unpack::LumaAndChroma => paint::<T>(call, |rows, x| {
            let ([y], [u, v]) = (luma(rows, x)?, filtered(planes[1], chroma, rows[1], x, pair)?);
            Some([y, u, v])
        }),
        Unpack::Triples => paint::<T>(call, |[rows, _], x| filtered(planes[0], pixels, rows, x, triple)),
        Unpack::Rgb565 { is_big_endian: false } => paint::<T>(call, |[rows, _], x| {
            filtered(planes[0], pixels, rows, x, |row, column| Some(rgb565(word(row, column)?, false)))
        }),
        Unpack::Rgb565 { is_big_endian: true } => paint::<T>(call, |[rows, _], x| {
            filtered(planes[0], pixels, rows, x, |row, column| Some(rgb565(word(row, column)?, true)))
        }),
    }
}

/// Red, green and blue, each at the top of a byte.
#[inline(always)]
pub(crate) fn rgb565([first, second]: [u8; 2], is_big_endian: bool) -> [u8; 3] {
    let (high, low) = if is_big_endian { (first, second) } else { (second, first) };
    [high & 0xf8, (high << 5 | low >> 3) & 0xfc, low << 3]
}

/// Fills the output, given a resized pixel's components from the rows under it, of both grids, and its column.
#[inline(never)]
fn paint<T: Element>(
    call: PreprocessCall<'_, Host>,
    components: impl Fn([Taps; 2], usize) -> Option<[i32; 3]>,
) -> Option<()> {
    let (op, output) = (call.bound().op(), call.output::<T>()?);
    let [height, width, channels] = output.dims();
    for y in 0..height {
        let rows =
            op.axes[0].pixel(y).map(|y| [op.samples[0].boxes[0].taps(y), op.samples[1].boxes[0].taps(y)]);
        let results = output.at(y)?;
        for x in 0..width {
            let pixel = match rows.zip(op.axes[1].pixel(x)) {
                Some((rows, x)) => Some(components(rows, x)?),
                None => None,
            };
            for (index, channel) in op.channels.iter().take(channels).enumerate() {
                keep_rolled!();
                results.set([x, index], channel.value(pixel.map_or(channel.fill, |it| channel.level(it))))?;
            }
        }
    }
    Some(())
}

/// The components of a resized pixel. `read` gives those of a row's sample.
#[inline(always)]
fn filtered<const N: usize>(
    plane: &[u8],
    samples: &Samples,
    rows: Taps,
    x: usize,
    read: impl Fn(&[u8], usize) -> Option<[u8; N]>,
) -> Option<[i32; N]> {
    let ([down, across], mut totals) = (&samples.boxes, [0; N]);
    let columns = across.taps(x);
    for (row, weight) in rows.rows(down) {
        let bytes = plane.get(samples.offset + row * samples.pitch..)?;
        let sums = columns.across(
            across,
            #[inline(always)]
            |column| Some(read(bytes, column)?.map(u32::from)),
        )?;
        each!(i < N => { totals[i] += sums[i] * weight });
    }
    Some(totals.map(component))
}
