//! The stages of each measuring command, in order: build, measure, explain, judge.

mod paired;
mod progress;
mod stored;

use crate::pair::Scope;
use crate::project::Project;
use crate::settings::Settings;

pub struct Pipeline<'a> {
    pub project: &'a Project,
    pub settings: Settings,
    pub scope: Scope,
}
