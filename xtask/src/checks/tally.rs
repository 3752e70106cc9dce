//! Runs checks to the end, whichever fail.

use anyhow::{Result, ensure};

#[derive(Default)]
pub struct Tally {
    passed: usize,
    failed: Vec<String>,
}

impl Tally {
    pub fn check(&mut self, name: &str, test: impl FnOnce() -> Result<()>) {
        println!("\n== {name}");
        let start = std::time::Instant::now();
        match test() {
            Ok(()) => {
                println!("passed in {} s", start.elapsed().as_secs());
                self.passed += 1;
            }
            Err(error) => {
                println!("FAILED: {error:#}");
                self.failed.push(name.to_owned());
            }
        }
    }

    pub fn finish(self, part: &str) -> Result<()> {
        println!("\n{part}: {} passed, {} failed", self.passed, self.failed.len());
        ensure!(self.failed.is_empty(), "these failed: {}", self.failed.join("; "));
        Ok(())
    }
}
