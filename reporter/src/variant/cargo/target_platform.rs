//! The target platform that a side is built for, with the flags and the runner that it is given.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use cargo_metadata::cargo_platform::Cfg;

use super::configuration::Configuration;
use crate::toolchain;

pub struct TargetPlatform {
    pub triple: String,
    /// The value for `--target`, where the configuration names several and one had to be chosen.
    pub chosen: Option<String>,
    pub flags: Vec<String>,
    pub runner: Vec<OsString>,
}

impl TargetPlatform {
    pub fn find(configuration: &Configuration, rustc: impl Fn() -> Command) -> Result<Self> {
        let version = toolchain::ask(rustc().arg("-vV"))?;
        let host = version.lines().find_map(|line| line.strip_prefix("host: "));
        let host = host.context("`rustc -vV` names no host")?;
        let targets = configuration.targets(host);
        let target = targets.iter().find(|it| *it == host).or(targets.first());
        let name = Path::new(target.map_or(host, String::as_str)).file_name().unwrap_or_default();
        let triple = name.to_string_lossy().trim_end_matches(".json").to_owned();

        let cfg_with = |flags: &[String]| -> Result<Vec<Cfg>> {
            if !configuration.has_cfg_tables() {
                return Ok(Vec::new());
            }
            let mut rustc = rustc();
            rustc.arg("--print=cfg").args(flags).args(target.map(|it| format!("--target={it}")));
            Ok(toolchain::ask(&mut rustc)?.lines().filter_map(|it| it.parse().ok()).collect())
        };
        // Flags decide which `cfg` tables apply, and those have flags. Cargo too goes round once.
        let cfg = cfg_with(&configuration.rustflags(&triple, &[]))?;
        let flags = configuration.rustflags(&triple, &cfg);
        let runner = configuration.runner(&triple, &cfg_with(&flags)?);
        Ok(Self { triple, chosen: target.filter(|_| targets.len() > 1).cloned(), flags, runner })
    }
}
