//! Splits Rust source into its items, so that two versions of a file can be compared item by item.
//!
//! Tokens are enough for that, and they also cover syntax that is newer than this program.

use std::ops::RangeInclusive;
use std::path::Path;

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};

use super::named_paths::is_rust;

/// Criterion's methods whose first argument names a benchmark or a group.
const NAMING_METHODS: [&str; 2] = ["benchmark_group", "bench_function"];

/// A function, constant, type or macro, with its attributes. A module, `impl` or trait is not one,
/// but holds them.
#[derive(Debug)]
pub struct Item {
    pub lines: RangeInclusive<usize>,
    /// Its tokens after those of the headers around it, with no comments or documentation.
    pub text: String,
    /// Each name in it that follows `fn`.
    pub functions: Vec<String>,
    /// The tokens of the modules, `impl` or trait around it.
    pub headers: String,
    /// Its name, if it is a constant, a static or a macro: something that functions compile in.
    pub value: Option<String>,
    /// The type that it declares, or the macro that it calls.
    label: Option<String>,
}

/// A file's items. One that is not Rust is a single item.
pub fn of_file(path: &Path, text: &str) -> Vec<Item> {
    is_rust(path).then(|| parse(text)).flatten().unwrap_or_else(|| {
        vec![Item {
            lines: 1..=text.lines().count(),
            text: text.to_owned(),
            functions: Vec::new(),
            headers: String::new(),
            value: None,
            label: None,
        }]
    })
}

/// Git may give two checkouts different line endings. A missing file is empty.
pub fn read(path: &Path) -> String {
    String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).replace("\r\n", "\n")
}

/// `None` if `source` is not made of Rust's tokens.
pub fn parse(source: &str) -> Option<Vec<Item>> {
    let mut items = Vec::new();
    collect(source.parse().ok()?, "", &mut items);
    Some(items)
}

/// What is between the quotes of each string literal outside tests, with escapes as they are written.
/// The names of benchmarks are left out.
pub fn strings(source: &str) -> Vec<String> {
    let (mut strings, mut streams) = (Vec::new(), Vec::from_iter(source.parse::<TokenStream>()));
    while let Some(stream) = streams.pop() {
        let mut tokens = without_documentation(stream).into_iter();
        while let Some(token) = tokens.next() {
            match token {
                TokenTree::Group(group) if is_test_attribute(&group) => _ = tokens.find(is_end),
                TokenTree::Group(group) => streams.push(group.stream()),
                TokenTree::Ident(name) if NAMING_METHODS.iter().any(|it| name == it) => {
                    if let Some(TokenTree::Group(arguments)) = tokens.next() {
                        let is_name = |it: &TokenTree| matches!(it, TokenTree::Literal(_));
                        streams.push(arguments.stream().into_iter().skip_while(is_name).collect());
                    }
                }
                TokenTree::Literal(literal) => {
                    let text = literal.to_string();
                    let quoted = text.split_once('"').and_then(|(_, rest)| rest.rsplit_once('"'));
                    strings.extend(quoted.map(|(inside, _)| inside.to_owned()));
                }
                _ => {}
            }
        }
    }
    strings
}

fn is_test_attribute(attribute: &Group) -> bool {
    attribute.delimiter() == Delimiter::Bracket
        && ["test", "cfg(test)"].contains(&&*attribute.stream().to_string().replace(' ', ""))
}

/// Whether an item ends with it.
fn is_end(token: &TokenTree) -> bool {
    match token {
        TokenTree::Group(group) => group.delimiter() == Delimiter::Brace,
        other => is_punctuation(other, ';'),
    }
}

fn collect(stream: TokenStream, headers: &str, items: &mut Vec<Item>) {
    for tokens in without_documentation(stream).split_inclusive(is_end) {
        let [before @ .., last] = tokens else { continue };
        let has = |word: &str| before.iter().any(|token| is_word(token, word));
        let mut item = Item {
            lines: tokens[0].span().start().line..=last.span().end().line,
            text: headers.to_owned(),
            functions: Vec::new(),
            headers: headers.to_owned(),
            value: declared_value(before),
            label: label(before),
        };
        // A macro may take items, as `cfg_if!` does in its branches.
        let takes_items = before.last().is_some_and(|token| is_punctuation(token, '!'))
            || before.first().is_some_and(|token| is_word(token, "if") || is_word(token, "else"));
        let holds_items = |body| {
            ["mod", "impl", "trait"].into_iter().any(has) || takes_items && has_function(body)
        };
        match last {
            // A function's signature can have `impl` in it too.
            TokenTree::Group(body) if !has("fn") && holds_items(body) => {
                item.append(before);
                collect(body.stream(), &item.text, items);
            }
            _ => {
                item.append(tokens);
                items.push(item);
            }
        }
    }
}

