//! The stored record, which every later release must read.

use std::path::Path;

use cargo_paceline::comparison::Verdict::*;
use cargo_paceline::history::{Entry, Record};
use paceline_model::store::to_json;
use serde_json::{Value, json};

use crate::support::{hash, history, key, measured, span};

/// Never edit it. Add another beside it when the format gains something.
pub const FROZEN: &str = include_str!("frozen/record-1.jsonl");

pub fn frozen() -> Vec<Record> {
    FROZEN.lines().map(|line| Record::parse(line.as_bytes()).unwrap()).collect()
}

#[test]
fn the_frozen_records_keep_their_meaning_and_their_bytes() {
    assert!(frozen().iter().map(Record::to_json).collect::<String>().lines().eq(FROZEN.lines()));
    let history = history(span(1), &frozen());
    let percent = |it: cargo_paceline::comparison::Change| (it.estimate * 100.0).round() as i32;
    let found =
        history.benchmarks.iter().map(|it| (&*it.key.name, it.verdict, it.change.map(percent)));
    assert_eq!(
        Vec::from_iter(found),
        [
            ("broken", Failed, None),
            ("parse/json", Slower, Some(11)),
            ("print/json", Faster, Some(-10)),
            ("noisy", Unchanged, Some(2)),
            ("parse/yaml", Unchanged, Some(0)),
            ("startup", Unchanged, Some(0)),
            ("mended", Inconclusive, None),
            ("new", Added, None),
            ("parse/toml", Unchanged, Some(0)),
            ("slow", Inconclusive, None),
            ("gone", Removed, None),
        ]
    );
    let cause = history.cause_of(&history.benchmarks[1].points[0]).unwrap();
    assert_eq!(cause.function, "parser::Lexer::next");
}

#[test]
fn the_committed_schema_matches_the_type_and_the_frozen_records() {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("../schemas/history.schema.json");
    let schema = schemars::schema_for!(Record);
    if std::env::var_os("UPDATE_SCHEMAS").is_some() {
        std::fs::write(&file, to_json(&schema)).unwrap();
    }
    let committed: Value = serde_json::from_str(&std::fs::read_to_string(file).unwrap()).unwrap();
    assert!(
        committed == schema.to_value(),
        "schemas/history.schema.json is out of date; regenerate it with \
         `UPDATE_SCHEMAS=1 cargo test --workspace --test history schema`"
    );
    let validator = jsonschema::validator_for(&committed).unwrap();
    for line in FROZEN.lines() {
        validator.validate(&serde_json::from_str(line).unwrap()).unwrap();
    }
    let mut bad: Value = serde_json::from_str(FROZEN.lines().next().unwrap()).unwrap();
    bad["targets"][0]["benchmarks"]["parse/"]["json"] = json!([953]);
    assert!(!validator.is_valid(&bad));
}

#[test]
fn additions_are_ignored_and_a_later_schema_or_damage_is_refused() {
    let line = FROZEN.lines().next().unwrap();
    let parse = |from: &str, to: &str| Record::parse(line.replacen(from, to, 1).as_bytes());
    for (from, to) in [
        ("\"schema\":1", "\"schema\":1,\"machine\":{}"),
        ("\"slower\",0", "\"slower\",0,{\"more\":1}"),
        ("\"unmeasured\"", "\"postponed\""),
    ] {
        assert_eq!(parse(from, to).unwrap(), frozen()[0], "{to}");
    }
    for (from, to, why) in [
        ("\"schema\":1", "\"schema\":2", "upgrade"),
        ("[953,40", "[1e300,40", "out of range"),
        ("0000001a", "../../..", "whole hashes"),
        ("}}}]}", "", "EOF"),
    ] {
        assert!(parse(from, to).unwrap_err().to_string().contains(why), "{to}");
    }
}

#[test]
fn a_record_of_500_benchmarks_that_all_changed_is_under_20_kilobytes() {
    let mut record = Record::new(&hash(0), &hash(1));
    for index in 0..500 {
        let Entry::Measured(mut slower) = measured(12.5, 1.25) else { panic!() };
        slower.cause = Some(0);
        let name = format!("deserialize/borrowed_strings_{}/{}", index / 5, 1 << (4 * (index % 5)));
        record.insert(&key(&name), Entry::Measured(slower));
    }
    assert!(record.to_json().len() < 20_000, "{}", record.to_json().len());
}
