//! Describes the machine that this process runs on.

use crate::model::Testbed;

/// What this machine says about itself. The caller adds the toolchain and the collection settings.
pub fn detect() -> Testbed {
    Testbed {
        os: Some(std::env::consts::OS.to_owned()),
        architecture: Some(std::env::consts::ARCH.to_owned()),
        ..Testbed::default()
    }
}
