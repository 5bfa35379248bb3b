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
    assert_eq!((said.matches("Edited ").count(), said.matches("Wrote ").count()), (2, 7), "{said}");
    let workflow = folder.read(".github/workflows/paceline.yml");
    assert!(workflow.contains("branches: [\"trunk\"]"));
    assert_eq!(workflow.matches("working-directory: \"rust\"").count(), 3);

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
        ".github/actions/paceline/credentials.sh",
        ".github/actions/paceline/fetch-base.sh",
        ".github/actions/paceline/withdraw.sh",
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

/// Runs `init`, checks that it only wrote workflows that name the reporter, and returns its output.
#[track_caller]
fn only_workflows(folder: &Folder, flags: &[&str]) -> String {
    git(folder.path(), &["init"]);
    git(folder.path(), &["add", "."]);
    let said =
        folder.run(&[&["init", "--git", URL, "--rev", "ab12"], flags].concat()).exits(0).stdout;
    let changed = git(folder.path(), &["ls-files", "--modified", "--others", "--directory"]);
    assert_eq!(changed, ".github/", "{said}");
    for (name, jobs) in [("paceline", 3), ("paceline-forks", 1)] {
        let workflow = folder.read(&format!(".github/workflows/{name}.yml"));
        assert_eq!(workflow.matches(&format!("reporter: \"{URL}#ab12\"")).count(), jobs);
    }
    assert!(!said.contains("cargo update"), "{said}");
    said
}

/// A package with these dev-dependencies, and these files beside it.
fn project(dependencies: &str, files: &[(&str, &str)]) -> Folder {
    let folder = Folder::new();
    package(&folder, ".", "a", dependencies);
    for (name, text) in files {
        folder.write(name, text);
    }
    folder
}

#[track_caller]
fn assert_left_because(folder: &Folder, why: &str) {
    let said = only_workflows(folder, &[]);
    assert!(said.contains(why), "`{why}` is not in: {said}");
}

#[track_caller]
fn assert_edited(folder: &Folder) {
    let said = folder.run(&["init", "--git", URL]).exits(0).stdout;
    assert!(said.starts_with("Edited "), "{said}");
    assert!(!folder.read(".github/workflows/paceline.yml").contains("reporter:"));
}

#[test]
fn no_edit_writes_only_the_workflows() {
    let folder = project("criterion = '0.8'", &[]);
    folder.run(&["init", "--no-edit", "--git", URL]).exits(2).says("--rev");
    assert!(only_workflows(&folder, &["--no-edit"]).starts_with("Wrote "));
    project("", &[]).run(&["init", "--no-edit"]).exits(2).says("nothing to measure");
    project("criterion = '0.8'", &[]).run(&["init", "--no-edit"]).exits(0).says("set `reporter`");
}

#[test]
fn no_edit_leaves_a_dependency_on_paceline_to_name_the_reporter() {
    let folder = project("criterion = { package = 'paceline', version = '0.1' }", &[]);
    let manifest = folder.read("Cargo.toml");
    folder.run(&["init", "--no-edit", "--git", URL]).exits(0);
    assert_eq!(folder.read("Cargo.toml"), manifest);
    assert!(!folder.read(".github/workflows/paceline.yml").contains("reporter:"));
}

#[test]
fn another_harness_is_not_replaced() {
    const CODSPEED: &str = "codspeed-criterion-compat";
    for (dependencies, why) in [
        ("criterion = { package = 'codspeed-criterion-compat', version = '4' }", CODSPEED),
        ("criterion = '0.5'\ncodspeed-criterion-compat = '2'", CODSPEED),
        ("criterion2 = '3'", "criterion2"),
        ("criterion = '0.3'", "criterion 0.3"),
        ("criterion = '>=0.3.4, <0.4'", "criterion 0.3"),
    ] {
        let folder = project(dependencies, &[]);
        folder.run(&["init", "--git", URL]).exits(2).says(why).says("--rev");
        assert_left_because(&folder, why);
    }
    assert_edited(&project("criterion = '>=0.3'", &[]));
}

#[test]
fn a_minimum_rust_is_not_raised() {
    let workspace = |version: &str| {
        let folder = Folder::new();
        let root = format!("[workspace]\nmembers = ['a', 'b']\npackage.rust-version = '{version}'");
        folder.write("Cargo.toml", &root);
        package(&folder, "a", "a", "criterion = '0.5'");
        let library = package(&folder, "b", "b", "");
        folder.write(
            "b/Cargo.toml",
            &library.replace("edition", "rust-version.workspace = true\nedition"),
        );
        folder
    };
    assert_left_because(&workspace("1.70"), "b has the rust-version 1.70");
    assert_edited(&workspace(env!("CARGO_PKG_RUST_VERSION")));
}

#[test]
fn a_pinned_rust_is_not_outgrown() {
    let pinned = |file, text| project("criterion = '0.5'", &[(file, text)]);
    let toml = "rust-toolchain.toml";
    assert_left_because(&pinned(toml, "[toolchain]\nchannel = '1.75.0'"), "file pins 1.75.0");
    assert_left_because(&pinned("rust-toolchain", "nightly-2024-05-01\n"), "nightly-2024-05-01");
    assert_edited(&pinned(toml, "[toolchain]\nchannel = 'stable'"));
    assert_edited(&pinned("rust-toolchain", env!("CARGO_PKG_RUST_VERSION")));
}

#[test]
fn a_plug_in_keeps_the_criterion_that_it_is_built_on() {
    let locked = |version: &str| {
        let lock = format!(
            "[[package]]\nname = 'a'\nversion = '0.0.0'\ndependencies = ['criterion', 'pprof']\n\
             [[package]]\nname = 'criterion'\nversion = '{version}'\n\
             [[package]]\nname = 'pprof'\nversion = '0.15.0'\ndependencies = ['criterion']\n"
        );
        project("criterion = '*'\npprof = '0.15'", &[("Cargo.lock", &lock)])
    };
    assert_left_because(&locked("0.5.1"), "pprof is built on criterion 0.5.1");
    assert_left_because(&locked("0.3.6"), "a uses criterion 0.3");
    assert_edited(&locked("0.8.1"));
}

#[test]
fn paceline_moves_to_another_source_beside_a_harness_that_stays() {
    let folder = project("paceline = '0.1'\ncriterion = '0.3'", &[]);
    folder.run(&["init", "--git", URL]).exits(0);
    let manifest = folder.read("Cargo.toml");
    assert!(manifest.contains(URL) && manifest.contains("criterion = '0.3'"), "{manifest}");
}

#[test]
fn a_repository_with_lfs_files_checks_them_out() {
    let folder = Folder::new();
    folder.write("paceline.toml", "[[command]]\nname = 'a'\nrun = ['true']");
    folder.write("corpus.bin", "");
    git(folder.path(), &["init"]);
    git(folder.path(), &["add", "."]);
    folder.write(".gitattributes", "*.bin filter=lfs");
    folder.run(&["init", "--git", "https://git.example/paceline", "--rev", "ab12"]).exits(0);
    assert!(folder.read(".github/workflows/paceline.yml").contains("lfs: true"));
}
