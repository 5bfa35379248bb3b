//! `profile`.

use std::fs;

use crate::project::{Project, SETTINGS, target_folder, value};

#[test]
fn it_reuses_the_build_of_a_comparison_and_leaves_the_repository_alone() {
    let project = Project::with_benches(r#"cost!("parse", 100_000); cost!("sort", 200_000);"#);
    let command = "[[command]]\nname = 'parse-all'\nrun = ['true']\nkeep_profiles = 'profiles'\n";
    project.write("note", "").commit();
    project.compare(&["sort"]).exits(0);
    project.write("paceline.toml", &format!("{SETTINGS}{command}")).commit();
    let page = target_folder().join("paceline/profile.html");
    _ = fs::remove_file(&page);
    let files = || project.git(&["status", "--porcelain", "--ignored"]);
    let before = files();

    let finished =
        project.run(&["profile", "parse", "--format=json"]).exits(0).says("profile.html");
    assert!(!finished.stderr.contains("Compiling"), "{}", finished.stderr);
    let run = finished.json();
    let named =
        |name: &str| run["benchmarks"].as_array().unwrap().iter().find(|it| it["name"] == name);
    assert!((value(named("parse").unwrap(), "time") - 100e-6).abs() < 1e-6);
    assert!(named("parse-all").is_some() && named("sort").is_none());
    assert!(fs::read_to_string(page).unwrap().contains("parse-all"));
    assert_eq!(files(), before);

    project.run(&["profile", "no-such-name"]).exits(2).says("check the filter");
    assert!(target_folder().join("paceline/comparison.json").exists());
}
