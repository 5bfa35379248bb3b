//! `history`: record commits, and show how the benchmarks have drifted.

use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use paceline_model::Shard;
use regex::Regex;

use super::compare::parse_shard;
use super::output::OutputArgs;
use super::selection::{BuildArgs, SelectionArgs};
use crate::comparison::Outcome;
use crate::console;
use crate::files::read_text;
use crate::flows::{Flow, RecordRequest};
use crate::git::Repository;
use crate::history::{BRANCH, History, Record, Store};
use crate::measure::Scope;
use crate::project::Project;
use crate::render::{self, Format};
use crate::settings::values::Percent;
use crate::settings::{self, Settings};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Compare commits with their first parents, and store the results on the branch paceline-history
    Record(Box<RecordArgs>),
    /// Show each benchmark since the latest release
    Show(ShowArgs),
    /// Push the records, without building or running anything
    Push(PushArgs),
}

#[derive(clap::Args)]
struct RecordArgs {
    /// A revision, or a range such as v1.0.0..main
    #[arg(value_name = "REV | RANGE", default_value = "HEAD")]
    revisions: String,
    /// Push the branch afterwards
    #[arg(long)]
    push: bool,
    /// Also write the new records to a file, for `history push` in another job
    #[arg(long = "output", value_name = "FILE")]
    file: Option<PathBuf>,
    /// The smallest change that makes a single commit slower or faster [default: 2%]
    #[arg(long, value_name = "PERCENT")]
    threshold: Option<Percent>,
    /// Measure one share of the suite, such as 1/4
    #[arg(long, value_name = "I/N", value_parser = parse_shard)]
    shard: Option<Shard>,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    selection: SelectionArgs,
}

#[derive(clap::Args)]
struct ShowArgs {
    /// Show only the benchmarks whose ids match this regular expression
    filter: Option<Regex>,
    /// Where to start [default: the latest release]
    #[arg(long, value_name = "REV")]
    since: Option<String>,
    /// Where to end. A tag starts by default at the release before it [default: HEAD]
    #[arg(long, value_name = "REV")]
    until: Option<String>,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    build: BuildArgs,
}

#[derive(clap::Args)]
struct PushArgs {
    /// Files from `history record --output`, to add first
    files: Vec<PathBuf>,
}

pub fn run(args: Args) -> Result<Outcome> {
    match args.command {
        Command::Record(args) => record(*args),
        Command::Show(args) => show(args),
        Command::Push(args) => push(&args),
    }
}

fn record(args: RecordArgs) -> Result<Outcome> {
    let project = Project::current()?;
    let mut flow = args.selection.resolve(&project)?;
    (flow.settings.threshold_flag, flow.scope.shard) = (args.threshold, args.shard);
    let request = RecordRequest {
        revisions: &args.revisions,
        pushes: args.push,
        output: args.file.as_deref(),
    };
    print(&flow.record(&request)?, &args.output)
}

fn show(args: ShowArgs) -> Result<Outcome> {
    let project = Project::current().or_else(|_| without_cargo())?;
    let scope = Scope { filter: args.filter, ..Scope::default() };
    let mut settings = Settings::load(&project.root)?;
    args.build.apply(&mut settings);
    let flow = Flow { project: &project, settings, scope };
    print(&flow.history(args.since.as_deref(), args.until.as_deref())?, &args.output)
}

fn push(args: &PushArgs) -> Result<Outcome> {
    let mut records = Vec::new();
    for file in &args.files {
        for line in read_text(file)?.lines() {
            records.push(Record::parse(line.as_bytes()).with_context(|| {
                format!("{} does not hold records from `history record --output`", file.display())
            })?);
        }
    }
    let root = Project::current().or_else(|_| without_cargo())?.root;
    let repository = Repository::around(&root)?;
    let mut store = Store::open(&repository, &root)?;
    store.fetch()?;
    for record in &records {
        store.remove_damaged(&record.commit)?;
    }
    store.add(&records)?;
    console::status("Pushing", BRANCH);
    store.push()?;
    Ok(Outcome::Pass)
}

/// A job that only reads or pushes records may lack cargo, or the credentials that it needs.
fn without_cargo() -> Result<Project> {
    let here = std::env::current_dir().context("cannot find the current folder")?;
    let has =
        |folder: &&std::path::Path, files: &[&str]| files.iter().any(|it| folder.join(it).exists());
    let root = here.ancestors().find(|it| has(it, &[settings::FILE_NAME, "Cargo.toml", ".git"]));
    let root = root.unwrap_or(&here).to_owned();
    Ok(Project { output: root.join("target/paceline"), root, workspace: None })
}

fn print(history: &History, output: &OutputArgs) -> Result<Outcome> {
    if output.format == Format::Human {
        let mut text = Vec::new();
        render::history::write(history, output.format, &mut text)?;
        output.print(&String::from_utf8_lossy(&text))?;
    } else {
        // A long history's points are too many to hold as text.
        let mut stdout = BufWriter::with_capacity(1 << 16, io::stdout().lock());
        match render::history::write(history, output.format, &mut stdout)
            .and_then(|()| stdout.flush())
        {
            // `| head` has seen enough, which changes no verdict.
            Err(error) if error.kind() == ErrorKind::BrokenPipe => {}
            result => result.context("cannot write the result to stdout")?,
        }
    }
    history.errors.iter().for_each(|error| console::error(error));
    Ok(history.verdict)
}
