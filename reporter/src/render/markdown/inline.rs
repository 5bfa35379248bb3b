//! A line as Markdown that shows its text and does nothing else.
//!
//! Backslashes do not stop GitHub from acting on `@name`, `#12`, `:emoji:` or a bare address, but
//! a code span does. So names are code, and so is any word of prose that is not plainly harmless.

use std::sync::LazyLock;

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use regex::Regex;

use crate::render::document::{Line, Role, Span, Tone};
use crate::text::{escape, shorten, wrap};

const MAX_NAME_WIDTH: usize = 160;
const MAX_PROSE_WIDTH: usize = 600;
/// GitHub does not break a long word in a table; it pushes the other columns out of sight.
const MAX_CELL_WIDTH: usize = 42;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Text,
    Cell,
}

pub fn line(line: &Line, place: Place) -> String {
    let mut out = String::new();
    for span in line.spans() {
        let written = self::span(span, place);
        // Touching fences would read as one, and `![` as an image.
        if out.ends_with(['`', '!']) && written.starts_with(['`', '[']) {
            out.push(' ');
        }
        out += &written;
    }
    match place {
        Place::Cell => out.trim().replace('|', "\\|"),
        Place::Text => without_block_marker(out.trim()),
    }
}

/// The heading of a fold, where GitHub reads HTML and no Markdown.
pub fn summary(line: &Line) -> String {
    let span = |span: &Span| match span.role {
        Role::Name(_) => format!("<code>{}</code>", escape(&shorten(&span.text, 64))),
        _ => escape(&span.text).into_owned(),
    };
    line.spans().iter().map(span).collect()
}

/// A block of code that none of its lines can end.
pub fn fenced(lines: &[Line]) -> String {
    let guarded = |line: &Line| {
        let guard = if Line::start_like_command([line]) { "\\" } else { "" };
        format!("{guard}{}\n", shorten(&line.plain(), MAX_PROSE_WIDTH))
    };
    let code: String = lines.iter().map(guarded).collect();
    let fence = "`".repeat(longest_backtick_run(&code).max(2) + 1);
    format!("\n{fence}\n{code}{fence}\n")
}

/// An address that cannot end its link, attribute or cell early.
pub fn url(address: &str) -> String {
    const UNSAFE: &AsciiSet = &CONTROLS
        .add(b' ')
        .add(b'"')
        .add(b'(')
        .add(b')')
        .add(b'<')
        .add(b'>')
        .add(b'\\')
        .add(b'`')
        .add(b'|');
    utf8_percent_encode(address, UNSAFE).to_string()
}

fn span(span: &Span, place: Place) -> String {
    match (&span.role, span.tone) {
        (Role::Name(None), _) => name(&span.text, place),
        (Role::Name(Some(target)), _) => format!("[{}]({})", name(&span.text, place), url(target)),
        (Role::Badge, Tone::Bad) => format!("🔴\u{a0}**{}**", span.text),
        (Role::Badge, Tone::Good) => format!("🟢\u{a0}**{}**", span.text),
        (Role::Badge, Tone::Caution) => format!("🟡\u{a0}{}", span.text),
        (_, Tone::Bad | Tone::Good) => format!("**{}**", prose(&span.text, place)),
        _ => prose(&span.text, place),
    }
}

fn name(text: &str, place: Place) -> String {
    let text = shorten(text, MAX_NAME_WIDTH);
    let limit = if place == Place::Cell { MAX_CELL_WIDTH } else { MAX_NAME_WIDTH };
    wrap(&text, limit).into_iter().map(code).collect::<Vec<_>>().join("<br>")
}

fn code(text: &str) -> String {
    let longest_run = longest_backtick_run(text);
    let fence = "`".repeat(longest_run + 1);
    let padding = if longest_run > 0 || text.starts_with(' ') { " " } else { "" };
    format!("{fence}{padding}{text}{padding}{fence}")
}

fn longest_backtick_run(text: &str) -> usize {
    text.split(|character| character != '`').map(str::len).max().unwrap_or(0)
}

fn prose(text: &str, place: Place) -> String {
    // A phrase in backticks is one word, as in Paceline's own messages.
    static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:`[^`]+`|[^ ])+"));
    let text = shorten(text, MAX_PROSE_WIDTH);
    WORD.replace_all(&text, |found: &regex::Captures| word(&found[0], place)).into_owned()
}

fn word(word: &str, place: Place) -> String {
    static ACTIVE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r#"(?i)[[:punct:]&&[^-+,.;()\[\]%'"/=?!]]|www\.|[a-z]{2}-[0-9]|[0-9a-f]{7}|.{43}"#)
    });
    let unopened = word.trim_start_matches('(');
    let core = unopened.trim_end_matches([',', '.', ';', ':', ')']);
    if !ACTIVE.is_match(core) {
        return word.replace('[', "\\[").replace(']', "\\]");
    }
    let (before, after) = (&word[..word.len() - unopened.len()], &unopened[core.len()..]);
    let quoted = core.strip_prefix('`').and_then(|rest| rest.strip_suffix('`'));
    let core = quoted.filter(|inner| !inner.is_empty() && !inner.contains('`')).unwrap_or(core);
    format!("{before}{}{after}", name(core, place))
}

/// Keeps a line from opening a list or drawing a rule.
fn without_block_marker(line: &str) -> String {
    static MARKER: LazyLock<Regex> = LazyLock::new(|| pattern(r"^([0-9]*)([-+.)=])"));
    MARKER.replace(line, r"$1\$2").into_owned()
}

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}
