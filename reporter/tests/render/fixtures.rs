//! Comparisons and runs to render.

use cargo_paceline::comparison::*;
use cargo_paceline::judge::gate::conclude;
use cargo_paceline::render::chart::for_comment;
use cargo_paceline::render::markdown::CommentOptions;
use paceline_model::*;

pub const SOURCE_URL: &str = "https://github.example/owner/repo/blob/9f8e7d6";

/// A benchmark with repeats and stacks. What it takes beyond 412 µs is in `parser::validate`.
pub fn benchmark(name: &str, seconds: f64) -> Benchmark {
    let mut benchmark = Benchmark::new(BenchmarkKey::named(name));
    benchmark.key.package = Some("app".to_owned());
    let repeats = [0.98, 0.99, 1.0, 1.0, 1.01, 1.02].map(|factor| factor * seconds).to_vec();
    benchmark
        .metrics
        .insert("time".into(), Metric { repeats, ..Metric::new(seconds, "s", "clock") });
    for (leaf, seconds) in [("lexer::next", 412e-6), ("parser::validate", seconds - 412e-6)] {
        let frames = ["main", "bench", leaf].map(str::to_owned).to_vec();
        benchmark.stacks.push(Stack { frames, seconds });
    }
    benchmark
}

/// A row whose base takes 412 µs.
pub fn row(name: &str, verdict: Verdict, estimate: f64) -> Row {
    let (base, head) = (benchmark(name, 412e-6), benchmark(name, 412e-6 * (1.0 + estimate)));
    let mut row = Row::new(base.key.clone(), verdict, "time", 0.02);
    row.base = (verdict != Verdict::Added).then_some(base);
    row.head = (!matches!(verdict, Verdict::Removed | Verdict::Failed)).then_some(head);
    if row.base.is_some() && row.head.is_some() {
        row.change =
            Some(Change { estimate, low: Some(estimate - 0.007), high: Some(estimate + 0.007) });
    }
    row
}

/// A slower row with a cause and a counter.
pub fn explained(name: &str) -> Row {
    let mut row = row(name, Verdict::Slower, 0.046);
    let summary = "more instructions".to_owned();
    row.explanation = Some(Explanation { kind: ChangeKind::Instructions, summary });
    row.metrics.push(counter("branch_misses", 1000.0, 1200.0));
    row.causes.push(Cause {
        function: "parser::validate".to_owned(),
        location: Some(Location {
            file: "src/parser.rs".into(),
            line: Some(88),
            in_repository: true,
        }),
        module: None,
        presence: Presence::New,
        share: 0.92,
        metric: "instructions".to_owned(),
        unit: "count".to_owned(),
        difference: 150e3,
        ..Cause::default()
    });
    row
}

/// A slower row whose cause is an edit to `codec::Decoder::step`, with all that a cause can hold.
pub fn edited(name: &str, estimate: f64) -> Row {
    let difference = 0.9 * 412e-6 * estimate;
    let beneath = |name: &str, kind, share: f64| Beneath {
        name: name.into(),
        kind,
        difference: share * difference,
    };
    let line = |text: &str, base_line, head_line, seconds: f64| SourceLine {
        text: text.to_owned(),
        base_line,
        head_line,
        base_seconds: base_line.map(|_| seconds),
        head_seconds: head_line.map(|_| seconds),
    };
    let instruction = |text: &str, presence| Instruction { text: text.to_owned(), presence };
    let cause = Cause {
        function: "codec::Decoder::step".to_owned(),
        location: Some(Location {
            file: "src/codec.rs".into(),
            line: Some(41),
            in_repository: true,
        }),
        share: 0.9,
        metric: "time".to_owned(),
        unit: "s".to_owned(),
        difference,
        inclusive: true,
        edited_lines: vec![LineRange { first: 41, last: 42 }],
        beneath: vec![
            beneath("the allocator", BeneathKind::Allocator, 0.7),
            beneath("codec::table::Table<T>::find", BeneathKind::Function, 0.25),
        ],
        source: vec![
            line("fn step(&mut self) {", Some(40), Some(40), 1e-6),
            line("\tlet word = self.word();", Some(41), None, 20e-6),
            line("\tlet word = self.word().to_vec();", None, Some(41), 90e-6),
            line("}", Some(60), Some(61), 2e-6),
        ],
        machine_code: Some(MachineCode {
            symbol: "codec::decode".to_owned(),
            base_instructions: Some(120),
            head_instructions: Some(151),
            hunks: vec![vec![
                instruction("mov rdi, rbx", Presence::Both),
                instruction("call malloc", Presence::New),
            ]],
            omitted: 30,
        }),
        ..Cause::default()
    };
    Row { causes: vec![cause], code: Some(Code::Changed), ..row(name, Verdict::Slower, estimate) }
}

