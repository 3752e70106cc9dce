//! Compiles a kernel's statements to instructions.

use super::lanes::{Function, binary, quaternary, ternary, unary};
use super::parse::{Entry, Module, Variable, bits, literal};
use super::scope::Scope;
use super::{
    Address, Collective, Instruction, Kernel, Op, Result, Shuffle, Space, convert, float, integer,
    temporaries,
};

pub(super) fn compile(module: &Module, entry: &Entry) -> Result<Kernel> {
    let refuse = |line, text| format!("line {line}: `{text}` is unknown, or not for sm_{}", module.sm);
    let mut scope = Scope::new(entry);
    let mut variables = entry.parameters.clone();
    variables.extend(module.variables.iter().filter(|variable| entry.mentions(variable.name)).cloned());
    let mut statements = Vec::new();
    for (line, text) in entry.statements() {
        if let Some(label) = text.strip_suffix(':') {
            scope.labels.insert(label, statements.len()).map_or(Ok(()), |_| Err(refuse(line, text)))?;
        } else if let Some(names) = text.strip_prefix(".reg") {
            scope.declare_registers(names);
        } else if !text.starts_with('.') {
            statements.push((line, text));
        } else if !text.starts_with(".pragma") {
            variables.push(Variable::parse(text).ok_or_else(|| refuse(line, text))?);
        }
    }
    variables.sort_by_key(|variable| variable.len == 0);
    for variable in &variables {
        scope.place(variable).ok_or_else(|| format!("{} is in an unknown space", variable.name))?;
    }
    let labels = scope.labels.values().copied().collect();
    scope.temporaries = temporaries::find(statements.iter().map(|&(_, text)| text), &labels);
    let last_line = statements.last().map_or(0, |&(line, _)| line);
    for (line, text) in statements.into_iter().chain([(last_line, "ret")]) {
        let instruction = instruction(&mut scope, line, text, module.sm).ok_or_else(|| refuse(line, text))?;
        scope.push(instruction);
    }
    Ok(scope.kernel)
}

fn instruction(scope: &mut Scope, line: usize, text: &'static str, sm: u32) -> Option<Instruction> {
    let (guard, rest) = match text.strip_prefix('@') {
        Some(guarded) => {
            let (predicate, rest) = guarded.split_once(char::is_whitespace)?;
            let register = scope.target(predicate.trim_start_matches('!'))?;
            (Some((register, !predicate.starts_with('!'))), rest.trim())
        }
        None => (None, text),
    };
    let (opcode, operands) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
    let opcode: Vec<_> = opcode.split('.').collect();
    let mut in_vector = false;
    let operands = operands.split(|c| {
        in_vector = (in_vector || c == '{') && c != '}';
        c == ',' && !in_vector
    });
    let operands: Vec<_> = operands.map(str::trim).filter(|operand| !operand.is_empty()).collect();
    let op = match opcode[0] {
        "cp" | "mma" | "ldmatrix" if sm < 80 => return None,
        "cvt" if opcode.contains(&"f16x2") && sm < 80 => return None,
        "griddepcontrol" if sm < 90 => return None,
        "ld" | "st" | "atom" | "cp" => memory(scope, &opcode, &operands),
        "shfl" | "mma" | "ldmatrix" => collective(scope, &opcode, &operands),
        "bra" | "ret" | "exit" | "trap" | "bar" | "membar" | "griddepcontrol" => {
            control(scope, &opcode, &operands)
        }
        _ => compute(scope, &opcode, &operands),
    }?;
    Some(Instruction { op, guard, line, text })
}

