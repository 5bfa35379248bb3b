//! Has cargo build a side's copy, beside the other side where that is quicker.

use std::thread;

use anyhow::{Context, Result};
use cargo_metadata::Metadata;

use super::cargo::Cargo;
use super::resolution::Resolution;
use super::scratch::Scratch;
use super::seed::{self, Needs};
use super::targets::Selection;
use super::timestamps::Timestamps;
use super::{Build, Builder, Role, Source, cache, packages};
use crate::sides::Which;
use crate::workload::{CargoTarget, Workload};

/// Work to do while the head compiles. It is given the head without its executables.
pub(super) type Meanwhile<'m, 'a> = Option<&'m mut dyn FnMut(&mut Builder<'a>, &Build)>;

impl<'a> Builder<'a> {
    /// `meanwhile` is left out unless the dependencies are compiled already. Otherwise the base
    /// would compile them too, and is better off waiting for a copy.
    pub(super) fn compile(
        &mut self,
        build: &mut Build,
        role: Role,
        scratch: &Scratch,
        meanwhile: Meanwhile<'_, 'a>,
    ) -> Result<()> {
        let (side, variant, tools) =
            (role.side().name(), build.variant.clone(), build.tools.clone());
        let (folder, settings) = (scratch.folder.clone(), self.settings);
        build.target_folder.clone_from(&folder);
        let mut cargo = Cargo::new(
            &scratch.workspace,
            folder.clone(),
            settings,
            &variant,
            &tools,
            role.head(),
        )?;
        let unread = || match variant.source {
            Source::WorkingTree => "cargo cannot resolve this workspace".to_owned(),
            Source::Commit(_) => {
                format!("cargo cannot read the {side}; name another with --{side}")
            }
        };
        let of_head = role.head().and_then(|head| head.resolution.as_ref());
        let read = cargo.workspace().and_then(|workspace| {
            Ok((workspace, Resolution::find(scratch, &cargo, &self.stand_ins, of_head)?))
        });
        let (workspace, mut resolution) = match read {
            Err(error) if role.side() == Which::Base && is_in_a_manifest(&format!("{error:#}")) => {
                build.obstacle = Some(format!("{error:#}"));
                return Ok(());
            }
            read => read.with_context(unread)?,
        };
        cargo.patches =
            self.stand_ins.patches(&resolution.lock_file()?.real_harnesses(&workspace))?;
        build.testbed = cargo.testbed()?;
        (build.workspace, build.resolution) = (Some(workspace.clone()), Some(resolution.clone()));
        let renamed = role.head().map(|head| packages::renamed(build, head)).unwrap_or_default();
        let mut selection = self.select(build, role, &workspace, &resolution)?;
        if let Some(only) = &self.only {
            let is_wanted = |it: &CargoTarget| only.contains(&Workload::Bench(renamed.on_head(it)));
            selection.targets.retain(is_wanted);
        }

        let binaries = Vec::from_iter(self.commands.iter().map(|it| &it.bin));
        let chosen = (settings.build.as_flags(), selection.is_unified, binaries);
        let needs = Needs::of(build, &workspace, (chosen, &self.stand_ins.folder));
        let mut timestamps = Timestamps::load(&scratch.root, &folder);
        if !timestamps.is_of_this_copy() {
            seed::keep_only_dependencies(&folder)?;
        }
        let is_warm = seed::copy_dependencies(&needs, &self.cache.others_like(&folder), &folder)?;
        let changes = timestamps.restore()?;
        // A script need not tell cargo that it reads a commit's other files, or asks git.
        if changes.lost_generated || changes.any {
            scratch.touch_build_scripts();
        }
        timestamps.note_build_starts()?;
        scratch.mark_set_up()?;

        let has_work = !selection.targets.is_empty() || !selection.binaries.is_empty();
        let meanwhile = meanwhile.filter(|_| is_warm && has_work && has_cores_for_both());
        let outcome = match meanwhile.map(|work| (work, build.clone())) {
            None => cargo.build(&workspace, selection, build),
            Some((work, outline)) => thread::scope(|scope| {
                let head = scope.spawn(|| cargo.build(&workspace, selection, build));
                work(self, &outline);
                head.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            }),
        };
        timestamps.note_build_is_over()?;
        outcome?;
        renamed.apply_to(build);
        seed::offer_dependencies(build, needs)?;
        if build.artifacts.compiled.iter().any(|artifact| !artifact.fresh) {
            cache::note_size(&folder)?;
        }
        build.warnings.extend(resolution.keep(scratch, side)?);
        build.resolution = Some(resolution);
        Ok(())
    }

    fn select(
        &self,
        build: &mut Build,
        role: Role,
        workspace: &Metadata,
        resolution: &Resolution,
    ) -> Result<Selection> {
        let (settings, locked) = (&self.settings.build, resolution.lock_file()?);
        let mut selection = match role.head().and_then(|head| head.workspace.as_ref()) {
            Some(of_head) => {
                Selection::of_base(workspace, &locked, of_head, settings, &mut build.warnings)
            }
            None => Selection::of_head(workspace, &locked, settings),
        }?;
        selection.features.extend(build.variant.features.iter().cloned());
        let has_binaries = selection.add_binaries(workspace, &self.commands);
        // A binary that only the head has makes its command an added one.
        if role.side() == Which::Head {
            has_binaries?;
        }
        Ok(selection)
    }
}

/// Whoever allows cargo one job at a time has no room for two cargos.
fn has_cores_for_both() -> bool {
    thread::available_parallelism().is_ok_and(|cores| cores.get() > 1)
        && std::env::var_os("CARGO_BUILD_JOBS").is_none_or(|jobs| jobs != "1")
}

/// Whether cargo's complaint is about what the side's manifests say, and not about this machine.
fn is_in_a_manifest(complaint: &str) -> bool {
    let has = |signs: &[&str]| signs.iter().any(|sign| complaint.contains(sign));
    has(&["Cargo.toml", "failed to select a version", "no matching package"])
        && !has(&["offline", "failed to download", "failed to fetch", "failed to query"])
}
