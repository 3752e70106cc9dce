//! What a firmware image may link. A ban looks for text in symbols, and so would pass in silence after a
//! rename. Each therefore has a control: a program in which it must fire.

use std::any::type_name;
use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use object::{Object, ObjectSymbol};
use tensorlet::KernelSet;
use tensorlet::op::{L2Normalize, Lstm, Resize};
use tensorlet_compiler::{Layer, Plan};

use crate::boards::bench::{Measurement, for_measuring};
use crate::boards::board::Board;

/// Code that no compiled model needs. The selftest has it all, since it prepares weights and reports failures.
const NEVER_NEEDED: [&str; 5] = ["panic", "fmt", "accept", "4pack", "attach"];

/// No firmware has an allocator, so this program is the control.
const ALLOCATOR: &str = "alloc";

/// The modules of the ops whose names no other code has. The selftest runs each.
fn ops() -> impl Iterator<Item = &'static str> {
    let types = [type_name::<Resize>(), type_name::<L2Normalize>(), type_name::<Lstm>()];
    types.into_iter().map(|path| path.split("::").nth(2).expect("an op has a module in `op`"))
}

/// The strided loops of the general ops, which only the selftest with those ops has.
const STRIDED_LOOPS: &str = "4walk";

/// The symbols of a program. They are mangled, so each holds the names of its modules.
struct Symbols(Vec<String>);

impl Symbols {
    fn read(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path)?;
        Ok(Self(
            object::File::parse(&*bytes)?
                .symbols()
                .map(|it| Ok(it.name()?.to_owned()))
                .collect::<Result<_>>()?,
        ))
    }

    fn find(&self, text: &str) -> Option<&String> {
        self.0.iter().find(|symbol| symbol.contains(text))
    }

    /// A symbol from the set's folder: a function's, or that of a method of one of its types.
    fn find_set(&self, set: KernelSet) -> Option<&String> {
        let folder = set.name().replace('-', "_");
        self.find(&format!("3isa{}{folder}", folder.len())).or_else(|| self.find(&format!("isa..{folder}..")))
    }

    /// The kernels of any set whose entries it has.
    fn kernels(&self) -> BTreeSet<&'static str> {
        let names = KernelSet::ALL.iter().flat_map(|set| set.conv_kernels()).map(|kernel| kernel.name());
        names.filter(|name| self.find(&format!("{}{name}5entry", name.len())).is_some()).collect()
    }

    /// The control is that the same search finds its own set.
    fn has_only_sets_within(&self, own: KernelSet) -> Result<()> {
        ensure!(self.find_set(own).is_some(), "no symbol is from the folder of {own}");
        let mut others = KernelSet::ALL.iter().filter(|set| !own.includes(set.name()));
        refuse(others.find_map(|&set| self.find_set(set)))
    }
}

fn refuse(symbol: Option<&String>) -> Result<()> {
    match symbol {
        Some(symbol) => bail!("the image links {symbol}"),
        None => Ok(()),
    }
}

/// A model's image holds the kernels of its plan and no others, no packer or chooser, no op that the model lacks,
/// and nothing that allocates or panics.
pub fn check_model(board: Board, model: &Path, bench: &Measurement) -> Result<()> {
    let (symbols, model) = (Symbols::read(&bench.elf)?, for_measuring(&Default::default()).load(model)?);
    let plan = Plan::new(&model, &board.kernels)?;
    let (linked, planned) =
        (symbols.kernels(), BTreeSet::from_iter(plan.layers().iter().filter_map(Layer::kernel)));
    ensure!(linked == planned, "the image links the kernels {linked:?}, but its plan has {planned:?}");
    symbols.has_only_sets_within(board.kernels)?;

    let is_absent =
        |op: &&str| !plan.layers().iter().any(|layer| layer.routine(plan.kernels()).starts_with(op));
    let is_of_kernels_alone = plan.layers().iter().all(|layer| {
        layer.kernel().is_some()
            || ["pool", "softmax"].iter().any(|op| layer.routine(plan.kernels()).contains(op))
    });
    let mut bans = NEVER_NEEDED
        .into_iter()
        .chain([ALLOCATOR])
        .chain(ops().filter(is_absent))
        .chain(is_of_kernels_alone.then_some(STRIDED_LOOPS));
    refuse(bans.find_map(|ban| symbols.find(ban)))
}

/// The selftest prepares its own weights, and must do so with no other set's packers. It is also the control of
/// [`check_model`]'s bans.
pub fn check_selftest(kernels: KernelSet, elf: &Path, has_general_ops: bool) -> Result<()> {
    let symbols = Symbols::read(elf)?;
    symbols.has_only_sets_within(kernels)?;
    for ban in NEVER_NEEDED.into_iter().chain(ops()).chain(has_general_ops.then_some(STRIDED_LOOPS)) {
        ensure!(symbols.find(ban).is_some(), "the ban on {ban:?} misses the selftest, which has that code");
    }
    if cfg!(target_os = "linux") {
        let own = Symbols::read(&std::env::current_exe()?)?;
        ensure!(
            own.find(ALLOCATOR).is_some(),
            "the ban on {ALLOCATOR:?} misses this program, which allocates"
        );
    } else {
        println!("NOT RUN: the control of the ban on allocators, which reads this program as ELF");
    }
    Ok(())
}
