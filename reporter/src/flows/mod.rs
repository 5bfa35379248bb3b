//! The stages of each measuring command, in order: build, measure, explain, judge.

mod baseline;
mod bisect;
mod code;
mod commits;
mod continuation;
mod edited;
mod history;
mod ignored;
mod paired;
mod profile;
mod profiles;
mod progress;
mod recording;
mod remeasure;
mod selection;
mod stricter;
mod turns;
mod variants;

use anyhow::Result;

pub use recording::RecordRequest;
pub use variants::SideRequest;

use crate::measure::Scope;
use crate::project::Project;
use crate::settings::{CommandSettings, Settings};
use crate::variant::{Builder, Source, Variant};
use crate::workload::Workload;

#[derive(Clone)]
pub struct Flow<'a> {
    pub project: &'a Project,
    pub settings: Settings,
    pub scope: Scope,
}

impl Flow<'_> {
    fn is_whole_suite(&self) -> bool {
        self.scope.filter.is_none()
            && self.scope.only.is_none()
            && self.scope.shard.is_none_or(|shard| shard.count == 1)
            && self.settings.build.selects_everything()
    }

    fn working_tree(&self) -> Variant {
        Variant::new(Source::WorkingTree, &self.settings)
    }

    /// Those that are to be measured.
    fn commands(&self) -> Vec<&CommandSettings> {
        let commands = self.settings.commands.iter();
        commands.filter(|it| self.scope.includes(&Workload::command(&it.name), &it.name)).collect()
    }

    fn builder(&self) -> Result<Builder<'_>> {
        Builder::new(self.project, &self.settings, self.commands())
    }
}
