//! What was built before is not built again, and what has changed is.

use std::fs;

use crate::project::{Finished, Project};

/// How many times cargo compiled anything of the project's.
fn compilations(finished: &Finished) -> usize {
    finished.stderr.matches("Compiling demo").count()
}

#[test]
fn a_build_is_reused_on_either_side_and_in_a_new_copy() {
    let project = Project::with_benches(r#"cost!("a", demo::COST);"#);
    // Cargo runs such a script again when any file of its package has a new time.
    project.write("build.rs", "fn main() {}");
    let commit = |cost: u32| {
        let library = format!("pub const COST: u64 = {cost};");
        format!("--base={}", project.write("src/lib.rs", &library).commit())
    };
    let compare = |base: &str, verdict: &str, expected| {
        let finished = project.compare(&[base]);
        assert_eq!(compilations(&finished), expected, "{}", finished.stderr);
        assert_eq!(finished.verdicts(), [format!("a {verdict}")]);
    };
    let (first, second) = (commit(100), commit(300));
    compare(&first, "slower", 2);
    commit(200);
    compare(&second, "faster", 1);
    // As on another runner, which has restored only the target folder.
    fs::remove_dir_all(project.cache()).unwrap();
    compare(&first, "slower", 0);

    project.benches(r#"cost!("a", 1 * demo::COST);"#);
    compare(&second, "faster", 2);
    compare(&second, "faster", 0);

    let mut too_few = project.command(&["compare", &first]);
    too_few.env("PACELINE_CACHE_BUILDS", "1");
    Finished::from(too_few.output().unwrap()).exits(2).says("from 2 to 100");
}

#[test]
#[cfg(unix)]
fn a_build_script_sees_an_edit_that_it_did_not_declare_even_in_a_linked_cache() {
    let project = Project::with_benches(r#"cost!("a", env!("COST").parse::<u64>().unwrap());"#);
    let elsewhere = project.outside.path().join("elsewhere");
    fs::create_dir(&elsewhere).unwrap();
    std::os::unix::fs::symlink(elsewhere, project.cache()).unwrap();
    let script = r#"fn main() {
        println!("cargo::rerun-if-changed=build.rs");
        println!("cargo::rustc-env=COST={}", std::fs::read_to_string("cost").unwrap());
    }"#;
    project.write("build.rs", script).write("cost", "200").commit();
    for (cost, verdict) in [("300", "a slower"), ("100", "a faster")] {
        project.write("cost", cost);
        assert_eq!(project.compare(&["--base=HEAD"]).verdicts(), [verdict]);
    }
}
