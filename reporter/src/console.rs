//! Progress, warnings and errors, which all go to stderr.

use std::io::Write;

use anstyle::{AnsiColor, Style};
use paceline_probe::display::visible;

pub fn status(action: &str, message: &str) {
    say(AnsiColor::Green.on_default(), &format!("{action:>12}"), message);
}

pub fn warning(message: &str) {
    say(AnsiColor::Yellow.on_default(), "warning:", message);
}

pub fn error(message: &str) {
    say(AnsiColor::Red.on_default(), "error:", message);
}

fn say(style: Style, label: &str, message: &str) {
    let style = style.bold();
    // Messages quote users' text, and a CI runner obeys `::` at the start of a line and `##[` anywhere.
    let inert = |line| visible(line).replace("##[", "## [");
    let text = message.lines().map(inert).collect::<Vec<_>>().join("\n  | ");
    // A closed stderr is no reason to lose a verdict.
    let _ = writeln!(anstream::stderr(), "{style}{label}{style:#} {text}");
}
