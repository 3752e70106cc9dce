//! Facts read from a firmware's ELF file.

use std::path::Path;

use anyhow::{Context, Result};
use object::elf::{SHF_ALLOC, SHF_WRITE, SHT_NOBITS};
use object::read::elf::{ElfFile32, SectionHeader};
use object::{Endianness, Object, ObjectSection, ObjectSymbol};

pub struct Image {
    /// Statics, with or without first values. The stack is not among them.
    pub static_ram_bytes: u64,
    /// Code, constants and the statics' first values.
    pub flash_bytes: u64,
    /// Mangled, so each holds the names of its modules.
    pub symbols: Vec<String>,
}

impl Image {
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path)?;
        let elf = ElfFile32::<Endianness>::parse(&*bytes)?;
        let symbols = elf.symbols().map(|symbol| Ok(symbol.name()?.to_owned())).collect::<Result<_>>()?;
        let mut image = Self { static_ram_bytes: 0, flash_bytes: 0, symbols };
        for section in elf.sections() {
            let (header, endian) = (section.elf_section_header(), elf.endian());
            if header.sh_flags(endian) & SHF_ALLOC == 0 || section.name()? == ".stack" {
                continue;
            }
            if header.sh_flags(endian) & SHF_WRITE != 0 {
                image.static_ram_bytes += section.size();
            }
            if header.sh_type(endian) != SHT_NOBITS {
                image.flash_bytes += section.size();
            }
        }
        Ok(image)
    }

    /// The address and the size of a section.
    pub fn section(path: &Path, name: &str) -> Result<(u64, u64)> {
        let bytes = std::fs::read(path)?;
        let elf = ElfFile32::<Endianness>::parse(&*bytes)?;
        let section = elf.section_by_name(name).with_context(|| format!("the image has no {name}"))?;
        Ok((section.address(), section.size()))
    }

    /// Where a function's first instruction is. Arm sets the low bit of the symbol to mark Thumb code.
    pub fn function_address(path: &Path, name: &str) -> Result<u64> {
        let bytes = std::fs::read(path)?;
        let elf = ElfFile32::<Endianness>::parse(&*bytes)?;
        Ok(elf.symbol_by_name(name).with_context(|| format!("the image has no {name}"))?.address() & !1)
    }

    /// The first symbol whose name holds `text`.
    pub fn find_symbol(&self, text: &str) -> Option<&str> {
        self.symbols.iter().map(String::as_str).find(|symbol| symbol.contains(text))
    }
}
