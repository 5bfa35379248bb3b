//! `compare --continue`.

use crate::project::{Finished, Project};

#[test]
fn only_unsettled_rows_are_measured_again_and_only_for_the_same_sources() {
    // The variable shows which rows a run has measured.
    let project = Project::with_benches(
        r#"let factor: u64 = std::env::var("FACTOR").unwrap().parse().unwrap();
        cost!("settled", 1000 + demo::EXTRA * factor);
        cost!("small", 1000 + demo::EXTRA * (factor + 1));"#,
    );
    project.write("src/lib.rs", "pub const EXTRA: u64 = 0;").commit();
    project.write("src/lib.rs", "pub const EXTRA: u64 = 30;");
    let compare = |factor, flags: &[&str]| {
        let arguments = [&["compare", "--base=HEAD", "--format=json"], flags].concat();
        Finished::from(project.command(&arguments).env("FACTOR", factor).output().unwrap())
    };
    // Without relinking, 3% is within what layout can do.
    assert_eq!(compare("0", &[]).exits(0).verdicts(), ["settled unchanged", "small inconclusive"]);
    compare("0", &["--continue", "--threshold=7%"]).exits(2).says("without --continue");

    project.write("result.json", "{}");
    let expected = ["settled unchanged", "small slower"];
    assert_eq!(compare("20", &["--continue", "--budget=5m"]).exits(1).verdicts(), expected);
    assert_eq!(
        compare("0", &["--continue"]).exits(1).says("0 unsettled rows").verdicts(),
        expected
    );

    project.write("src/lib.rs", "pub const EXTRA: u64 = 31;");
    compare("0", &["--continue"]).exits(2).says("other sources");
}
