//! The flags that limit a model's memory.

use anyhow::{Context, Result};
use tensorlet_compiler::Options;

#[derive(clap::Args)]
pub struct Budgets {
    /// Fail if the arena, the state and a microcontroller's stack take more, such as 64K
    #[arg(long, value_name = "SIZE", value_parser = size)]
    pub ram: Option<usize>,
    /// Fail if the weights, the state's first values and a microcontroller's code take more, such as 1M
    #[arg(long, value_name = "SIZE", value_parser = size)]
    pub flash: Option<usize>,
}

impl Budgets {
    pub fn added_to(&self, options: Options) -> Options {
        let options = self.ram.into_iter().fold(options, Options::ram_budget);
        self.flash.into_iter().fold(options, Options::flash_budget)
    }
}

/// As in a linker script or a data sheet, `K` and `KB` are 1024 bytes.
fn size(text: &str) -> Result<usize> {
    let bytes = parse_size::Config::new().with_binary().parse_size(text);
    Ok(bytes.context("give bytes, or a size such as 64K or 1.5M")?.try_into()?)
}