fn control(scope: &mut Scope, opcode: &[&str], operands: &[&'static str]) -> Option<Op> {
    Some(match (opcode, operands) {
        (["bra"] | ["bra", "uni"], [label]) => Op::Branch { target: *scope.labels.get(label)? },
        (["ret" | "exit"], []) => Op::Exit,
        (["trap"], []) => Op::Trap,
        // Kernels run one at a time, so letting the next one start does no more than a fence.
        (["membar", "gl"] | ["griddepcontrol", "launch_dependents"], []) => Op::Fence,
        (["griddepcontrol", "wait"], []) => Op::AwaitEarlierKernel,
        (["bar", "sync"], ["0"]) => Op::Barrier,
        (["bar", "warp", "sync"], [members]) => {
            Op::Collective { op: Collective::Sync, members: scope.source(members)? }
        }
        _ => return None,
    })
}

fn compute(scope: &mut Scope, opcode: &[&str], operands: &[&'static str]) -> Option<Op> {
    let (&to, mut from) = operands.split_first().map(|(to, from)| (to, from.to_vec()))?;
    let Function { arity, function } = match (opcode, &from[..]) {
        (["mov", whole], [from]) if to.starts_with('{') => {
            let to = scope.target_vector(to)?;
            return Some(Op::Unpack { bits: bits(whole)? / to.len(), to, from: scope.source(from)? });
        }
        (["mov", whole], &[parts]) if parts.starts_with('{') => {
            from = parts.trim_matches(['{', '}']).split(',').map(str::trim).collect();
            match (*whole, from.len()) {
                ("b32", 2) => binary(|a: u16, b: u16| u32::from(a) | u32::from(b) << 16),
                ("b64", 2) => binary(|a: u32, b: u32| u64::from(a) | u64::from(b) << 32),
                ("b64", 4) => quaternary(|a: u16, b: u16, c: u16, d: u16| {
                    [d, c, b, a].into_iter().fold(0, |whole, part| whole << 16 | u64::from(part))
                }),
                _ => return None,
            }
        }
        (["mov", kind], _) if *kind == "pred" || bits(kind).is_some() => unary(|a: u64| a),
        (["selp", kind], _) if bits(kind).is_some() => {
            ternary(|a: u64, b: u64, p: bool| if p { a } else { b })
        }
        (["cvta", direction @ .., space, "u64"], _) => {
            let window = match *space {
                "global" | "const" => 0,
                "shared" => Space::Shared.window(),
                "local" => Space::Local.window(),
                _ => return None,
            };
            match direction {
                [] => unary(move |a: u64| a.wrapping_add(window)),
                ["to"] => unary(move |a: u64| a.wrapping_sub(window)),
                _ => return None,
            }
        }
        (["cvt", modifiers @ .., to, from], _) => convert::function(modifiers, to, from)?,
        ([.., "f32" | "f64"], _) => float::function(opcode)?,
        _ => integer::function(opcode)?,
    };
    (from.len() == arity).then_some(())?;
    Some(Op::Compute { function, to: scope.target(to)?, from: scope.sources(&from)? })
}

/// Takes the state space off the front of an instruction's modifiers.
fn space<'a, 'b>(modifiers: &'a [&'b str]) -> (Space, &'a [&'b str]) {
    match modifiers {
        ["volatile", rest @ ..] => space(rest),
        ["global", "nc" | "cg", rest @ ..] | ["global" | "const", rest @ ..] => (Space::Global, rest),
        ["shared", rest @ ..] => (Space::Shared, rest),
        ["local", rest @ ..] => (Space::Local, rest),
        ["param", rest @ ..] => (Space::Parameter, rest),
        _ => (Space::Generic, modifiers),
    }
}

