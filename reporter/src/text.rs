//! Users' text, made fit to show. Names are shortened for display only.

use paceline_model::display::visible;
use unicode_width::UnicodeWidthChar;

/// Text with nothing in it that moves a cursor, ends a line or is illegal in XML.
pub fn clean(text: &str) -> String {
    let shown = visible(text);
    if shown.is_ascii() { shown } else { shown.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}") }
}

/// A character's columns. None is free, so that a limit on columns also limits bytes.
fn columns(character: char) -> usize {
    character.width().unwrap_or(1).max(1)
}

/// An upper bound on the columns that `text` takes in a monospaced font.
pub fn width(text: &str) -> usize {
    text.chars().map(columns).sum()
}

/// How many bytes of these characters fit in `limit` columns.
fn fitting(characters: impl Iterator<Item = char>, limit: usize) -> usize {
    let mut used = 0;
    let fits = |character: &char| {
        used += columns(*character);
        used <= limit
    };
    characters.take_while(fits).map(char::len_utf8).sum()
}

/// At most `limit` columns. The middle goes, because names tend to differ at their ends.
pub fn shorten(text: &str, limit: usize) -> String {
    if fitting(text.chars(), limit) == text.len() {
        return text.to_owned();
    }
    let room = limit.saturating_sub(1);
    let start = fitting(text.chars(), room * 2 / 5);
    let end = fitting(text.chars().rev(), room - room * 2 / 5);
    format!("{}…{}", &text[..start], &text[text.len() - end..])
}

/// The same for a sentence, whose start says most.
pub fn truncate(text: &str, limit: usize) -> String {
    if fitting(text.chars(), limit) == text.len() {
        return text.to_owned();
    }
    format!("{}…", text[..fitting(text.chars(), limit.saturating_sub(1))].trim_end())
}

/// A name in pieces of at most `limit` columns, broken after a separator where there is one.
pub fn wrap(mut name: &str, limit: usize) -> Vec<&str> {
    let mut pieces = Vec::new();
    loop {
        let most = fitting(name.chars(), limit.max(2));
        if most == name.len() {
            pieces.push(name);
            return pieces;
        }
        let after = |separators: &[char]| {
            let mut ends = name[..most].rmatch_indices(separators).map(|(at, _)| at + 1);
            ends.find(|at| !name[*at..].starts_with(':')).filter(|at| *at > most / 2)
        };
        let end = after(&['/', ':', ' ']).or_else(|| after(&['_', '-', ','])).unwrap_or(most);
        pieces.push(&name[..end]);
        name = &name[end..];
    }
}

/// `1 benchmark`, `2 benchmarks`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Text as the content of an element or a quoted attribute, in HTML or SVG.
pub fn escape(text: &str) -> std::borrow::Cow<'_, str> {
    quick_xml::escape::escape(text)
}

/// A CI runner obeys `##[` anywhere in what a step prints.
pub fn without_runner_commands(text: &str) -> String {
    text.replace("##[", "## [")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shortening_keeps_both_ends_and_whole_characters() {
        assert_eq!(shorten("decode/standard/1024", 20), "decode/standard/1024");
        assert_eq!(shorten("decode/standard/1024", 11), "deco…d/1024");
        assert_eq!(shorten("🦀🦀🦀🦀🦀🦀🦀", 9), "🦀…🦀🦀");
        assert_eq!(shorten(&"\u{301}".repeat(1000), 10).chars().count(), 10);
        assert_eq!([10, 7].map(|limit| truncate("Check more", limit)), ["Check more", "Check…"]);
    }

    #[test]
    fn wrapping_prefers_separators_and_loses_nothing() {
        assert_eq!(wrap("decode/standard/1024", 10), ["decode/", "standard/", "1024"]);
        assert_eq!(wrap("one::two::three", 9), ["one::", "two::", "three"]);
        assert_eq!(wrap("解析解析解", 4), ["解析", "解析", "解"]);
    }
}
