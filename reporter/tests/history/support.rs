//! Made-up commits and records.

use cargo_paceline::comparison::Verdict;
use cargo_paceline::git::lineage::Commit;
use cargo_paceline::history::{Chain, Entry, History, Measurement, Ratio, Record, Span};
use cargo_paceline::settings::Settings;
use paceline_model::BenchmarkKey;

/// The hash of the commit at a place, which its short form shows.
pub fn hash(place: u32) -> String {
    format!("{place:07}{}", "a".repeat(33))
}

pub fn key(name: &str) -> BenchmarkKey {
    BenchmarkKey { package: Some("p".into()), target: Some("b".into()), name: name.into() }
}

/// A change and its margin, in percent, with the verdict that the gate would give.
pub fn measured(percent: f64, margin: f64) -> Entry {
    let verdict = match percent {
        _ if percent.abs() + margin < 2.0 => Verdict::Unchanged,
        _ if percent.abs() < 2.0 || percent.abs() < 2.0 * margin => Verdict::Inconclusive,
        ..0.0 => Verdict::Faster,
        _ => Verdict::Slower,
    };
    let ratio = Ratio::new((percent / 100.0).ln_1p(), margin / 100.0);
    Entry::Measured(Measurement { ratio, verdict, cause: None })
}

pub fn record(base: &str, commit: &str, entries: &[(&str, Entry)]) -> Record {
    let mut record = Record::new(base, commit);
    entries.iter().for_each(|(name, entry)| record.insert(&key(name), *entry));
    record
}

/// A step of the one benchmark `w`.
pub fn step(base: u32, place: u32, entry: Entry) -> Record {
    record(&hash(base), &hash(place), &[("w", entry)])
}

pub fn direct(base: u32, place: u32, entry: Entry) -> Record {
    Record { direct: true, ..step(base, place, entry) }
}

/// From the release `v1.0.0` at place 0 to `tip`.
pub fn span(tip: u32) -> Span {
    let commit =
        |place| Commit { id: hash(place), subject: format!("Change {place}"), ..Commit::default() };
    Span { label: "v1.0.0".into(), commits: (0..=tip).map(commit).collect() }
}

pub fn chain(span: &Span, records: &[Record]) -> Chain {
    let mut chain = Chain::new(span.commits.iter().map(|it| it.id.as_str()));
    for commit in &span.commits {
        chain.add(&Vec::from_iter(records.iter().filter(|it| it.commit == commit.id).cloned()));
    }
    chain
}

pub fn history(span: Span, records: &[Record]) -> History {
    let chain = chain(&span, records);
    History::judge(span, chain, &Settings::default(), |_| true)
}

/// Standard normal noise, by Box and Muller's method.
pub fn normal(random: &mut fastrand::Rng) -> f64 {
    (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (std::f64::consts::TAU * random.f64()).cos()
}
