//! What to build, and how.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

/// `[build]`: cargo's selection flags, and what a fresh copy of the repository needs.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct BuildSettings {
    /// The packages to measure. The default is the whole workspace.
    pub packages: Vec<String>,
    /// Packages to leave out.
    pub exclude: Vec<String>,
    /// The bench targets to measure. The default is all of them.
    pub benches: Vec<String>,
    pub features: Vec<String>,
    pub all_features: bool,
    pub no_default_features: bool,
    /// The cargo profile. The default is `bench`.
    pub profile: Option<String>,
    /// Untracked files and folders, from the workspace root, that the base needs too.
    pub shared: Vec<PathBuf>,
    /// A program and its arguments, run in each side's workspace root before it is built.
    pub setup: Vec<String>,
}

/// `[layout]`: the measures against changes that come only from where code lands in the binary.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct LayoutSettings {
    /// Start every function on a 64-byte boundary.
    pub align_functions: bool,
    /// Compile each crate as one codegen unit.
    pub one_codegen_unit: bool,
    /// Relink with the functions in many orders.
    pub shuffle: bool,
}

impl Default for LayoutSettings {
    fn default() -> Self {
        Self { align_functions: true, one_codegen_unit: true, shuffle: true }
    }
}
