//! The steps from a variant to its build.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use paceline_host::testbed;

use super::cache::{Cache, Contents};
use super::cargo::failure;
use super::compile::Meanwhile;
use super::ignored::IgnoredFiles;
use super::scratch::Scratch;
use super::setup::{self, Outcome};
use super::stand_ins::StandIns;
use super::{Build, Source, Variant, commands, differences};
use crate::git::Repository;
use crate::project::Project;
use crate::settings::{CommandSettings, Settings};
use crate::sides::{Sides, Which};
use crate::workload::Workload;
use crate::{console, process};

/// The side of a comparison that a variant is built for.
#[derive(Clone, Copy)]
pub enum Role<'a> {
    /// It must have all that was selected, and all of that must compile.
    Head,
    /// It may lack targets and features that the head has.
    Base { head: &'a Build },
}

impl<'a> Role<'a> {
    pub(super) fn side(self) -> Which {
        if self.head().is_some() { Which::Base } else { Which::Head }
    }

    pub(super) fn head(self) -> Option<&'a Build> {
        match self {
            Self::Head => None,
            Self::Base { head } => Some(head),
        }
    }
}

/// Builds for one project. While it lives, other runs in that project wait.
pub struct Builder<'a> {
    pub(super) project: &'a Project,
    pub(super) settings: &'a Settings,
    /// Those that are to be measured.
    pub(super) commands: Vec<&'a CommandSettings>,
    /// The root of the repository, or of the project if it is not in one.
    pub(super) checkout: PathBuf,
    /// The variables that `setup` last ran with in the working tree.
    set_up_with: Option<BTreeMap<String, String>>,
    /// The bench targets to build, if not all that are selected.
    pub(super) only: Option<BTreeSet<Workload>>,
    pub(super) cache: Cache,
    pub(super) stand_ins: StandIns,
    /// The working tree's commit, if it has no edits.
    clean_commit: OnceCell<Option<String>>,
    _turn: File,
}

impl<'a> Builder<'a> {
    pub fn new(
        project: &'a Project,
        settings: &'a Settings,
        commands: Vec<&'a CommandSettings>,
    ) -> Result<Self> {
        let checkout = Repository::around(&project.root).map_or(project.root.clone(), |it| it.root);
        commands.iter().try_for_each(|command| commands::check_is_relative(command, &checkout))?;
        let open = || {
            fs::create_dir_all(&project.output)?;
            // Cargo does not ignore its target folder for git, and not every project does.
            fs::write(project.output.join(".gitignore"), "*\n")?;
            File::create(project.output.join("run.lock"))
        };
        let turn =
            open().with_context(|| format!("cannot write to {}", project.output.display()))?;
        if let Err(fs::TryLockError::WouldBlock) = turn.try_lock() {
            console::status("Waiting", "for another `cargo paceline` in this project");
            while let Err(fs::TryLockError::WouldBlock) = turn.try_lock() {
                process::check_interrupt()?;
                std::thread::sleep(std::time::Duration::from_millis(100));
            }
        }
        Ok(Self {
            project,
            settings,
            commands,
            checkout,
            set_up_with: None,
            only: None,
            cache: Cache::open(&project.output)?,
            stand_ins: StandIns::write(&project.output)?,
            clean_commit: OnceCell::new(),
            _turn: turn,
        })
    }

    /// From now on, builds only what cargo compiles, and of that little more than `targets`.
    pub fn narrow_to(&mut self, targets: &BTreeSet<Workload>) {
        self.commands.retain(|command| command.bin.is_some());
        self.only = Some(targets.clone());
    }

    /// A side holds one variant at a time: this one may replace the last that was built in `role`.
    pub fn build(&mut self, variant: &Variant, role: Role) -> Result<Build> {
        match role {
            Role::Head => self.attempt_head(variant, None)?.checked(),
            Role::Base { head } if self.has_nothing_to_compare(head) => Ok(Build::default()),
            Role::Base { head } => Ok(self.attempt(variant, role, None)?.with_obstacle_for(head)),
        }
    }

    /// The same for both sides, at once where that is quicker.
    pub fn build_both(&mut self, variants: Sides<&Variant>) -> Result<Sides<Build>> {
        let Sides { base, head } = self.attempt_both(variants)?;
        Ok(Sides { base, head: head.checked()? })
    }

    /// The same, but a head that does not build is no error. Its base is then empty.
    pub fn attempt_both(&mut self, variants: Sides<&Variant>) -> Result<Sides<Build>> {
        if variants.base == variants.head {
            let head = self.attempt_head(variants.head, None)?;
            return Ok(Sides { base: head.clone(), head });
        }
        self.cache.reserve(Which::Base, &self.contents_of(variants.base));
        let mut base = None;
        let mut build_base = |builder: &mut Self, head: &Build| {
            base = Some(builder.attempt(variants.base, Role::Base { head }, None));
        };
        let mut head = self.attempt_head(variants.head, Some(&mut build_base));
        process::check_interrupt()?;
        if base.is_some() && may_be_due_to_the_other(&head) {
            head = self.attempt_head(variants.head, None);
        }
        let mut head = head?;
        let mut base = match base.filter(|it| !may_be_due_to_the_other(it)) {
            _ if head.errors().next().is_some() || self.has_nothing_to_compare(&head) => {
                Build::default()
            }
            Some(base) => base?.with_obstacle_for(&head),
            None => self.build(variants.base, Role::Base { head: &head })?,
        };
        head.fail_newly_broken_libtest(&mut base);
        Ok(Sides { base, head })
    }

