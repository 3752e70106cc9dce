//! Runs a family's cases, and keeps count.

use std::fmt;

use tensorlet_cuda::Cuda;
use tensorlet_suite::{Failure, Random};

use crate::lender::OnGpu;

/// A prime, so that thinning does not keep to one variant of a short list.
const QUICK_STRIDE: usize = 17;
const FAILURES_SHOWN: usize = 12;

/// How much to check.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// A sample of the standard cases.
    Quick,
    /// Every op and type, at sizes that reach each tuned path and suit the stand-in driver.
    Standard,
    /// Also sizes that fill a real GPU.
    Large,
}

/// The checks of some related ops.
#[derive(Clone, Copy)]
pub struct Family {
    /// What they are called.
    pub name: &'static str,
    /// Whether to run it again without tensor cores, to reach the plain kernels.
    pub repeats_without_tensor_cores: bool,
    pub(crate) cases: fn(&mut Checker),
}

impl Family {
    /// Runs every case, going on after a failure.
    pub fn check(&self, cuda: &Cuda, effort: Effort) -> Report {
        let mut checker = Checker {
            gpu: OnGpu(cuda.clone()),
            setting: String::new(),
            effort,
            offered: 0,
            report: Report::default(),
        };
        (self.cases)(&mut checker);
        checker.report
    }
}

/// How a family's cases went.
#[derive(Debug, Default)]
pub struct Report {
    cases: usize,
    failures: Vec<String>,
}

impl Report {
    /// Whether some cases ran, and all were right.
    pub fn passed(&self) -> bool {
        self.cases > 0 && self.failures.is_empty()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.passed() {
            return write!(f, "{} cases passed", self.cases);
        }
        write!(f, "{} of {} cases FAILED", self.failures.len(), self.cases)?;
        let step = self.failures.len().div_ceil(FAILURES_SHOWN).max(1);
        self.failures.iter().step_by(step).try_for_each(|failure| write!(f, "\n    {failure}"))
    }
}

/// What is wrong, in words.
pub(crate) struct Wrong(pub(crate) String);

impl<E: fmt::Display> From<E> for Wrong {
    fn from(error: E) -> Self {
        Self(error.to_string())
    }
}

pub(crate) type Outcome = Result<(), Wrong>;

pub(crate) struct Checker {
    gpu: OnGpu,
    /// It starts each label.
    setting: String,
    pub(crate) effort: Effort,
    offered: usize,
    report: Report,
}

impl Checker {
    /// Runs one case. Its label seeds it, so it is the same whichever others run.
    pub(crate) fn case(&mut self, label: fmt::Arguments<'_>, case: &dyn Fn(&OnGpu, &mut Random) -> Outcome) {
        self.offered += 1;
        if self.effort == Effort::Quick && self.offered % QUICK_STRIDE != 1 {
            return;
        }
        let label = format!("{}{label}", self.setting);
        let seed = label.bytes().fold(0, |seed, byte| Random::new(seed ^ u32::from(byte)).bits());
        self.report.cases += 1;
        if let Err(Wrong(why)) = case(&self.gpu, &mut Random::new(seed)) {
            self.report.failures.push(format!("{label}: {why}"));
        }
    }

    /// Runs the cases once for each pipelined tile, with their depths cut into `splits` parts.
    pub(crate) fn on_each_tile(&mut self, splits: u32, cases: impl Fn(&mut Self)) {
        self.on_each(self.gpu.0.with_each_tile(splits).collect(), splits, cases);
    }

    /// The same for the tiles that take a row-major right side.
    pub(crate) fn on_each_row_major_tile(&mut self, splits: u32, cases: impl Fn(&mut Self)) {
        self.on_each(self.gpu.0.with_each_row_major_tile(splits).collect(), splits, cases);
    }

    fn on_each(&mut self, tiles: Vec<(&str, Cuda)>, splits: u32, cases: impl Fn(&mut Self)) {
        let free = self.gpu.0.clone();
        for (tile, gpu) in tiles {
            (self.gpu, self.setting) = (OnGpu(gpu), format!("{tile} in {splits}, "));
            cases(self);
        }
        (self.gpu, self.setting) = (OnGpu(free), String::new());
    }

    /// Runs cases of the suite, which gives their number or its first failure.
    pub(crate) fn suite(&mut self, cases: impl FnOnce(&OnGpu) -> Result<u32, Failure>) {
        match cases(&self.gpu) {
            Ok(count) => self.report.cases += count as usize,
            Err(failure) => {
                self.report.cases += 1;
                self.report.failures.push(failure.to_string());
            }
        }
    }

    /// The standard sizes, and the large ones if they are wanted.
    pub(crate) fn sizes<S: Copy>(&self, standard: &[S], large: &[S]) -> Vec<S> {
        [standard, if self.effort == Effort::Large { large } else { &[] }].concat()
    }
}

/// Runs an op on a lender, with views of the named samples. Gives its outcome and the output's cells.
macro_rules! run_on {
    ($on:expr, [$($input:ident),*] => $output:expr, |$backend:ident, $y:ident| $op:expr) => {{
        let (on, mut cells) = ($on, $output.cells.clone());
        let outcome = tensorlet_suite::Lender::lend_mut(on, &mut cells, &mut |buffer| {
            $(
                let loan = tensorlet_suite::Lender::lend(on, &$input.cells)?;
                let whole = loan.view();
                let $input = &whole.with_layout($input.layout)?;
            )*
            let $backend = &mut tensorlet_suite::Lender::backend(on);
            let $y = &mut buffer.view_mut().with_layout_mut($output.layout)?;
            $op
        });
        (outcome, cells)
    }};
}

/// Runs an op on `Reference` and on the GPU, and compares all of the output's buffer.
macro_rules! agree {
    ($gpu:expr, $agreement:expr, $inputs:tt => $output:expr, |$backend:ident, $y:ident| $op:expr) => {{
        let output = &$output;
        let (on_host, wanted) = run_on!(&tensorlet::Reference, $inputs => output, |$backend, $y| $op);
        let (on_gpu, got) = run_on!($gpu, $inputs => output, |$backend, $y| $op);
        on_host.map_err(|error| format!("on the reference, {error}"))?;
        on_gpu?;
        $crate::agreement::Agreement::check($agreement, &output.layout, &got, &wanted)
    }};
}

/// Calls a generic function once for each type, which follows any given before the brackets.
macro_rules! for_types {
    ($function:ident::<$($first:ident,)? _>($check:expr), numbers) => {
        for_types!($function::<$($first,)? _>($check), [i8, u8, i16, i32, f16, f32])
    };
    ($function:ident::<_>($check:expr), [$($type:ty),*]) => {{ $($function::<$type>($check);)* }};
    ($function:ident::<$first:ident, _>($check:expr), [$($type:ty),*]) => {{
        $($function::<$first, $type>($check);)*
    }};
}
