//! The known answer that each tensor-core product must give.

use tensorlet::{Backend, Cast, Number, Tensor, f16};

use super::noise::noise;
use crate::backend::Preference;
use crate::{Cuda, Result, TensorCores};

// Every warp has a share, no tile is whole, and the depth takes several steps.
const ROWS: usize = 100;
const COLUMNS: usize = 208;
const DEPTH: usize = 160;

/// Describes the first kernel that is wrong.
pub(super) fn first_wrong(gpu: &Cuda) -> Result<Option<String>> {
    // Both operands are `[rows, depth]`. Every sum is below 2^24, and so exact in f32.
    let values: Vec<i8> = noise((ROWS + COLUMNS) * DEPTH).map(u8::cast_signed).collect();
    let (lhs, rhs) = values.as_chunks::<DEPTH>().0.split_at(ROWS);
    let dot = |a: &[i8; DEPTH], b| a.iter().zip(b).map(|(&a, &b)| i32::from(a) * i32::from(b)).sum();
    let answers: Vec<i32> = lhs.iter().flat_map(|a| rhs.iter().map(|b| dot(a, b))).collect();

    match first_wrong_for::<i8>(gpu, &values, &answers)? {
        None => first_wrong_for::<f16>(gpu, &values, &answers),
        wrong => Ok(wrong),
    }
}

fn first_wrong_for<T: Number>(gpu: &Cuda, values: &[i8], answers: &[i32]) -> Result<Option<String>> {
    let values: Vec<T> = values.iter().map(|value| value.cast_to()).collect();
    let (lhs, rhs) = Tensor::from_slice(&values, [ROWS + COLUMNS, DEPTH])?.split_at(0, ROWS)?;
    let (by_row, by_column) = (gpu.to_device(&lhs)?, gpu.to_device(&lhs.transpose())?);
    let (filters, row_major) = (gpu.to_device(&rhs)?, gpu.to_device(&rhs.transpose())?);
    // With no depth split, the workspace need not be allocated yet.
    let gpu = Cuda { tensor_cores: TensorCores::Used, preference: Some(Preference::UNSPLIT), ..gpu.clone() };
    let pipelined =
        gpu.with_each_tile(1).map(|(kernel, gpu)| (kernel, gpu, Some((by_row.view(), filters.transpose()))));
    let with_depth_rows = gpu
        .with_each_row_major_tile(1)
        .map(|(kernel, gpu)| (kernel, gpu, Some((by_row.view(), row_major.view()))));
    // No other kernel takes an `a` whose rows are adjacent.
    let others = [("mma_gather", Some((by_column.transpose(), filters.transpose()))), ("stem", None)];
    for (kernel, mut gpu, operands) in
        pipelined.chain(with_depth_rows).chain(others.map(|(kernel, it)| (kernel, gpu.clone(), it)))
    {
        let mut product = gpu.zeros::<i32, 2>([ROWS, COLUMNS])?;
        match operands {
            Some((lhs, rhs)) => gpu.matmul(&lhs, &rhs, &mut product)?,
            // SAFETY: each is a whole allocation, with the dims above.
            None => unsafe { gpu.multiply_as_stem(by_row.view(), filters.view(), product.view_mut())? },
        }
        if gpu.to_vec(&product)? != answers {
            return Ok(Some(format!("the {} product ({kernel}) gave a wrong answer", T::DTYPE)));
        }
    }
    Ok(None)
}