/// It allocates twice the bytes in the same time.
pub fn allocating(name: &str) -> Row {
    let bytes = MetricChange { unit: "B".into(), ..counter("allocated_bytes", 32768.0, 65536.0) };
    Row { metrics: vec![bytes], ..row(name, Verdict::Unchanged, 0.003) }
}

pub fn unknown_harness(harness: &str) -> SkippedTarget {
    let command = "[[command]]\nname = \"old\"\nrun = [\"cargo\", \"bench\", \"--bench\", \"old\"]";
    SkippedTarget {
        package: "app".to_owned(),
        target: "old".to_owned(),
        reason: format!("it uses {harness}, which Paceline cannot drive"),
        harness: Some(harness.to_owned()),
        command: Some(command.to_owned()),
    }
}

pub fn counter(metric: &str, base: f64, head: f64) -> MetricChange {
    let (metric, unit, source) = (metric.into(), "count".into(), "perf_event".into());
    MetricChange {
        metric,
        unit,
        source,
        base,
        head,
        change: Change::between(base, head),
        verdict: None,
    }
}

/// One of a group's rows, at this input size.
pub fn sized(size: u64, verdict: Verdict) -> Row {
    let mut row = row(&format!("decode/simd/{size}"), verdict, 0.1);
    for side in [&mut row.base, &mut row.head].into_iter().flatten() {
        let (group, function) = ("decode".to_owned(), Some("simd".to_owned()));
        side.series = Some(Series { group, function, parameter: size.to_string() });
    }
    row
}

pub fn comparison(rows: Vec<Row>) -> Comparison {
    comparison_with(rows, |_| {})
}

pub fn comparison_with(rows: Vec<Row>, edit: impl FnOnce(&mut Comparison)) -> Comparison {
    let side = |label: &str, commit: &str| Side {
        label: label.to_owned(),
        revision: Some(Revision { commit: format!("{commit:0<40}"), dirty: false }),
        testbed: Testbed::default(),
    };
    let mut comparison =
        Comparison::new(Method::Paired, side("main", "a1b2c3d"), side("topic", "9f8e7d6"));
    comparison.measuring_seconds = 19.4;
    comparison.benchmarks = rows;
    edit(&mut comparison);
    conclude(&mut comparison);
    comparison
}

/// Two imported reports: one value a side, no interval, and a breakdown by function.
pub fn imported() -> Comparison {
    let mut row = Row::new(BenchmarkKey::named("matrix"), Verdict::Slower, "cpu_time", 0.25);
    row.change = Change::between(10.0, 14.5);
    row.metrics.push(MetricChange { unit: "s".to_owned(), ..counter("cpu_time", 10.0, 14.5) });
    for (name, base, head) in [("multiply", Some(8.5), Some(12.1)), ("transpose", None, Some(0.9))]
    {
        let (name, metric, unit) = (name.into(), "cpu_time".into(), "s".into());
        row.parts.push(PartChange {
            kind: PartKind::Function,
            name,
            metric,
            unit,
            source: "sampling".into(),
            base,
            head,
        });
    }
    comparison_with(vec![row], |it| it.method = Method::Unpaired)
}

/// A run with counters, hotspots, threads and a testbed.
pub fn run() -> Run {
    let mut parse = benchmark("parse", 500e-6);
    parse.throughput = Some(Throughput { bytes: Some(1024), ..Throughput::default() });
    let cycles = Metric { coverage: Some(0.6), ..Metric::new(1.5e6, "count", "perf_event") };
    parse.metrics.insert("cycles".to_owned(), cycles);
    let parts = [
        (PartKind::Function, "lexer::next", 100e-6),
        (PartKind::Function, "parser::validate", 300e-6),
        (PartKind::Thread, "worker-1", 400e-6),
    ];
    for (kind, name, seconds) in parts {
        let mut part = Part::new(kind, name);
        part.metrics.insert("cpu_time".to_owned(), Metric::new(seconds, "s", "sampling"));
        parse.parts.push(part);
    }
    let mut broken = Benchmark::new(BenchmarkKey::named("sort"));
    broken.failure = Some("it panicked".to_owned());
    let testbed = Testbed { cpu_model: Some("Example CPU".to_owned()), ..Testbed::default() };
    Run::new(testbed, vec![parse, broken, benchmark("without_throughput", 1e-3)])
}

/// Options for a comment whose charts were all published.
pub fn published(comparison: &Comparison) -> CommentOptions {
    let url = |name: String| (name.clone(), format!("https://github.example/charts/{name}"));
    let charts = for_comment(comparison).unwrap().into_iter();
    CommentOptions {
        source_url: Some(SOURCE_URL.to_owned()),
        chart_urls: charts.map(|chart| url(chart.file_name)).collect(),
        ..CommentOptions::default()
    }
}
