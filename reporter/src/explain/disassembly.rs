//! How a function's instructions differ, from `objdump` where that is installed.

use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use paceline_profile::names;
use regex::{Captures, Regex};
use similar::{Algorithm, ChangeTag};

use super::symbol_table::SymbolTable;
use crate::cause::{Instruction, MachineCode, Presence};
use crate::process;
use crate::sides::Sides;
use crate::text::shorten;

const MAX_INSTRUCTIONS: usize = 120;
const NEIGHBOURS: usize = 2;
const LONGEST_INSTRUCTION: usize = 100;
/// After this, the difference is still right but may not be the shortest.
const PATIENCE: Duration = Duration::from_millis(100);

/// Of several instances of the function, the largest is taken.
pub fn compare(
    symbol: &str,
    executables: Sides<&Path>,
    symbols: &Sides<SymbolTable>,
) -> Option<MachineCode> {
    let listings = Sides::from_fn(|side| {
        match symbols[side].code_of(symbol).iter().max_by_key(|it| it.end - it.start) {
            Some(code) => {
                Some(instructions(&disassemble(executables[side], code)?, &symbols[side]))
            }
            None => Some(Vec::new()),
        }
    });
    let listings = listings.both().filter(|it| !it.base.is_empty() || !it.head.is_empty())?;
    Some(difference(symbol, &listings))
}

fn disassemble(executable: &Path, code: &Range<u64>) -> Option<String> {
    let mut objdump = process::command("objdump");
    objdump.args(["--disassemble", "--no-show-raw-insn"]).env("LC_ALL", "C");
    objdump.args(cfg!(target_arch = "x86_64").then_some("--disassembler-options=intel"));
    objdump
        .args([format!("--start-address={}", code.start), format!("--stop-address={}", code.end)]);
    process::capture(objdump.arg(executable)).ok()
}

/// With names in place of addresses, which differ wherever any code has moved.
fn instructions(listing: &str, symbols: &SymbolTable) -> Vec<String> {
    static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        let line = r"^ *[0-9a-f]+:\s+(.*)";
        // It may be in a comment, on an operand that is relative to the instruction.
        let address =
            r"(?:\[rip[^\]]*\](?<rest>\S*) # )?(?:0x)?(?<at>[0-9a-f]+) <(?<symbol>[^>]*)>";
        [line, address].map(|pattern| Regex::new(pattern).expect("the pattern is valid"))
    });
    let [line, address] = &*PATTERNS;
    let named = |found: &Captures<'_>| {
        let entry = u64::from_str_radix(&found["at"], 16).ok();
        let name = match entry.and_then(|entry| symbols.called_through(entry)) {
            Some(function) => function,
            None if found["symbol"].contains(['+', '-']) => "…".to_owned(),
            None => names::function(&found["symbol"]),
        };
        found.name("rest").map_or(name.clone(), |rest| format!("[{name}]{}", rest.as_str()))
    };
    let plain = |text: &str| {
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        shorten(&address.replace_all(&text, named), LONGEST_INSTRUCTION)
    };
    let is_padding = |text: &str| text.split(' ').any(|it| it.starts_with("nop") || it == "int3");
    let texts = listing.lines().filter_map(|it| Some(plain(&line.captures(it)?[1])));
    texts.filter(|text| !is_padding(text)).collect()
}

fn difference(symbol: &str, Sides { base, head }: &Sides<Vec<String>>) -> MachineCode {
    let deadline = Some(Instant::now() + PATIENCE);
    let steps = similar::capture_diff_slices_deadline(Algorithm::Myers, base, head, deadline);
    let count = |listing: &[String]| Some(listing.len()).filter(|count| *count > 0);
    let mut code = MachineCode {
        symbol: symbol.to_owned(),
        base_instructions: count(base),
        head_instructions: count(head),
        ..MachineCode::default()
    };
    let mut room = MAX_INSTRUCTIONS;
    for group in similar::group_diff_ops(steps, NEIGHBOURS) {
        let changes = group.iter().flat_map(|step| step.iter_changes(base, head));
        let mut hunk = Vec::from_iter(changes.map(|change| Instruction {
            presence: match change.tag() {
                ChangeTag::Equal => Presence::Both,
                ChangeTag::Delete => Presence::Vanished,
                ChangeTag::Insert => Presence::New,
            },
            text: change.value(),
        }));
        let left_out = hunk.split_off(room.min(hunk.len()));
        code.omitted += left_out.iter().filter(|it| it.presence != Presence::Both).count();
        room -= hunk.len();
        code.hunks.extend((!hunk.is_empty()).then_some(hunk));
    }
    code
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_that_only_moved_does_not_differ() {
        let listing = |at: u32, extra: &str| {
            instructions(
                &format!(
                    "0000000000{at}00 <f>:\n   {at}00:\tlea    rdi,[rip+0x{at}]        # {at}f0 <anon+0x8>\n\
                 {extra}   {at}07:\tjne    {at}20 <f+0x20>\n   {at}09:\tcs nopw [rax]\n   \
                 {at}10:\tcall   {at}80 <_ZN1a1g17h0123456789abcdefE>\n"
                ),
                &SymbolTable::default(),
            )
        };
        assert_eq!(listing(11, ""), ["lea rdi,[…]", "jne …", "call a::g"]);
        let sides = Sides { base: listing(11, ""), head: listing(22, "   2205:\tdiv    rcx\n") };
        let code = difference("f", &sides);
        let differing = code.hunks.iter().flatten().filter(|it| it.presence != Presence::Both);
        let expected = Instruction { text: "div rcx".to_owned(), presence: Presence::New };
        assert_eq!(Vec::from_iter(differing), [&expected]);
        assert_eq!((code.base_instructions, code.head_instructions), (Some(3), Some(4)));
    }
}
