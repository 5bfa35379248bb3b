//! The suite over Paceline.

include!("../suite.rs");
