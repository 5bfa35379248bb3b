//! Charts, as SVG.

use crate::comparison::Comparison;

/// One picture.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Chart {
    /// Unique among a comparison's charts, and safe in a path or a URL.
    pub file_name: String,
    pub title: String,
    pub svg: String,
}

/// The charts that a pull request comment shows. There are none yet.
pub fn for_comment(_: &Comparison) -> anyhow::Result<Vec<Chart>> {
    Ok(Vec::new())
}
