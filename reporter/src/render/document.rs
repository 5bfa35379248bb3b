//! What a report says, apart from how a terminal, Markdown or HTML shows it.
//!
//! Every writer treats every span as untrusted, so whoever builds a document escapes nothing.

use unicode_width::UnicodeWidthChar;

use crate::comparison::Presence;
use crate::text::clean;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tone {
    #[default]
    Plain,
    Muted,
    Good,
    Caution,
    Bad,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Role {
    Prose,
    /// A benchmark, function, file or commit, with the address of its source if there is one.
    Name(Option<String>),
    /// A verdict.
    Badge,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Span {
    /// Free of control characters.
    pub text: String,
    pub role: Role,
    pub tone: Tone,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Line {
    spans: Vec<Span>,
    /// The number that a cell stands for, by which a page sorts its column.
    pub sort_key: Option<f64>,
}

impl Line {
    pub fn spans(&self) -> &[Span] {
        &self.spans
    }

    pub fn is_empty(&self) -> bool {
        self.spans.is_empty()
    }

    pub fn plain(&self) -> String {
        self.spans.iter().map(|span| span.text.as_str()).collect()
    }

    /// A CI runner obeys a line that starts with `::`, whatever blanks come before it.
    pub fn start_like_command<'a>(lines: impl IntoIterator<Item = &'a Self>) -> bool {
        let inked = |character: &char| !character.is_whitespace() && character.width() != Some(0);
        let spans = lines.into_iter().flat_map(Self::spans);
        spans.flat_map(|span| span.text.chars()).find(inked) == Some(':')
    }

    pub fn text(self, text: impl AsRef<str>) -> Self {
        self.toned(Tone::Plain, text)
    }

    pub fn toned(self, tone: Tone, text: impl AsRef<str>) -> Self {
        self.span(Role::Prose, tone, &text.as_ref().replace("\r\n", " ").replace('\n', " "))
    }

    pub fn name(self, name: impl AsRef<str>) -> Self {
        self.linked(name, None)
    }

    pub fn linked(self, name: impl AsRef<str>, url: Option<String>) -> Self {
        self.span(Role::Name(url), Tone::Plain, name.as_ref())
    }

    pub fn sorted_by(self, key: Option<f64>) -> Self {
        Self { sort_key: key.filter(|key| key.is_finite()), ..self }
    }

    pub fn badge(self, tone: Tone, word: &str) -> Self {
        self.span(Role::Badge, tone, word)
    }

    fn span(mut self, role: Role, tone: Tone, text: &str) -> Self {
        let text = clean(text);
        match self.spans.last_mut() {
            _ if text.is_empty() => {}
            // Joined, so that a writer sees every word whole.
            Some(last) if role == Role::Prose && last.role == role && last.tone == tone => {
                last.text += &text;
            }
            _ => self.spans.push(Span { text, role, tone }),
        }
        self
    }
}

pub fn text(text: impl AsRef<str>) -> Line {
    Line::default().text(text)
}

pub fn toned(tone: Tone, text: impl AsRef<str>) -> Line {
    Line::default().toned(tone, text)
}

pub fn name(name: impl AsRef<str>) -> Line {
    Line::default().name(name)
}

pub struct Document {
    pub title: Line,
    pub tone: Tone,
    pub blocks: Vec<Block>,
}

pub enum Block {
    Paragraph(Line),
    /// Errors, or warnings, that a reader must not miss.
    Alerts(Tone, Vec<Line>),
    List(Vec<Line>),
    Table(Table),
    /// Lines for the reader to copy.
    Snippet(Vec<Line>),
    /// Source or machine code, for the page alone.
    Listing(Listing),
    /// A chart, for the writers that have it.
    Figure {
        file_name: String,
        title: String,
    },
    Section(Section),
}

/// Blocks that are folded away under a heading. Sections do not nest.
pub struct Section {
    /// Its prose is Paceline's own. Users' text goes in as names.
    pub heading: Line,
    /// A terminal cannot fold, so it gets only what is worth scrolling past.
    pub in_terminal: bool,
    pub blocks: Vec<Block>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Align {
    Left,
    Right,
}

pub struct Table {
    pub columns: Vec<(Line, Align)>,
    pub rows: Vec<TableRow>,
    /// Whether each row is a benchmark, to be counted if it is left out.
    pub lists_benchmarks: bool,
}

pub struct TableRow {
    pub cells: Vec<Line>,
    /// Shown under the first cell.
    pub remarks: Vec<Line>,
    /// What this row and those after it share, up to the next row that has a heading.
    pub heading: Vec<Line>,
}

impl From<Vec<Line>> for TableRow {
    fn from(cells: Vec<Line>) -> Self {
        Self { cells, remarks: Vec::new(), heading: Vec::new() }
    }
}

impl Table {
    /// A table without the columns, after the first, that no row fills.
    pub fn new(columns: &[(&str, Align)], mut rows: Vec<TableRow>) -> Self {
        let filled =
            |index: usize| index == 0 || rows.iter().any(|row| !row.cells[index].is_empty());
        let filled: Vec<bool> = (0..columns.len()).map(filled).collect();
        for row in &mut rows {
            let mut filled = filled.iter();
            row.cells.retain(|_| filled.next() == Some(&true));
        }
        let kept = columns.iter().zip(filled).filter(|(_, filled)| *filled);
        let columns = kept.map(|((heading, align), _)| (text(heading), *align)).collect();
        Self { columns, rows, lists_benchmarks: false }
    }

    pub fn of_benchmarks(columns: &[(&str, Align)], rows: Vec<TableRow>) -> Self {
        Self { lists_benchmarks: true, ..Self::new(columns, rows) }
    }
}

/// Code on both sides, as one diff.
pub struct Listing {
    pub caption: Line,
    /// The headings of each line's `margins`.
    pub columns: &'static [&'static str],
    /// Runs of adjacent lines.
    pub hunks: Vec<Vec<ListingLine>>,
}

pub struct ListingLine {
    pub margins: Vec<Margin>,
    pub presence: Presence,
    pub code: String,
}

/// What stands beside a line of code: its number or its cost.
#[derive(Default)]
pub struct Margin {
    pub text: String,
    /// For a cost, its fraction of the largest in the listing.
    pub weight: Option<f64>,
}

/// How many benchmarks these blocks list.
pub fn benchmarks_in(blocks: &[Block]) -> usize {
    let listed = |block: &Block| match block {
        Block::Table(table) if table.lists_benchmarks => table.rows.len(),
        Block::Section(section) => benchmarks_in(&section.blocks),
        _ => 0,
    };
    blocks.iter().map(listed).sum()
}
