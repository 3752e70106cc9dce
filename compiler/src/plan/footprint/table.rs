//! The measured code and stack of each routine, which `cargo xtask record-footprints` writes to
//! `tables.txt`. Each table there starts with the line `table,NAME,TRIPLE`, and is named after its kernel set.

use std::collections::BTreeMap;

use tensorlet::KernelSet;

use super::Target;
use super::routine::NESTED;

/// All figures are bytes.
#[derive(Default)]
pub(super) struct Table {
    /// The Rust target that it was measured for.
    pub(super) triple: &'static str,
    /// A whole image around no layer: start-up code, and a `main` that fills the input and prints the output.
    pub(super) image: usize,
    /// By a layer's number of inputs.
    shared: BTreeMap<usize, SharedCost>,
    /// Functions and constants. Those that the same routines link are one part.
    pub(super) parts: Vec<usize>,
    routines: Vec<(&'static str, Routine)>,
}

/// What changes when layers share one function.
#[derive(Clone, Copy, Default)]
pub(super) struct SharedCost {
    /// What the function has beyond a layer's call.
    pub(super) check: usize,
    /// Each layer's place, and its call of the function.
    pub(super) call: usize,
}

#[derive(Clone, Default)]
pub(super) struct Routine {
    /// The deepest that one layer goes, from the top of the stack.
    pub(super) stack: usize,
    /// What each layer adds to the frame that all are inlined into.
    pub(super) frame: usize,
    /// Each layer's step, and the code that is inlined for it.
    pub(super) call: usize,
    /// A layer's op and operands, which those that differ only in their place share.
    pub(super) bound: usize,
    /// The code that no other routine links.
    pub(super) own: usize,
    /// Indices into the table's parts.
    pub(super) parts: Vec<usize>,
}

impl Table {
    /// `None` unless the kernels and the target are a microcontroller's.
    pub(super) fn of(kernels: &str, target: Target) -> Option<Self> {
        let named = |name: &str| {
            let mut tables = include_str!("tables.txt").split("\ntable,");
            let (triple, text) =
                tables.find_map(|table| table.strip_prefix(name)?.strip_prefix(','))?.split_once('\n')?;
            Some(Self { triple: triple.trim_end(), ..Self::parse(text) })
        };
        match target {
            Target::UnknownOrHosted if kernels == KernelSet::Portable.name() => None,
            Target::SoftFloat => named(&format!("{kernels}-soft-float")).or_else(|| named(kernels)),
            _ => named(kernels),
        }
    }

    pub(super) fn parse(text: &'static str) -> Self {
        let mut table = Self::default();
        for line in text.lines().filter(|line| !line.starts_with('#')) {
            let (name, figures) = line.split_once(',').expect("a row has a name");
            let figures: Vec<_> =
                figures.split(',').map(|figure| figure.parse().expect("a figure")).collect();
            match (name, &figures[..]) {
                ("image", &[image]) => table.image = image,
                ("shared", &[inputs, check, call]) => {
                    table.shared.insert(inputs, SharedCost { check, call });
                }
                ("parts", _) => table.parts = figures,
                (_, &[stack, frame, call, bound, own, ref parts @ ..]) => {
                    table
                        .routines
                        .push((name, Routine { stack, frame, call, bound, own, parts: parts.to_vec() }));
                }
                _ => panic!("{line:?} is no row of a table"),
            }
        }
        table
    }

    /// A layer with more inputs than any that was measured takes the figures of the one with the most.
    pub(super) fn shared(&self, inputs: usize) -> SharedCost {
        self.shared.get(&inputs).or(self.shared.values().last()).copied().unwrap_or_default()
    }

    /// One that was never measured costs the most that any of its family does. A nested one costs what it would with one
    /// plane, and the most that a nested relative does, or any nested routine if it has no such relative.
    pub(super) fn routine(&self, name: &str) -> Routine {
        let family = name.split_inclusive(':').next().unwrap_or_default();
        let among = |is_wanted: &dyn Fn(&str) -> bool| {
            let found = self.routines.iter().filter(|(name, _)| is_wanted(name)).map(|(_, routine)| routine);
            Some(Vec::from_iter(found)).filter(|found| !found.is_empty())
        };
        if let Some([measured]) = among(&|other| other == name).as_deref() {
            return (*measured).clone();
        }
        let Some(plane) = name.strip_suffix(NESTED).map(|name| self.routine(name.trim_end())) else {
            let relatives = among(&|other| other.starts_with(family)).or_else(|| among(&|_| true));
            return self.dearest(&relatives.unwrap_or_default());
        };
        let relatives = among(&|other| other.starts_with(family) && other.ends_with(NESTED));
        let nested =
            self.dearest(&relatives.or_else(|| among(&|other| other.ends_with(NESTED))).unwrap_or_default());
        Routine {
            stack: plane.stack + nested.stack,
            frame: plane.frame.max(nested.frame),
            call: plane.call.max(nested.call),
            bound: plane.bound.max(nested.bound),
            own: plane.own + nested.own,
            parts: [plane.parts, nested.parts].concat(),
        }
    }

    /// The most that any of the routines costs. It shares with others only the parts that they all link.
    fn dearest(&self, relatives: &[&Routine]) -> Routine {
        let most = |cost: &dyn Fn(&Routine) -> usize| relatives.iter().map(|it| cost(it)).max().unwrap_or(0);
        let is_common =
            |part: &usize| !relatives.is_empty() && relatives.iter().all(|it| it.parts.contains(part));
        let uncommon = |it: &Routine| {
            it.parts.iter().filter(|part| !is_common(part)).map(|&part| self.parts[part]).sum::<usize>()
        };
        Routine {
            stack: most(&|it| it.stack),
            frame: most(&|it| it.frame),
            call: most(&|it| it.call),
            bound: most(&|it| it.bound),
            own: most(&|it| it.own + uncommon(it)),
            parts: (0..self.parts.len()).filter(is_common).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TABLE: &str = "parts,1000,200,30
pool: a,10,1,40,500,4,0,1
pool: b,20,2,30,400,5,0,2
sum: a,90,0,0,0,7";

    fn figures(name: &str) -> ([usize; 5], Vec<usize>) {
        let Routine { stack, frame, call, bound, own, parts } = Table::parse(TABLE).routine(name);
        ([stack, frame, call, bound, own], parts)
    }

    #[test]
    fn a_nested_routine_that_was_not_measured_adds_a_nested_one_to_its_plane() {
        let table =
            Table::parse("parts,100,20\nmath: sin,10,1,40,500,900,1\ncopy: i8 nested,50,2,90,400,5,0");
        let Routine { stack, frame, call, bound, own, parts } = table.routine("math: sin nested");
        assert_eq!(([stack, frame, call, bound, own], parts), ([60, 2, 90, 500, 905], vec![1, 0]));
        assert_eq!(figures("pool: b nested"), figures("pool: b"));
    }

    #[test]
    fn a_routine_that_was_not_measured_costs_the_most_of_its_family() {
        assert_eq!(figures("pool: b"), ([20, 2, 30, 400, 5], vec![0, 2]));
        assert_eq!(figures("pool: c"), ([20, 2, 40, 500, 204], vec![0]));
    }

    #[test]
    fn a_family_that_was_not_measured_costs_the_most_of_all() {
        assert_eq!(figures("scan: a"), ([90, 2, 40, 500, 1204], vec![]));
    }
}
