//! The flags that the measuring commands share.

use anyhow::Result;
use regex::Regex;

use crate::flows::Flow;
use crate::measure::Scope;
use crate::project::Project;
use crate::settings::Settings;
use crate::settings::values::Span;

#[derive(clap::Args)]
pub struct SelectionArgs {
    /// Measure only the benchmarks whose ids match this regular expression
    filter: Option<Regex>,
    /// How long to measure for, such as 5m [default: grows with the suite]
    #[arg(long, value_name = "TIME")]
    budget: Option<Span>,
    #[command(flatten)]
    cargo: CargoArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Cargo's flags")]
struct CargoArgs {
    /// Measure this package [default: all, or the member whose folder this is]
    #[arg(short, long, value_name = "NAME")]
    package: Vec<String>,
    /// Measure every package
    #[arg(long, conflicts_with = "package")]
    workspace: bool,
    /// Leave this package out
    #[arg(long, value_name = "NAME")]
    exclude: Vec<String>,
    /// Measure this bench target, and no commands [default: all]
    #[arg(long, value_name = "NAME")]
    bench: Vec<String>,
    #[command(flatten)]
    build: BuildArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Cargo's flags")]
pub struct BuildArgs {
    /// Features to turn on, with commas or spaces between them
    #[arg(short = 'F', long)]
    features: Vec<String>,
    /// Turn on every feature
    #[arg(long)]
    all_features: bool,
    /// Turn off the default features
    #[arg(long)]
    no_default_features: bool,
    /// Build with this profile [default: bench]
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
}

impl BuildArgs {
    pub fn apply(self, Settings { build, .. }: &mut Settings) {
        if !self.features.is_empty() {
            build.features = self.features;
        }
        build.all_features |= self.all_features;
        build.no_default_features |= self.no_default_features;
        build.profile = self.profile.or(build.profile.take());
    }
}

impl SelectionArgs {
    /// The project's settings, with these flags over them.
    pub fn resolve(self, project: &Project) -> Result<Flow<'_>> {
        crate::process::stop_children_at_any_end()?;
        let mut settings = Settings::load(&project.root)?;
        settings.budget = self.budget.or(settings.budget);

        let without_commands = !self.cargo.bench.is_empty();
        let (flags, build) = (self.cargo, &mut settings.build);
        let packages = if flags.package.is_empty() {
            Vec::from_iter(project.current_member())
        } else {
            flags.package
        };
        build.is_whole_workspace = flags.workspace;
        if flags.workspace {
            build.packages.clear();
        } else if !packages.is_empty() {
            (build.packages, build.exclude) = (packages, Vec::new());
        }
        for (setting, flag) in
            [(&mut build.exclude, flags.exclude), (&mut build.benches, flags.bench)]
        {
            if !flag.is_empty() {
                *setting = flag;
            }
        }
        flags.build.apply(&mut settings);
        let scope = Scope { filter: self.filter, without_commands, ..Scope::default() };
        Ok(Flow { project, settings, scope })
    }
}