fn memory(scope: &mut Scope, opcode: &[&str], operands: &[&'static str]) -> Option<Op> {
    let (space, modifiers) = space(&opcode[1..]);
    let is_volatile = opcode.contains(&"volatile");
    let size_of = |count: usize| match (modifiers, count) {
        ([kind], 1) | (["v2", kind], 2) | (["v4", kind], 4) => bits(kind).map(|bits| bits / 8),
        _ => None,
    };
    Some(match (opcode[0], modifiers, operands) {
        ("ld", [.., kind], [to, at]) => {
            let (to, at) = (scope.target_vector(to)?, scope.address(space, at)?);
            Op::Load {
                size: size_of(to.len())?,
                signed: kind.starts_with('s'),
                to,
                at: Address { is_volatile, ..at },
            }
        }
        ("st", _, [at, from]) => {
            let (from, at) = (scope.source_vector(from)?, scope.address(space, at)?);
            Op::Store { size: size_of(from.len())?, from, at: Address { is_volatile, ..at } }
        }
        ("atom", &[op, kind], [to, at, from @ ..]) => {
            let Function { arity, function } = match (op, kind) {
                ("cas", _) => {
                    let unused = 64 - bits(kind)?;
                    ternary(move |old: u64, b: u64, c: u64| if (old ^ b) << unused == 0 { c } else { old })
                }
                ("exch", _) => binary(|_: u64, b: u64| b),
                ("add", "f32") => float::function(&["add", "ftz", "f32"])?,
                ("add" | "min" | "max" | "and" | "or", _) => integer::function(&[op, kind])?,
                _ => return None,
            };
            (from.len() + 1 == arity).then_some(())?;
            let (to, at, from) = (scope.target(to)?, scope.address(space, at)?, scope.sources(from)?);
            Op::Atomic { function, to, at, from, size: bits(kind)? / 8 }
        }
        ("cp", ["async", cache, "shared", "global"], [to, from, size, source_size @ ..])
            if matches!((*cache, *size), ("ca", "4" | "8" | "16") | ("cg", "16"))
                && source_size.len() < 2 =>
        {
            Op::AsyncCopy {
                to: scope.address(Space::Shared, to)?,
                from: scope.address(Space::Global, from)?,
                size: literal(size)? as usize,
                source_size: scope.source(source_size.first().unwrap_or(size))?,
            }
        }
        ("cp", ["async", "commit_group"], []) => Op::CommitGroup,
        ("cp", ["async", "wait_group"], [pending]) => Op::WaitGroup { pending: literal(pending)? as usize },
        _ => return None,
    })
}

fn collective(scope: &mut Scope, opcode: &[&str], operands: &[&'static str]) -> Option<Op> {
    let mut members = scope.constant(u32::MAX.into());
    let op = match (opcode, operands) {
        (["shfl", "sync", mode, "b32"], &[to, a, b, c, mask]) => {
            let mode = match *mode {
                "up" => Shuffle::Up,
                "down" => Shuffle::Down,
                "bfly" => Shuffle::Butterfly,
                "idx" => Shuffle::Index,
                _ => return None,
            };
            members = scope.source(mask)?;
            let (to, in_range) = to.split_once('|').unwrap_or((to, "_"));
            let (to, in_range) = (scope.target(to)?, scope.target(in_range)?);
            Collective::Shuffle { mode, to, in_range, from: scope.sources(&[a, b, c])? }
        }
        (["ldmatrix", "sync", "aligned", modifiers @ .., "shared", "b16"], [to, at]) => {
            let (to, at) = (scope.target_vector(to)?, scope.address(Space::Shared, at)?);
            let (["m8n8", count, order @ ..] | [count, order @ .., "m8n8"]) = modifiers else { return None };
            matches!((*count, to.len(), order), ("x1", 1, _) | ("x2", 2, _) | ("x4", 4, _)).then_some(())?;
            matches!(order, [] | ["trans"]).then_some(())?;
            Collective::LoadMatrix { to, at, transposed: !order.is_empty() }
        }
        (["mma", "sync", "aligned", shape, "row", "col", types @ ..], [d, a, b, c]) => Collective::Mma {
            float: match (*shape, types) {
                ("m16n8k32", ["s32", "s8", "s8", "s32"]) => false,
                ("m16n8k16", ["f32", "f16", "f16", "f32"]) => true,
                _ => return None,
            },
            d: scope.target_vector(d)?.try_into().ok()?,
            a: scope.source_vector(a)?.try_into().ok()?,
            b: scope.source_vector(b)?.try_into().ok()?,
            c: scope.source_vector(c)?.try_into().ok()?,
        },
        _ => return None,
    };
    Some(Op::Collective { op, members })
}
