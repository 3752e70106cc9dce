//! The known-answer check that guards the tensor-core kernels, which have not run on real hardware.

use std::fmt;

use tensorlet::{Backend, Cast, Number, Tensor, f16};

use crate::ops::Preference;
use crate::{Cuda, Error, Result, known_attention};

/// Whether products run on tensor cores. Integer results are the same either way.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TensorCores {
    /// They do, and gave the known answers when the backend started.
    Used,
    /// The GPU is older than compute capability 8.0.
    Absent,
    /// The backend came from [`Cuda::without_tensor_cores`], or `TENSORLET_NO_TENSOR_CORES` is set.
    Declined,
    /// A kernel gave a wrong answer or could not start, as the text says, so the plain kernels run.
    /// Please report it.
    Failed(String),
}

// Every warp has a share, no tile is whole, and the depth takes several steps.
const ROWS: usize = 100;
const COLUMNS: usize = 80;
const DEPTH: usize = 160;

impl TensorCores {
    pub(crate) fn check(gpu: &Cuda) -> Result<Self> {
        if gpu.compute_capability() < (8, 0) {
            return Ok(Self::Absent);
        }
        if std::env::var_os("TENSORLET_NO_TENSOR_CORES").is_some() {
            return Ok(Self::Declined);
        }
        // Both operands are `[rows, depth]`. Every sum is below 2^24, and so exact in f32.
        let values = (0..((ROWS + COLUMNS) * DEPTH) as u32)
            .map(|i| (i.wrapping_mul(i).wrapping_mul(0x9e37_79b1) >> 24) as i8);
        let values: Vec<i8> = values.collect();
        let (lhs, rhs) = values.as_chunks::<DEPTH>().0.split_at(ROWS);
        let dot = |a: &[i8; DEPTH], b| a.iter().zip(b).map(|(&a, &b)| i32::from(a) * i32::from(b)).sum();
        let answers: Vec<i32> = lhs.iter().flat_map(|a| rhs.iter().map(|b| dot(a, b))).collect();

        let checks: [&dyn Fn() -> Result<Option<String>>; 3] = [
            &|| first_wrong::<i8>(gpu, &values, &answers),
            &|| first_wrong::<f16>(gpu, &values, &answers),
            &|| known_attention::first_wrong(gpu),
        ];
        let outcome = checks.iter().find_map(|check| check().transpose()).transpose();
        match outcome {
            Ok(wrong) => Ok(wrong.map_or(Self::Used, Self::Failed)),
            // A fault that ended the context fails the wait too.
            Err(error @ Error::Driver { .. }) => match gpu.queue.stream.wait() {
                Ok(()) => Ok(Self::Failed(error.to_string())),
                Err(_) => Err(Error::TensorCoreFault(Box::new(error))),
            },
            Err(error) => Err(error),
        }
    }
}

/// Runs each tensor-core kernel for `T`, and describes the first that is wrong.
fn first_wrong<T: Number>(gpu: &Cuda, values: &[i8], answers: &[i32]) -> Result<Option<String>> {
    let values: Vec<T> = values.iter().map(|value| value.cast_to()).collect();
    let (lhs, rhs) = Tensor::from_slice(&values, [ROWS + COLUMNS, DEPTH])?.split_at(0, ROWS)?;
    let (by_row, by_column) = (gpu.to_device(&lhs)?, gpu.to_device(&lhs.transpose())?);
    let (filters, row_major) = (gpu.to_device(&rhs)?, gpu.to_device(&rhs.transpose())?);
    // With no depth split, the workspace need not be allocated yet.
    let gpu = Cuda { tensor_cores: TensorCores::Used, preference: Some(Preference::UNSPLIT), ..gpu.clone() };
    let pipelined =
        gpu.with_each_tile(1).map(|(kernel, gpu)| (kernel, gpu, Some((by_row.view(), filters.transpose()))));
    // No other kernel takes an `a` whose rows are adjacent.
    let others = [
        ("mma_row_major", Some((by_row.view(), row_major.view()))),
        ("mma_gather", Some((by_column.transpose(), filters.transpose()))),
        ("stem", None),
    ];
    for (kernel, mut gpu, operands) in pipelined.chain(others.map(|(kernel, it)| (kernel, gpu.clone(), it))) {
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

impl fmt::Display for TensorCores {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Used => write!(f, "tensor cores are in use"),
            Self::Absent => write!(f, "tensor cores are not used before compute capability 8.0"),
            Self::Declined => write!(f, "tensor cores are turned off"),
            Self::Failed(how) => write!(f, "the tensor-core check failed, so the plain kernels run: {how}"),
        }
    }
}
