//! Gives a kernel's names their rows, addresses and places in the code.

use std::collections::{HashMap, HashSet};

use super::parse::{Entry, Variable, literal};
use super::{Address, Instruction, Kernel, Register, SPECIAL, Space};

pub(super) struct Scope {
    pub(super) kernel: Kernel,
    pub(super) labels: HashMap<&'static str, usize>,
    /// The registers that may share a row, with the last instruction that needs each.
    pub(super) temporaries: HashMap<&'static str, usize>,
    /// By instruction, the rows that are spare after it.
    spare_after: HashMap<usize, Vec<Register>>,
    spare: Vec<Register>,
    /// `%r` stands for all of `%r<9>`. A nested scope that reuses a name reuses its row.
    declared: HashSet<&'static str>,
    rows: HashMap<&'static str, Register>,
    constants: HashMap<u64, Register>,
    addresses: HashMap<&'static str, u64>,
}

impl Scope {
    pub(super) fn new(entry: &Entry) -> Self {
        let kernel = Kernel {
            name: entry.name,
            code: Vec::new(),
            registers: SPECIAL.len(),
            constants: Vec::new(),
            max_threads: entry.max_threads,
            parameter_bytes: 0,
            local_bytes: 0,
            shared: Vec::new(),
            dynamic_shared_start: 0,
            tables: Vec::new(),
        };
        Self {
            kernel,
            labels: HashMap::new(),
            temporaries: HashMap::new(),
            spare_after: HashMap::new(),
            spare: Vec::new(),
            declared: HashSet::new(),
            rows: SPECIAL.into_iter().zip(0..).collect(),
            constants: HashMap::new(),
            addresses: HashMap::new(),
        }
    }

    /// Takes what follows `.reg`.
    pub(super) fn declare_registers(&mut self, text: &'static str) {
        let names = text.split([' ', '\t', ',']).filter(|word| !word.is_empty() && !word.starts_with('.'));
        self.declared.extend(names.map(|name| name.split_once('<').map_or(name, |(family, _)| family)));
    }

    /// Dynamic shared memory must come after all the static.
    pub(super) fn place(&mut self, variable: &Variable) -> Option<()> {
        const GAP: usize = 1024;
        let (kernel, &Variable { align, len, .. }) = (&mut self.kernel, variable);
        let append = |end: &mut usize| {
            *end = end.next_multiple_of(align) + len;
            *end - len
        };
        let address = match variable.space {
            ".param" => append(&mut kernel.parameter_bytes),
            ".local" => append(&mut kernel.local_bytes),
            ".shared" => {
                // It is no better aligned than it asks to be.
                let start =
                    kernel.shared.last().map_or(0, |last| last.end).next_multiple_of(GAP) + GAP + align;
                match len {
                    0 if kernel.dynamic_shared_start == 0 => kernel.dynamic_shared_start = start,
                    0 => {}
                    _ => kernel.shared.push(start..start + len),
                }
                if len == 0 { kernel.dynamic_shared_start } else { start }
            }
            ".global" | ".const" => {
                let start = append(&mut kernel.tables.len());
                kernel.tables.resize(start, 0);
                kernel.tables.extend(&variable.initial);
                kernel.tables.resize(start + len, 0);
                Space::Table.window() as usize + start
            }
            _ => return None,
        };
        self.addresses.insert(variable.name, address as u64);
        Some(())
    }

    pub(super) fn constant(&mut self, value: u64) -> Register {
        *self.constants.entry(value).or_insert_with(|| {
            self.kernel.constants.push((self.kernel.registers, value));
            self.kernel.registers += 1;
            self.kernel.registers - 1
        })
    }

    /// A register that may be written.
    pub(super) fn target(&mut self, name: &'static str) -> Option<Register> {
        let family = name.trim_end_matches(|c: char| c.is_ascii_digit());
        (name == "_" || self.declared.contains(name) || self.declared.contains(family)).then(|| {
            *self.rows.entry(name).or_insert_with(|| {
                let last = self.temporaries.get(name);
                let row = last.and_then(|_| self.spare.pop()).unwrap_or_else(|| {
                    self.kernel.registers += 1;
                    self.kernel.registers - 1
                });
                if let Some(&last) = last {
                    self.spare_after.entry(last).or_default().push(row);
                }
                row
            })
        })
    }

    pub(super) fn push(&mut self, instruction: Instruction) {
        self.spare.extend(self.spare_after.remove(&self.kernel.code.len()).unwrap_or_default());
        self.kernel.code.push(instruction);
    }

    /// A register, a literal or the address of a variable.
    pub(super) fn source(&mut self, text: &'static str) -> Option<Register> {
        match literal(text).or(self.addresses.get(text).copied()).or((text == "WARP_SZ").then_some(32)) {
            Some(value) => Some(self.constant(value)),
            None => self.rows.get(text).copied().or_else(|| self.target(text)),
        }
    }

    /// Pads them with zeros.
    pub(super) fn sources<const N: usize>(&mut self, texts: &[&'static str]) -> Option<[Register; N]> {
        let mut rows = [self.constant(0); N];
        for (index, text) in texts.iter().enumerate() {
            *rows.get_mut(index)? = self.source(text)?;
        }
        Some(rows)
    }

    pub(super) fn source_vector(&mut self, text: &'static str) -> Option<Vec<Register>> {
        elements(text).map(|element| self.source(element)).collect()
    }

    pub(super) fn target_vector(&mut self, text: &'static str) -> Option<Vec<Register>> {
        elements(text).map(|element| self.target(element)).collect()
    }

    pub(super) fn address(&mut self, space: Space, text: &'static str) -> Option<Address> {
        let text = text.strip_prefix('[')?.strip_suffix(']')?;
        let (base, offset) = text.split_once('+').unwrap_or((text, "0"));
        Some(Address { space, base: self.source(base.trim())?, offset: literal(offset)?, is_volatile: false })
    }
}

fn elements(vector: &str) -> impl Iterator<Item = &str> {
    vector.trim_matches(['{', '}']).split(',').map(str::trim)
}
