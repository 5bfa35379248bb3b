//! Chooses the cargo and the compiler that a side is built with.

use anyhow::{Result, bail};

use super::cargo::Tools;
use super::{Build, Builder, Role, differences};
use crate::dependencies::has_harness;
use crate::toolchain::{self, Toolchain};

impl Builder<'_> {
    /// Each side has its own toolchain, unless either is too old. Then both have the head's.
    pub(super) fn choose_tools(&self, build: &mut Build, role: Role) -> Result<()> {
        let (side, environment) = (role.side().name(), build.variant.environment.clone());
        let is_asked_for =
            ["RUSTUP_TOOLCHAIN", "RUSTC"].iter().any(|it| environment.contains_key(*it));
        let own_toolchain = environment.contains_key("RUSTUP_TOOLCHAIN")
            || differences::toolchains_differ(&build.root, &self.project.root);
        build.tools = Tools { own_toolchain, environment };
        let Some(workspace) = &self.project.workspace else { return Ok(()) };
        if !own_toolchain && let Some(name) = toolchain::active_in(&self.project.root) {
            build.tools.environment.insert("RUSTUP_TOOLCHAIN".to_owned(), name);
        }
        if !has_harness(workspace) {
            return Ok(());
        }
        let old = toolchain::too_old(&mut build.tools.command("rustc", &build.root));
        let toolchain = match (&old, role.head()) {
            (Some(old), _) if is_asked_for => bail!(
                "the {side} was given Rust {old}, which is too old for Paceline's harness; give it {} or later",
                env!("CARGO_PKG_RUST_VERSION")
            ),
            (Some(old), None) => Toolchain::in_place_of(old)?,
            (_, Some(head)) if !is_asked_for && (old.is_some() || head.is_toolchain_replaced) => {
                Toolchain::of(|| head.tools.command("rustc", &head.root))?
            }
            _ => return Ok(()),
        };
        build.tools.environment.extend(toolchain.environment());
        build.is_toolchain_replaced = true;
        if let Some(old) = old.filter(|_| !role.head().is_some_and(|it| it.is_toolchain_replaced)) {
            build.warnings.push(format!(
                "the {side}'s Rust, {old}, is too old for Paceline's harness, so both sides were built with {}",
                toolchain.version
            ));
        }
        Ok(())
    }
}
