//! The flags that limit a model's memory.

use anyhow::{Context, Result};

#[derive(Clone, Copy, Default, clap::Args)]
pub struct Budgets {
    /// Give up speed to fit the arena, the state and a microcontroller's stack in this, such as 64K
    #[arg(long, value_name = "SIZE", value_parser = size)]
    pub ram: Option<usize>,
    /// Give up speed to fit the weights, the state's first values and a microcontroller's code in this, such as 1M
    #[arg(long, value_name = "SIZE", value_parser = size)]
    pub flash: Option<usize>,
}

impl Budgets {
    pub fn flags(self) -> impl Iterator<Item = String> {
        let budgets = [("ram", self.ram), ("flash", self.flash)];
        budgets.into_iter().filter_map(|(name, bytes)| Some(format!("--{name}={}", bytes?)))
    }
}

/// As in a linker script or a data sheet, `K` and `KB` are 1024 bytes.
fn size(text: &str) -> Result<usize> {
    let bytes = parse_size::Config::new().with_binary().parse_size(text);
    Ok(bytes.context("give bytes, or a size such as 64K or 1.5M")?.try_into()?)
}
