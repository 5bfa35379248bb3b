//! `init` on real workspaces.

use crate::support::{Folder, PROGRAM, command, finish, git, repository_root};

const URL: &str = "https://git.example/paceline";

fn package(folder: &Folder, place: &str, name: &str, dependencies: &str) -> String {
    let manifest = format!(
        "[package]\nname    = '{name}'  # spaced\nedition = '2021'\n\n[dev-dependencies]\n{dependencies}\n"
    );
    folder.write(&format!("{place}/src/lib.rs"), "");
    folder.write(&format!("{place}/Cargo.toml"), &manifest);
    manifest
}

#[test]
fn a_workspace_below_the_root_is_adopted_from_a_member_and_only_once() {
    let folder = Folder::new();
    git(folder.path(), &["init", "--initial-branch", "trunk"]);
    let root =
        "[workspace]\nmembers = ['a', 'b']\n\n[workspace.dependencies]\ncriterion = '0.5' # c\n";
    folder.write("rust/Cargo.toml", root);
    let inheriting = package(&folder, "rust/a", "a", "criterion.workspace = true");
    let own = package(&folder, "rust/b", "b", "criterion = { version = '0.8', features = ['x'] }");
    let member = folder.path().join("rust/a");
    let init = || finish(command(PROGRAM, &member).args(["init", "--git", URL])).exits(0).stdout;

    let said = init();
    let source = format!("package = \"paceline\", git = \"{URL}\"");
    assert_eq!(folder.read("rust/Cargo.toml"), root.replace("'0.5'", &format!("{{ {source} }}")));
    assert_eq!(folder.read("rust/a/Cargo.toml"), inheriting);
    assert_eq!(folder.read("rust/b/Cargo.toml"), own.replace("version = '0.8'", &source));
    assert_eq!((said.matches("Edited ").count(), said.matches("Wrote ").count()), (2, 4), "{said}");
    let workflow = folder.read(".github/workflows/paceline.yml");
    assert!(workflow.contains("branches: [\"trunk\"]"));
    assert_eq!(workflow.matches("working-directory: \"rust\"").count(), 2);

    folder.write(".github/workflows/paceline.yml", &workflow.replace("[1]", "[1, 2]"));
    git(folder.path(), &["add", "."]);
    let said = init();
    assert!(said.contains("Kept your .github") && said.contains("nothing was changed"), "{said}");
    assert_eq!(git(folder.path(), &["ls-files", "--modified", "--others"]), "");
}

#[test]
fn this_repository_uses_exactly_what_init_writes() {
    let folder = Folder::new();
    package(&folder, ".", "a", "criterion = '0.5'");
    folder.run(&["init"]).exits(0).says("outside this repository");
    assert!(folder.read("Cargo.toml").contains("package = \"paceline\", path = "));
    for name in [
        ".github/actions/paceline/action.yml",
        ".github/actions/paceline/steps.sh",
        ".github/workflows/paceline.yml",
        ".github/workflows/paceline-forks.yml",
    ] {
        let own = std::fs::read_to_string(repository_root().join(name)).unwrap();
        assert!(own.lines().eq(folder.read(name).lines()), "copy reporter/templates/* to .github/");
    }
}

#[test]
fn a_harness_in_the_workspace_keeps_the_real_criterion() {
    let folder = Folder::new();
    folder.write("Cargo.toml", "[workspace]\nmembers = ['a', 'harness']");
    package(&folder, "a", "a", "criterion = '0.5'");
    let harness = package(&folder, "harness", "paceline", "criterion = '0.8'");
    folder.run(&["init", "--path", "."]).exits(0);
    assert!(folder.read("a/Cargo.toml").contains("path = \"../harness\""));
    assert_eq!(folder.read("harness/Cargo.toml"), harness);
}

#[test]
fn what_cannot_be_adopted_is_left_as_it_was() {
    let folder = Folder::new();
    folder.run(&["init"]).exits(2).says("no Cargo.toml");
    package(&folder, ".", "a", "");
    folder.run(&["init"]).exits(2).says("cargo add --dev criterion");
    let manifest = package(&folder, ".", "a", "criterion = '0.5'");
    folder.run(&["init", "--path", "src"]).exits(2).says("not a checkout of Paceline");
    folder.run(&["init", "--git", "not an address"]).exits(2).says("was undone");
    assert_eq!(folder.read("Cargo.toml"), manifest);
    assert!(!folder.path().join(".github/workflows/paceline.yml").exists());
}
