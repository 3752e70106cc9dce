//! The known-answer check that guards the tensor-core kernels, which have not run on real hardware.

use std::fmt;

use tensorlet::{Backend, Cast, Number, Tensor, f16};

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
const ROWS: usize = 72;
const COLUMNS: usize = 112;
const DEPTH: usize = 272;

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
    let (lhs, by_column, by_row) =
        (gpu.to_device(&lhs)?, gpu.to_device(&rhs)?, gpu.to_device(&rhs.transpose())?);
    let kernels = [
        ("narrow", u32::MAX, by_column.transpose()),
        ("wide, column-major", 0, by_column.transpose()),
        ("wide, row-major", 0, by_row.view()),
    ];
    for (kernel, fewest_wide_tiles, rhs) in kernels {
        let mut gpu = Cuda { tensor_cores: TensorCores::Used, fewest_wide_tiles, ..gpu.clone() };
        let mut product = gpu.zeros::<i32, 2>([ROWS, COLUMNS])?;
        gpu.matmul(&lhs, &rhs, &mut product)?;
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
