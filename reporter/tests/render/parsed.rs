//! Output as a reader's software sees it.

use cargo_paceline::comparison::Comparison;
use cargo_paceline::render::{self, Format};
use pulldown_cmark::{Options, Parser};
use roxmltree::{Document, Node, ParsingOptions};

pub fn uncoloured(text: &str) -> String {
    anstream::adapter::strip_str(text).to_string()
}

pub fn human(comparison: &Comparison) -> String {
    uncoloured(&render::comparison(comparison, Format::Human).unwrap())
}

/// Pages and charts are well-formed XML, so a strict parser can check them.
pub fn xml(text: &str) -> Document<'_> {
    let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
    Document::parse_with_options(text, options).unwrap_or_else(|error| panic!("{error}: {text}"))
}

/// Markdown as the HTML that it stands for, ready for [`xml`].
pub fn markdown_as_html(markdown: &str) -> String {
    let mut html = String::new();
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_MATH;
    pulldown_cmark::html::push_html(&mut html, Parser::new_ext(markdown, options));
    format!("<body>{}</body>", html.replace("<br>", "<br/>"))
}

pub fn elements<'a>(document: &'a Document, tag: &str) -> Vec<Node<'a, 'a>> {
    document.descendants().filter(|node| node.tag_name().name() == tag).collect()
}

pub fn text_of(node: Node) -> String {
    let texts = node.descendants().filter(Node::is_text).filter_map(|node| node.text());
    texts.collect::<String>().trim().replace('\u{a0}', " ")
}

/// The text of each element with this tag.
pub fn texts(document: &Document, tag: &str) -> Vec<String> {
    elements(document, tag).into_iter().map(text_of).collect()
}

/// Checks that one line holds all of `parts`.
#[track_caller]
pub fn assert_line(text: &str, parts: &[&str]) {
    let found = text.lines().any(|line| parts.iter().all(|part| line.contains(part)));
    assert!(found, "no line holds {parts:?} in:\n{text}");
}
