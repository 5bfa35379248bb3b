//! The scripts that `completions` prints.

use crate::support::{Folder, assert_mentions};

#[test]
fn each_shell_gets_the_commands_and_their_flags() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = Folder::new().paceline(&format!("completions {shell}")).stdout;
        assert_mentions(&script, &["cargo-paceline", "self-check", "threshold"]);
    }
}
