//! Finds the functions of an aarch64 listing, and their innermost loops.

use std::collections::BTreeSet;

use petgraph::Direction::Incoming;
use petgraph::algo::dominators;
use petgraph::graphmap::DiGraphMap;

pub struct Function<'a> {
    pub name: &'a str,
    code: Vec<Instruction<'a>>,
}

#[derive(Clone, Copy)]
pub struct Instruction<'a> {
    pub address: u64,
    pub mnemonic: &'a str,
    pub operands: &'a str,
}

/// `listing` is objdump's, without raw bytes.
pub fn functions(listing: &str) -> impl Iterator<Item = Function<'_>> {
    listing.split("\n\n").filter_map(|text| {
        let (heading, code) = text.split_once(">:\n")?;
        Some(Function {
            name: heading.split_once('<')?.1,
            code: code.lines().filter_map(Instruction::parse).collect(),
        })
    })
}

impl<'a> Function<'a> {
    pub fn has(&self, is_wanted: impl Fn(&Instruction<'_>) -> bool) -> bool {
        self.code.iter().any(is_wanted)
    }

    /// The instructions of each loop that holds no other, however its blocks are laid out.
    pub fn inner_loops(&self) -> Vec<Vec<Instruction<'a>>> {
        let graph = self.control_flow();
        let dominators = dominators::simple_fast(&graph, 0);
        let dominates =
            |head, node| dominators.dominators(node).is_some_and(|mut all| all.any(|it| it == head));
        let latches =
            |head| graph.neighbors_directed(head, Incoming).filter(move |&from| dominates(head, from));
        let is_join = |&node: &usize| graph.neighbors_directed(node, Incoming).count() > 1;
        let heads =
            BTreeSet::from_iter(graph.nodes().filter(is_join).filter(|&node| latches(node).next().is_some()));
        let body = |head: usize| {
            let (mut body, mut waiting) = (BTreeSet::from([head]), Vec::from_iter(latches(head)));
            while let Some(node) = waiting.pop() {
                if dominators.immediate_dominator(node).is_some() && body.insert(node) {
                    waiting.extend(graph.neighbors_directed(node, Incoming));
                }
            }
            body
        };
        let innermost =
            heads.iter().map(|&head| body(head)).filter(|body| body.intersection(&heads).count() == 1);
        innermost.map(|body| body.into_iter().map(|index| self.code[index]).collect()).collect()
    }

    /// Its nodes are the instructions' indices.
    fn control_flow(&self) -> DiGraphMap<usize, ()> {
        let mut graph = DiGraphMap::new();
        graph.add_node(0);
        for (index, instruction) in self.code.iter().enumerate() {
            let target =
                instruction.target().and_then(|to| self.code.binary_search_by_key(&to, |it| it.address).ok());
            let next = instruction.can_go_on().then_some(index + 1).filter(|&next| next < self.code.len());
            graph.extend(target.into_iter().chain(next).map(|to| (index, to)));
        }
        // Only a jump table leads to these, and the listing does not say from where.
        let tables = Vec::from_iter((0..self.code.len()).filter(|&index| self.code[index].mnemonic == "br"));
        let cases = Vec::from_iter(
            (1..self.code.len()).filter(|&index| graph.neighbors_directed(index, Incoming).next().is_none()),
        );
        graph.extend(tables.iter().flat_map(|&from| cases.iter().map(move |&to| (from, to))));
        graph
    }
}

impl<'a> Instruction<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let mut fields = line.trim().splitn(3, '\t');
        let address = u64::from_str_radix(fields.next()?.strip_suffix(':')?, 16).ok()?;
        Some(Self { address, mnemonic: fields.next()?, operands: fields.next().unwrap_or("") })
    }

    fn can_go_on(&self) -> bool {
        !["b", "br", "ret", "brk"].contains(&self.mnemonic)
    }

    /// A branch's last operand, which a symbol or a comment may follow.
    pub fn target(&self) -> Option<u64> {
        (self.mnemonic.starts_with("b.") || ["b", "cbz", "cbnz", "tbz", "tbnz"].contains(&self.mnemonic))
            .then_some(())?;
        let last = self.operands.split(['<', '/']).next()?.rsplit(',').next()?.trim();
        u64::from_str_radix(last.trim_start_matches("0x"), 16).ok()
    }
}
