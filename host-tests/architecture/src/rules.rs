//! The rules. Each gives a line for every breach.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use petgraph::algo::tarjan_scc;
use petgraph::graphmap::DiGraphMap;

use crate::Crate;

impl Crate {
    /// Imports from a later layer. A layer is a list of files and folders, and every file must be in one.
    pub fn imports_against(&self, layers: &[&[&str]]) -> BTreeSet<String> {
        let layer_of =
            |file: &Path| layers.iter().position(|layer| layer.iter().any(|part| file.starts_with(part)));
        let strays = self.files().filter(|file| layer_of(file).is_none());
        let upward =
            self.imports().filter(|&(from, to)| layer_of(from).is_some() && layer_of(from) < layer_of(to));
        strays.map(|file| format!("{} is in no layer", file.display())).chain(upward.map(describe)).collect()
    }

    /// Imports from one child of `folder` into another, but for the `allowed` pairs of children.
    pub fn imports_between(&self, folder: &str, allowed: &[[&str; 2]]) -> BTreeSet<String> {
        let child =
            |file: &Path| Some(file.strip_prefix(folder).ok()?.parent()?.iter().next()?.to_str()?.to_owned());
        let crosses = |&(from, to): &(&Path, &Path)| {
            child(from)
                .zip(child(to))
                .is_some_and(|(from, to)| from != to && !allowed.contains(&[&from, &to]))
        };
        self.imports().filter(crosses).map(describe).collect()
    }

    /// Imports that name or pass through one of these top-level modules, from any other.
    pub fn imports_through(&self, facades: &[&str]) -> BTreeSet<String> {
        let is_facade =
            |module: &[String]| module.first().is_some_and(|name| facades.contains(&name.as_str()));
        let mut breaches = BTreeSet::new();
        for (at, module) in self.modules.iter().filter(|(at, _)| !is_facade(at)) {
            let through =
                module.used.iter().filter(|path| self.follow(at, path).iter().any(|hop| is_facade(hop)));
            breaches
                .extend(through.map(|path| format!("{} uses {}", module.file.display(), path.join("::"))));
        }
        breaches
    }

    /// Cycles among the entries of any folder that take in a subfolder. Only the files of one folder may need each other.
    pub fn cycles(&self) -> BTreeSet<String> {
        // By folder, the imports between its entries, each with an example.
        let mut folders = BTreeMap::<&Path, DiGraphMap<&Path, (&Path, &Path)>>::new();
        for (from, to) in self.imports() {
            let Some(folder) = from.ancestors().find(|folder| to.starts_with(folder)) else { continue };
            let [a, b] = [from, to]
                .map(|file| file.ancestors().find(|entry| entry.parent() == Some(folder)).unwrap_or(file));
            folders.entry(folder).or_default().add_edge(a, b, (from, to));
        }
        let mut cycles = BTreeSet::new();
        for graph in folders.values() {
            for cycle in tarjan_scc(graph) {
                if cycle.len() > 1 && cycle.iter().any(|entry| entry.extension().is_none()) {
                    let within = graph.all_edges().filter(|(a, b, _)| cycle.contains(a) && cycle.contains(b));
                    let imports: Vec<_> = within.map(|(.., &import)| describe(import)).collect();
                    cycles.insert(format!("a cycle: {}", imports.join(", ")));
                }
            }
        }
        cycles
    }

    /// Lines that have one of the `words`, in any case and in comments too, outside the `allowed` files and folders.
    /// Underscores part words too.
    pub fn mentions(&self, words: &[&str], allowed: &[&str]) -> BTreeSet<String> {
        let modules =
            self.modules.values().filter(|module| !allowed.iter().any(|part| module.file.starts_with(part)));
        let lines = modules.flat_map(|module| {
            module.text.lines().zip(1..).map(move |(line, number)| (module, line, number))
        });
        lines
            .filter_map(|(module, line, number)| {
                let mut parts = line.split(|c: char| !c.is_alphanumeric());
                let word = parts.find(|part| words.iter().any(|word| part.eq_ignore_ascii_case(word)))?;
                Some(format!("{}:{number} names {word}", module.file.display()))
            })
            .collect()
    }

    fn files(&self) -> impl Iterator<Item = &Path> {
        self.modules.values().map(|module| module.file.as_path())
    }

    /// A file, and another that defines something that it uses.
    fn imports(&self) -> impl Iterator<Item = (&Path, &Path)> {
        let pairs = self.modules.iter().flat_map(move |(at, module)| {
            let targets = module.used.iter().filter_map(move |path| self.follow(at, path).pop());
            targets.map(move |target| (module.file.as_path(), self.modules[&target].file.as_path()))
        });
        pairs.filter(|(from, to)| from != to)
    }
}

fn describe((from, to): (&Path, &Path)) -> String {
    format!("{} imports from {}", from.display(), to.display())
}
