//! Commits and functions, linked where the repository has an address on the web.

use paceline_model::Location;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::render::document::{Line, Tone};
use crate::render::names::function_within;
use crate::render::report::{place, short_commit};

const ESCAPED_IN_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
const WIDEST_FUNCTION: usize = 48;

#[derive(Clone, Copy)]
pub struct Links<'a>(pub Option<&'a str>);

impl Links<'_> {
    pub fn commit_url(self, commit: &str) -> Option<String> {
        Some(format!("{}/commit/{commit}", self.0?))
    }

    pub fn commit(self, line: Line, commit: &str) -> Line {
        line.linked(short_commit(commit), self.commit_url(commit))
    }

    /// The function, and where `commit` has it.
    pub fn function(
        self,
        line: Line,
        function: &str,
        location: Option<&Location>,
        commit: &str,
    ) -> Line {
        let line = line.name(function_within(function, WIDEST_FUNCTION));
        let Some(location) = location else { return line };
        let is_plain = location.in_repository && !location.file.split('/').any(|it| it == "..");
        let url = self.0.filter(|_| is_plain).map(|web| {
            let file = utf8_percent_encode(&location.file, ESCAPED_IN_PATH);
            let line = location.line.map(|line| format!("#L{line}")).unwrap_or_default();
            format!("{web}/blob/{commit}/{file}{line}")
        });
        line.toned(Tone::Muted, " at ").linked(place(location), url)
    }
}
