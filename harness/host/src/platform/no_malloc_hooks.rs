//! What stands in for the hooks on other systems.

pub enum Hooks {}

impl Hooks {
    pub fn install() -> Option<Self> {
        None
    }
}