    fn has_nothing_to_compare(&self, head: &Build) -> bool {
        head.executables.is_empty() && self.commands.is_empty()
    }

    fn attempt_head(&mut self, variant: &Variant, meanwhile: Meanwhile<'_, 'a>) -> Result<Build> {
        let mut head = self.attempt(variant, Role::Head, meanwhile)?;
        // A generator that was compiled in the working tree writes there, even for the copy's build.
        let is_behind = || {
            let ignored = Repository { root: head.checkout.clone() }.ignored().unwrap_or_default();
            ignored.iter().any(|path| !head.tree.join(path).exists())
        };
        if variant.source == Source::WorkingTree && !head.broken.is_empty() && is_behind() {
            head = self.attempt(variant, Role::Head, None)?;
        }
        head.skip_stale_libtest();
        Ok(head)
    }

    fn attempt(
        &mut self,
        variant: &Variant,
        role: Role,
        meanwhile: Meanwhile<'_, 'a>,
    ) -> Result<Build> {
        self.check_has_workloads()?;
        let mut build = Build { variant: variant.clone(), ..Build::default() };
        let checkout = self.folder_to_copy(&variant.source);
        build.checkout.clone_from(&checkout);
        let scratch = match &variant.source {
            Source::WorkingTree => self.copy_working_tree(&mut build, role, &checkout)?,
            Source::Commit(commit) => Some(self.copy_commit(commit, &mut build, role, &checkout)?),
        };
        if let Some(head) = role.head() {
            let has_own_toolchains = !(build.is_toolchain_replaced || head.is_toolchain_replaced);
            build.warnings.extend(differences::in_variants(variant, &head.variant));
            build.warnings.extend(differences::in_build(
                &build.root,
                &head.root,
                has_own_toolchains,
            ));
        }
        build.testbed = testbed::detect();
        if build.obstacle.is_some() {
            return Ok(build);
        }
        build.copy_state = scratch.as_ref().map(|it| it.state.clone()).unwrap_or_default();
        // The head's bench sources may include a file that the base's own only read.
        if variant.bench_sources.is_some() {
            build.link_ignored(variant.ignored.linked.clone())?;
        }
        match &scratch {
            // The warnings may be why it does not build.
            Some(scratch) if self.project.workspace.is_some() => self
                .compile(&mut build, role, scratch, meanwhile)
                .inspect_err(|_| build.warnings.iter().for_each(|it| console::warning(it)))?,
            Some(scratch) => scratch.mark_set_up()?,
            None => {}
        }
        build.link_ignored(variant.ignored.linked.clone())?;
        self.add_commands(&mut build)?;
        Ok(build)
    }

    fn contents_of(&self, variant: &Variant) -> Contents {
        let clean_commit = || {
            let head = Repository { root: self.checkout.clone() }.head().ok()?;
            (!head.dirty).then_some(head.commit)
        };
        let commit = match variant.source {
            Source::WorkingTree => self.clean_commit.get_or_init(clean_commit).as_deref(),
            Source::Commit(_) => None,
        };
        Contents::of(variant, &self.project.root, commit)
    }

    fn check_has_workloads(&self) -> Result<()> {
        if self.project.workspace.is_some() {
            return Ok(());
        }
        ensure!(
            !self.settings.commands.is_empty(),
            "there is no Cargo.toml in {} or above it; run this in a cargo project, or add a [[command]] to paceline.toml",
            self.project.root.display()
        );
        match self.commands.iter().find(|it| it.bin.is_some()) {
            Some(command) => bail!(
                "the command `{}` has a `bin`, and there is no Cargo.toml; give it a `run` instead",
                command.name
            ),
            None => Ok(()),
        }
    }

    /// A project that merely lies inside some repository, as in a home folder, is copied alone.
    fn folder_to_copy(&self, source: &Source) -> PathBuf {
        let root = &self.project.root;
        let is_apart = *source == Source::WorkingTree && !Repository::tracks_anything_in(root);
        if is_apart { root } else { &self.checkout }.clone()
    }

