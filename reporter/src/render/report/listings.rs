//! A cause's source with the cost of each line on both sides, and how its instructions differ.

use paceline_model::metric::unit;

use super::common::section;
use super::groups::Group;
use crate::comparison::{Cause, MachineCode, Presence, SourceLine};
use crate::render::document::{Block, Line, Listing, ListingLine, Margin, Tone, name, text, toned};
use crate::render::numbers::quantity;
use crate::render::ranking::word;
use crate::text::{clean, counted};

/// The section of a group's cause. Each listing is from the worst row that has one.
pub fn of(group: &Group) -> Option<Block> {
    let function = &group.cause()?.function;
    let ranked = group.worst_first();
    let causes = || ranked.iter().filter_map(|it| Some((&it.name, it.row.causes.first()?)));
    let source = causes().find(|(_, cause)| !cause.source.is_empty());
    let mut blocks = Vec::from_iter(source.map(|(benchmark, cause)| source_of(cause, benchmark)));
    let machine_code = causes().find_map(|(_, cause)| cause.machine_code.as_ref());
    blocks.extend(machine_code.into_iter().flat_map(instructions));
    let verdict = word(group.worst.1.row.verdict);
    section(text("The code of ").name(function).text(format!(", {verdict}")), false, blocks)
}

fn source_of(cause: &Cause, benchmark: &str) -> Block {
    let costs = cause.source.iter().flat_map(|line| [line.base_seconds, line.head_seconds]);
    let largest = costs.flatten().fold(f64::MIN_POSITIVE, f64::max);
    let number = |number: Option<u32>| Margin {
        text: number.map(|number| number.to_string()).unwrap_or_default(),
        weight: None,
    };
    let cost = |seconds: Option<f64>| Margin {
        text: seconds.map(|seconds| quantity(seconds, unit::SECONDS)).unwrap_or_default(),
        weight: Some(seconds.map_or(0.0, |seconds| (seconds / largest).clamp(0.0, 1.0))),
    };
    let line = |line: &SourceLine| ListingLine {
        margins: vec![
            cost(line.base_seconds),
            cost(line.head_seconds),
            number(line.base_line),
            number(line.head_line),
        ],
        presence: match (line.base_line, line.head_line) {
            (None, Some(_)) => Presence::New,
            (Some(_), None) => Presence::Vanished,
            _ => Presence::Both,
        },
        code: code(&line.text),
    };
    let mut hunks: Vec<Vec<ListingLine>> = vec![Vec::new()];
    let mut last = [None; 2];
    for source in &cause.source {
        let numbers = [source.base_line, source.head_line];
        let jumps = |side: usize| {
            numbers[side]
                .zip(last[side])
                .is_some_and(|(now, last): (u32, u32)| now.saturating_sub(last) > 1)
        };
        if jumps(0) || jumps(1) {
            hunks.push(Vec::new());
            last = [None; 2];
        }
        last = [numbers[0].or(last[0]), numbers[1].or(last[1])];
        hunks.last_mut().expect("there is a first hunk").push(line(source));
    }
    let file = cause.location.as_ref().map_or(Line::default(), |it| name(&it.file).text(". "));
    let caption = file.text("Each line's time in one iteration of ").name(benchmark);
    let caption = caption.text(", with what it calls. It is blank where no sample fell.");
    Block::Listing(Listing {
        caption,
        columns: &["Base time", "Head time", "Base #", "Head #"],
        hunks,
    })
}

fn instructions(machine_code: &MachineCode) -> Vec<Block> {
    let counts = match (machine_code.base_instructions, machine_code.head_instructions) {
        (Some(base), Some(head)) => format!(": {base} → {head}"),
        (None, Some(head)) => format!(": {head}. On the base it is inlined or absent"),
        (Some(base), None) => format!(": {base} on the base. On the head it is inlined or absent"),
        (None, None) => String::new(),
    };
    let caption = text("Instructions in ").name(&machine_code.symbol).text(counts);
    if machine_code.hunks.is_empty() && machine_code.omitted == 0 {
        return vec![Block::Paragraph(caption.text(". None differs."))];
    }
    let hunks = machine_code.hunks.iter().map(|hunk| {
        let lines = hunk.iter().map(|it| ListingLine {
            margins: Vec::new(),
            presence: it.presence,
            code: code(&it.text),
        });
        lines.collect()
    });
    let mut blocks =
        vec![Block::Listing(Listing { caption, columns: &[], hunks: hunks.collect() })];
    if machine_code.omitted > 0 {
        let rest = counted(machine_code.omitted, "more difference");
        blocks.push(Block::Paragraph(toned(Tone::Muted, format!("and {rest}"))));
    }
    blocks
}

fn code(line: &str) -> String {
    clean(&line.trim_end().replace('\t', "    "))
}
