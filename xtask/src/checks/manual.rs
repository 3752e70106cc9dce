//! Reads the code blocks of the manual's pages.

use std::fs;

use anyhow::{Context, Result};

use crate::workspace;

pub struct Block {
    /// The first line, less the marks of a comment.
    pub title: String,
    pub rest: String,
}

/// The blocks of a page, whose path is from the repository's root.
pub fn blocks(page: &str) -> Result<Vec<Block>> {
    let text = fs::read_to_string(workspace::root().join(page)).with_context(|| page.to_owned())?;
    let blocks = text.split("\n```").skip(1).step_by(2).map(|block| {
        let mut lines = block.lines().skip(1);
        let title = lines.next().unwrap_or_default().trim_matches(['#', '/', '*', ' ']).to_owned();
        Block { title, rest: lines.map(|line| format!("{line}\n")).collect() }
    });
    Ok(blocks.collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn unindented(text: &str) -> String {
        text.lines().map(|line| format!("{}\n", line.trim())).collect()
    }

    #[test]
    fn a_block_that_says_where_it_is_from_is_still_there() -> Result<()> {
        let mut quotes = 0;
        for entry in fs::read_dir(workspace::root().join("docs"))? {
            let page = format!("docs/{}", entry?.file_name().display());
            for Block { title, rest } in blocks(&page)? {
                let Some(file) = title.strip_prefix("From ") else { continue };
                let source = fs::read_to_string(workspace::root().join(file)).context(title.clone())?;
                assert!(unindented(&source).contains(&unindented(&rest)), "{page} misquotes {file}:\n{rest}");
                quotes += 1;
            }
        }
        assert!(quotes > 0);
        Ok(())
    }
}