    /// There is no copy where cargo has nothing to build.
    fn copy_working_tree<'b>(
        &mut self,
        build: &mut Build,
        role: Role,
        checkout: &'b Path,
    ) -> Result<Option<Scratch<'b>>>
    where
        'a: 'b,
    {
        console::status("Building", &format!("the {}", role.side().name()));
        (build.tree, build.root) = (checkout.to_owned(), self.project.root.clone());
        self.choose_tools(build, role)?;
        // Before `setup`, whose files could make the working tree look edited.
        let contents = self.contents_of(&build.variant);
        if self.set_up_with.as_ref() != Some(&build.tools.environment) {
            setup::in_working_tree(&self.project.root, self.settings, &build.tools)?;
            self.set_up_with = Some(build.tools.environment.clone());
        }
        if self.project.workspace.is_none() {
            return Ok(None);
        }
        let slot = self.cache.take(role.side(), contents)?;
        let mut scratch = Scratch::new(checkout, self.project, role.side(), slot)?;
        scratch.mirror(&self.stand_ins, &self.settings.build.shared)?;
        build.tree = scratch.root.clone();
        if let Some(sources) = &build.variant.bench_sources {
            scratch.forget_listing()?;
            scratch.manifests.extend(sources.new_manifests(&scratch.root));
            let workspace = self.project.root.strip_prefix(checkout)?;
            sources.copy_to(&scratch.root, workspace, &scratch.manifests)?;
        }
        Ok(Some(scratch))
    }

    fn copy_commit<'b>(
        &mut self,
        commit: &str,
        build: &mut Build,
        role: Role,
        checkout: &'b Path,
    ) -> Result<Scratch<'b>>
    where
        'a: 'b,
    {
        let (side, settings) = (role.side().name(), &self.settings.build);
        console::status("Building", &format!("the {side}, {}", &commit[..7]));
        let slot = self.cache.take(role.side(), self.contents_of(&build.variant))?;
        let mut scratch = Scratch::new(checkout, self.project, role.side(), slot)?;
        (build.tree, build.root) = (scratch.root.clone(), scratch.workspace.clone());
        let repository = Repository { root: checkout.to_owned() };
        let workspace = self.project.root.strip_prefix(checkout)?;
        // Only `setup` needs it this early. Without it, the copy is the same on either side.
        let needs_lock = !settings.setup.is_empty()
            && repository.file_at(commit, &workspace.join("Cargo.lock"))?.is_none();
        let head_lock = role.head().filter(|_| needs_lock).and_then(|it| it.resolution.as_ref());
        let head_lock = head_lock.map(|it| &*it.with_real_harnesses);
        let configuration = IgnoredFiles::configuration(&repository, &self.project.root);
        let Variant { environment, bench_sources, ignored, .. } = build.variant.clone();
        let added = (ignored.digest(checkout), bench_sources.as_ref().map(|it| it.digest()));
        let inputs = (&settings.setup, environment, head_lock, &configuration, added);
        scratch.check_out(
            commit,
            &self.stand_ins,
            &settings.shared,
            inputs,
            &mut build.warnings,
        )?;
        configuration.give(checkout, &scratch.root)?;
        self.choose_tools(build, role)?;
        scratch.manifests.extend(bench_sources.iter().flat_map(|it| it.new_manifests(&build.tree)));
        if !scratch.is_newly_exported() {
            return Ok(scratch);
        }

        let set_up = || setup::in_copy(&build.root, self.settings, &build.tools);
        let mut outcome = scratch.with_lock_file(head_lock, set_up)?;
        // Only now, so that the commit has had its chance to make them itself.
        let copied = IgnoredFiles { copied: ignored.copied, ..IgnoredFiles::default() };
        copied.give(checkout, &scratch.root)?;
        if matches!(outcome, Outcome::Failed(_)) && !copied.copied.is_empty() {
            outcome = scratch.with_lock_file(head_lock, set_up)?;
        }
        match outcome {
            Outcome::Done => {}
            Outcome::DoneWithOwn => {
                scratch.forget();
                build.warnings.push(format!(
                    "the working tree's `setup` fails on the {side}, so each side ran its own"
                ));
            }
            Outcome::Failed(why) => build.obstacle = Some(why),
        }
        if let Some(sources) = bench_sources {
            sources.copy_to(&scratch.root, workspace, &scratch.manifests)?;
        }
        Ok(scratch)
    }
}

/// Two builds at once need twice the memory, and their build scripts may write to one place.
fn may_be_due_to_the_other(outcome: &Result<Build>) -> bool {
    match outcome {
        Ok(build) => build.errors().any(failure::is_of_build_script),
        Err(error) => failure::is_for_want_of_room(&format!("{error:#}")),
    }
}

impl Build {
    /// Why it, or each of its targets, does not build.
    pub fn errors(&self) -> impl Iterator<Item = &str> {
        self.obstacle.iter().chain(self.broken.iter().map(|(_, error)| error)).map(String::as_str)
    }

    /// The head must build whole.
    pub fn checked(self) -> Result<Self> {
        match (&self.obstacle, self.broken.first()) {
            (Some(why), _) => bail!("the head does not build: {why}"),
            (_, Some((key, error))) if key.is_command() => {
                bail!("on the head, {key} does not build: {error}")
            }
            (_, Some((key, error))) => {
                bail!("the head's bench target {key} does not build: {error}")
            }
            _ => Ok(self),
        }
    }

    /// What stopped the base as a whole has stopped each of the head's targets that it lacks.
    fn with_obstacle_for(mut self, head: &Self) -> Self {
        let Some(why) = self.obstacle.take() else { return self };
        for key in head.executables.iter().map(|it| &it.key) {
            if self.executable(key).is_none() && self.broken.iter().all(|(it, _)| it != key) {
                self.broken.push((key.clone(), why.clone()));
            }
        }
        self
    }
}
