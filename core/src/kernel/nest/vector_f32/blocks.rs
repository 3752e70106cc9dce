//! Elementwise ops on matrices that are small enough to stay in the nearest cache.

use super::Vectors;
use super::lanes::Lanes;
use super::lines::for_each_vector;
use crate::tensor::{Grid, GridMut, step};

/// Whether its columns are adjacent, or each row is one value.
#[inline(always)]
pub(super) fn loads_as_vectors(block: Grid<'_, f32, 2>) -> bool {
    block.has_adjacent_lines() || block.strides()[1] == 0
}

/// The output may be one of the inputs. `None` unless its columns are adjacent, and each input has its dims and
/// [`loads_as_vectors`].
#[inline(always)]
pub(super) fn map<I: Vectors, const N: usize>(
    isa: I,
    inputs: [Grid<'_, f32, 2>; N],
    output: GridMut<'_, f32, 2>,
    function: impl Fn([Lanes<I>; N]) -> Lanes<I>,
) -> Option<()> {
    let dims @ [rows, columns] = output.dims();
    output.has_adjacent_lines().then_some(())?;
    each!(index < N => { (inputs[index].dims() == dims && loads_as_vectors(inputs[index])).then_some(())? });
    for row in 0..rows {
        for_each_vector::<I>(
            columns,
            #[inline(always)]
            // SAFETY: every block has this row, which is `columns` adjacent floats or one that is repeated.
            |first, part| unsafe {
                let mut values = [Lanes::splat(isa, 0.0); N];
                each!(index < N => {
                    let [down, across] = inputs[index].strides();
                    let line = step(inputs[index].as_ptr(), row, down);
                    values[index].vector =
                        if across == 0 { isa.splat(line.read()) } else { isa.load(line.add(first), part) };
                });
                isa.store(
                    step(output.as_ptr(), row, output.strides()[0]).add(first),
                    part,
                    function(values).vector,
                );
            },
        );
    }
    Some(())
}
