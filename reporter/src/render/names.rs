//! Names as a reader wants them: functions short, and benchmarks in the order of their sizes.

use bytesize::ByteSize;

use crate::text::{clean, width};

/// A function in at most `limit` columns: whole, else `Type::method`, else `method`, else cut.
pub fn function_within(function: &str, limit: usize) -> String {
    let whole = clean(function);
    if width(&whole) <= limit {
        return whole;
    }
    let short = short_function(&whole);
    if width(&short) <= limit {
        return short;
    }
    // The start of a method's name says more than its end, so `shorten` will not do.
    let mut last = short.rsplit("::").next().unwrap_or_default().to_owned();
    if width(&last) > limit {
        last = last.chars().take(limit).collect();
        while width(&last) >= limit && last.pop().is_some() {}
        last.push('…');
    }
    last
}

/// The last two segments of a function's path, without generic arguments or the trait's name.
pub fn short_function(function: &str) -> String {
    // An arrow in the type of a function pointer closes no bracket.
    let function = function.replace("->", "→");
    let mut path = String::new();
    // For each open bracket, whether the text that follows is still part of the path.
    let mut brackets: Vec<bool> = Vec::new();
    for (at, character) in function.char_indices() {
        let is_kept = brackets.last().copied().unwrap_or(true);
        match character {
            // A bracket at the start holds the type that the method belongs to.
            '<' => brackets.push(is_kept && path.trim_start_matches('&').is_empty()),
            '>' if !brackets.is_empty() => _ = brackets.pop(),
            ' ' if function[at..].starts_with(" as ") && !brackets.is_empty() => {
                brackets.pop();
                brackets.push(false);
            }
            _ if is_kept => path.push(character),
            _ => {}
        }
    }
    let segments: Vec<_> = path.split("::").filter(|segment| !segment.is_empty()).collect();
    match segments[..] {
        [.., owner, name] => format!("{owner}::{name}"),
        _ => function.replace('→', "->"),
    }
}

/// A benchmark's name, split into what its other sizes share and what orders them.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct SizedName {
    /// The name without its numbers.
    pub family: String,
    numbers: Vec<u64>,
}

impl SizedName {
    pub fn of(name: &str) -> Self {
        let (stem, size) = match name.rsplit_once('/').map(|(stem, last)| (stem, size(last))) {
            Some((stem, size @ Some(_))) => (stem, size),
            _ => (name, None),
        };
        let numbers = stem.split(|it: char| !it.is_ascii_digit()).filter(|it| !it.is_empty());
        let numbers = numbers.map(|digits| digits.parse().unwrap_or(u64::MAX));
        Self {
            family: stem.replace(|it: char| it.is_ascii_digit(), ""),
            numbers: numbers.chain(size).collect(),
        }
    }
}

/// A size such as `512` or `4KiB`, in thousandths, so that `0.25` comes before `0.5`.
fn size(text: &str) -> Option<u64> {
    if !text.starts_with(|it: char| it.is_ascii_digit()) {
        return None;
    }
    let with_unit = || Some(text.parse::<ByteSize>().ok()?.as_u64() as f64);
    Some((text.parse().ok().or_else(with_unit)? * 1000.0) as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_name_keeps_the_type_and_the_method() {
        for (function, short) in [
            ("a::state::State<R>::match_string", "State::match_string"),
            ("<a::Json as b::Parser<a::Rule>>::parse", "Json::parse"),
            ("<a::Json as b::Parser<a::Rule>>::parse::rules::visible::pair", "visible::pair"),
            ("<<a::Map<fn(u8) -> u8> as b::Step>::Item as c::Next>::next", "Item::next"),
            ("core::ptr::drop_in_place<a::Tree>", "ptr::drop_in_place"),
            ("core::slice::<impl [T]>::to_vec", "slice::to_vec"),
            ("_int_free", "_int_free"),
            ("[unresolved in libc.so.6]", "[unresolved in libc.so.6]"),
            ("<", "<"),
        ] {
            assert_eq!(short_function(function), short);
        }
    }

    #[test]
    fn a_name_gives_up_its_path_before_its_method() {
        let within = [40, 20, 12, 6].map(|it| function_within("a::state::State::match_string", it));
        assert_eq!(within[1..], ["State::match_string", "match_string", "match…"]);
        assert_eq!(within[0], "a::state::State::match_string");
    }

    #[test]
    fn sizes_sort_by_their_value() {
        let ordered =
            ["a/0.25", "a/0.5", "a/64", "a/512B", "a/4KiB", "a/1MiB", "b_2x8", "b_2x16", "b_10x1"];
        let mut names = ordered;
        names.reverse();
        names.sort_by_key(|name| SizedName::of(name));
        assert_eq!(names, ordered);
    }
}
