//! Arm instructions, as GNU objdump prints them.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::setup::ARM_OBJDUMP;

#[derive(Default)]
pub struct Instruction {
    pub mnemonic: String,
    operands: String,
    /// In bytes.
    pub size: u64,
}

/// The image's instructions, by address.
pub fn disassemble(elf: &Path) -> Result<BTreeMap<u64, Instruction>> {
    ARM_OBJDUMP.ensure()?;
    let (shell, objdump) = (Shell::new()?, ARM_OBJDUMP.name);
    // This architecture has the instructions of all the boards.
    let listing = cmd!(shell, "{objdump} -d -m armv8.1-m.main -M reg-names-raw {elf}").read()?;
    let row = |line: &str| {
        let (address, text) = line.split_once(":\t")?;
        let (halfwords, text) = text.split_once('\t')?;
        let size = 2 * halfwords.split_whitespace().count() as u64;
        Some((
            u64::from_str_radix(address.trim(), 16).ok()?,
            Instruction { size, ..Instruction::parse(text)? },
        ))
    };
    Ok(listing.lines().filter_map(row).collect())
}

/// The part of Helium that runs an instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    Memory,
    Multiply,
    Integer,
}

impl Instruction {
    /// `None` for data, and for what objdump could not decode.
    pub fn parse(text: &str) -> Option<Self> {
        let mut words = text.split(['@', ';']).next()?.trim().splitn(2, char::is_whitespace);
        let mnemonic = words.next().filter(|word| word.starts_with(char::is_alphabetic))?;
        Some(Self {
            mnemonic: mnemonic.to_owned(),
            operands: words.next().unwrap_or_default().trim().to_owned(),
            size: 0,
        })
    }

    /// Whether the mnemonic starts with one of `stems`, whatever its width, type and condition.
    pub fn is(&self, stems: &[&str]) -> bool {
        stems.iter().any(|stem| self.mnemonic.starts_with(stem))
    }

    /// The words that a load or store of several moves, or else 0.
    pub fn words_moved(&self) -> u64 {
        if self.is(&["ldrd", "strd"]) || self.is(&["vldr", "vstr"]) && self.operands.starts_with('d') {
            return 2;
        }
        if !self.is(&["ldm", "stm", "push", "pop", "vldm", "vstm", "vpush", "vpop"]) {
            return 0;
        }
        let number = |register: &str| register[1..].parse::<u64>().unwrap_or(0);
        let words = |registers: &str| {
            let (first, last) = registers.split_once('-').unwrap_or((registers, registers));
            (number(last) - number(first) + 1) * if first.starts_with('d') { 2 } else { 1 }
        };
        self.enclosed('{', '}').map(words).sum()
    }

    pub fn is_single_load(&self) -> bool {
        self.is(&["ldr", "vldr"]) && self.words_moved() == 0
    }

    /// If it jumps, whether the target comes from a register or from memory.
    pub fn is_indirect(&self) -> bool {
        self.is(&["bx", "blx", "pop", "ldm", "ldr", "tb", "mov", "add"])
    }

    pub fn operand_count(&self) -> usize {
        self.operands.split(',').count()
    }

    /// Whether its address needs the result of `load`.
    pub fn waits_for(&self, load: &Self) -> bool {
        self.address().any(|part| Some(part) == load.operands.split(',').next())
    }

    pub fn has_register_offset(&self) -> bool {
        self.address().nth(1).is_some_and(|offset| !offset.starts_with('#'))
    }

    pub fn helium_unit(&self) -> Option<Unit> {
        let is_vector =
            self.is(&["v"]) && self.operands.split([' ', '{', '[']).any(|operand| operand.starts_with('q'));
        let multiplies =
            ["mla", "mls", "mul", ".f16", ".f32"].iter().any(|part| self.mnemonic.contains(part));
        is_vector.then_some(match (self.is(&["vld", "vst"]), multiplies) {
            (true, _) => Unit::Memory,
            (false, true) => Unit::Multiply,
            (false, false) => Unit::Integer,
        })
    }

    /// The lanes of a Helium gather or scatter.
    pub fn gathered_lanes(&self) -> Option<u64> {
        let bits = self.mnemonic.rsplit(|c: char| !c.is_ascii_digit()).next()?.parse::<u64>().ok()?;
        self.address().any(|part| part.starts_with('q')).then(|| 128 / bits.min(32))
    }

    fn address(&self) -> impl Iterator<Item = &str> {
        self.enclosed('[', ']')
    }

    /// The operands between two brackets.
    fn enclosed(&self, open: char, close: char) -> impl Iterator<Item = &str> {
        let within = self.operands.split_once(open).and_then(|(_, rest)| rest.split(close).next());
        within.into_iter().flat_map(|list| list.split(", "))
    }
}