fn has_function(group: &Group) -> bool {
    group.stream().into_iter().any(|token| match &token {
        TokenTree::Group(inner) => has_function(inner),
        other => is_word(other, "fn"),
    })
}

fn label(tokens: &[TokenTree]) -> Option<String> {
    tokens.windows(2).find_map(|pair| match pair {
        [word, name] if ["struct", "enum", "union"].iter().any(|it| is_word(word, it)) => {
            Some(name.to_string())
        }
        [TokenTree::Ident(name), bang] if is_punctuation(bang, '!') => Some(name.to_string()),
        _ => None,
    })
}

fn declared_value(tokens: &[TokenTree]) -> Option<String> {
    let words = tokens.iter().take_while(|token| !is_punctuation(token, ':'));
    let words = words.filter(|it| matches!(it, TokenTree::Ident(_))).map(ToString::to_string);
    let words = Vec::from_iter(words);
    let has = |word: &str| words.iter().any(|it| it == word);
    let is_value = ["const", "static", "macro_rules"].into_iter().any(has) && !has("fn");
    words.last().filter(|name| is_value && *name != "_").cloned()
}

impl Item {
    /// Whether the two could be versions of one item.
    pub fn is_named_like(&self, other: &Self) -> bool {
        (self.functions.first(), &self.value) == (other.functions.first(), &other.value)
            && (!self.functions.is_empty() || self.value.is_some() || self.label == other.label)
    }

    /// Its tokens, without those of the headers around it.
    pub fn own_text(&self) -> &str {
        &self.text[self.headers.len()..]
    }

    pub fn is_for_tests(&self) -> bool {
        self.text.contains("Bracket( cfg Parenthesis( test ) )")
    }

    pub fn defines(&self, function: &str) -> bool {
        self.functions.iter().any(|it| it == function)
    }

    pub fn mentions(&self, word: &str) -> bool {
        self.text.split(' ').any(|it| it == word)
    }

    fn append(&mut self, tokens: &[TokenTree]) {
        for (index, token) in tokens.iter().enumerate() {
            if let TokenTree::Group(group) = token {
                self.text += &format!("{:?}( ", group.delimiter());
                self.append(&without_documentation(group.stream()));
                self.text += ") ";
            } else {
                self.text += &format!("{token} ");
            }
            if let (true, Some(TokenTree::Ident(name))) =
                (is_word(token, "fn"), tokens.get(index + 1))
            {
                self.functions.push(name.to_string().trim_start_matches("r#").to_owned());
            }
        }
    }
}

/// The lexer turns a documentation comment into `#[doc = "…"]`, or into `#![doc = "…"]`.
fn without_documentation(stream: TokenStream) -> Vec<TokenTree> {
    let mut kept = Vec::new();
    for token in stream {
        let is_doc = matches!(&token, TokenTree::Group(group)
            if group.delimiter() == Delimiter::Bracket
                && group.stream().into_iter().next().is_some_and(|first| is_word(&first, "doc")));
        match &kept[..] {
            [.., hash] if is_doc && is_punctuation(hash, '#') => kept.truncate(kept.len() - 1),
            [.., hash, bang]
                if is_doc && is_punctuation(hash, '#') && is_punctuation(bang, '!') =>
            {
                kept.truncate(kept.len() - 2)
            }
            _ => kept.push(token),
        }
    }
    kept
}

fn is_word(token: &TokenTree, word: &str) -> bool {
    matches!(token, TokenTree::Ident(name) if name == word)
}

fn is_punctuation(token: &TokenTree, character: char) -> bool {
    matches!(token, TokenTree::Punct(it) if it.as_char() == character)
}
