//! What `comment` makes of each event, and what it tells the runner.

use cargo_paceline::comparison::{Cause, Outcome, Presence, Row, Verdict};
use paceline_model::Location;
use serde_json::json;

use crate::fake::{BOT, Pull};
use crate::support::{
    FORK, Step, commit, comparison, finish, pull, row, slower, unchanged, workflow_run_event,
};

#[test]
fn the_runner_gets_outputs_and_an_annotation_at_the_cause() {
    let mut guilty = row("a\n::error::100% ##[b]", Verdict::Slower);
    guilty.causes.push(Cause {
        function: "parser::validate".to_owned(),
        location: Some(Location { file: "src/a,b.rs".into(), line: Some(88), in_repository: true }),
        module: None,
        presence: Presence::New,
        share: 0.9,
        metric: "instructions".to_owned(),
        unit: "count".to_owned(),
        difference: 100.0,
        ..Cause::default()
    });
    let step = Step::on(pull());
    assert_eq!(
        step.post(&comparison([guilty])).exits(1).stdout,
        "::error file=src/a%2Cb.rs,line=88,title=Paceline::\
         a\\n::error::100%25 ## [b] is slower: +10.0%25; look at parser::validate\n"
    );
    assert_eq!(
        step.folder.read("outputs"),
        "verdict=fail\nslower=1\nfaster=0\ncomment-url=https://git.example/pull/7#issuecomment-1\n"
    );
    let source = format!("https://git.example/acme/parser/blob/{}/src/a", commit('c'));
    assert!(step.github.only_comment().contains(&source));
}

#[test]
fn a_dry_run_sends_and_writes_nothing() {
    let step = Step::on(pull());
    let run = finish(step.command(&slower()).arg("--dry-run").env_remove("GITHUB_TOKEN")).exits(1);
    assert!(run.stdout.contains("parse"));
    assert_eq!(step.github.count(""), 0);
    assert_eq!(step.folder.read("summary.md") + &step.folder.read("outputs"), "");
}

#[test]
fn a_relayed_files_text_is_never_a_command_to_the_runner() {
    let text = "::error::a\n::error::b ##[error]c";
    let mut file = comparison([row(text, Verdict::Slower)]);
    (file.verdict, file.base.label) = (Outcome::Error, text.to_owned());
    for list in [&mut file.errors, &mut file.warnings, &mut file.notes] {
        list.push(text.to_owned());
    }
    let step = relaying_a_fork();
    for run in [step.post(&file), finish(step.command(&file).arg("--dry-run"))] {
        let log = run.stdout + &run.stderr;
        let obeyed = |line: &str| line.trim_start().starts_with("::") || line.contains("##[");
        assert!(log.contains("::error::b") && !log.lines().any(obeyed), "{log}");
    }
}

#[test]
fn a_label_accepts_a_slowdown_visibly_and_only_while_it_is_there() {
    let step = Step::on(pull());
    step.github.world().state.pulls[0].labels = vec!["Slowdown-Accepted"];
    let run = step.post(&slower()).exits(0);
    assert!(run.stdout.starts_with("::warning title=Paceline::parse is slower"));
    assert!(step.github.only_comment().contains("Slowdown-Accepted"));
    step.post(&comparison([row("a", Verdict::Slower), row("b", Verdict::Failed)])).exits(1);

    // A re-run is given the old event, with the label still in it.
    let step = Step::on(Pull { labels: vec!["slowdown-accepted"], ..pull() });
    step.github.world().state.pulls[0].labels.clear();
    step.post(&slower()).exits(1);
}

#[test]
fn a_pull_request_cannot_pick_its_own_label() {
    let mut file = slower();
    file.accept_label = Some("of-the-base".to_owned());
    for (label, own_run, relayed) in [("of-the-base", 0, 1), ("in-the-checkout", 1, 0)] {
        // A relaying job's checkout is the default branch, and its file is a stranger's.
        for (step, code) in [(Step::on(pull()), own_run), (relaying_a_fork(), relayed)] {
            step.folder.write("paceline.toml", "[comment]\naccept_label = 'in-the-checkout'");
            step.github.world().state.pulls[0].labels = vec![label];
            step.post(&file).exits(code);
        }
    }
}

#[test]
fn a_label_accepts_whatever_only_the_bases_settings_fail() {
    for (verdict, unchecked, code) in
        [(Verdict::Failed, false, 1), (Verdict::Inconclusive, true, 2)]
    {
        let loosened = Row { fails_by_base_settings: true, unchecked, ..row("a", verdict) };
        let mut file = comparison([loosened, row("b", Verdict::Unchanged)]);
        let step = Step::on(pull());
        step.post(&file).exits(code);
        step.github.world().state.pulls[0].labels = vec!["slowdown-accepted"];
        step.post(&file).exits(0);

        (file.verdict, file.errors) = (Outcome::Error, vec!["the disk is full".to_owned()]);
        step.post(&file).exits(2).says("the disk is full");
    }
}

#[test]
fn without_a_comparison_the_jobs_earlier_comments_are_withdrawn() {
    let step = Step::on(pull());
    let post_nothing = |flags: &[&str]| {
        let mut command = step.command(&unchanged());
        step.folder.write("comparison.json", "");
        finish(command.args(flags)).exits(2)
    };
    post_nothing(&[]);
    assert!(step.github.comments().is_empty());

    let here = format!("CI/bench/{}/{}", std::env::consts::OS, std::env::consts::ARCH);
    let earlier = [
        (&*here, '1', true),
        ("CI/bench/plan9/mips", '0', true),
        ("CI/bench/plan9/sparc", '1', false),
        ("CI/bench2", '0', false),
    ];
    for (id, digit, _) in earlier {
        let body =
            format!("<!-- paceline:{id} -->\n✅\n\n<sub>For commit {}.</sub>", commit(digit));
        step.github.world().state.add_comment(7, Some(BOT), &body);
    }
    post_nothing(&["--dry-run"]);
    step.github.world().state.pulls[0].commits.push(commit('2'));
    post_nothing(&[]);
    assert_eq!(step.github.count("issues/update"), 0);

    step.github.world().state.pulls[0].commits.pop();
    post_nothing(&[]).says("Withdrew");
    for (comment, (id, _, is_withdrawn)) in step.github.comments().iter().zip(earlier) {
        assert!(comment.body.starts_with(&format!("<!-- paceline:{id} -->\n")));
        assert_eq!(comment.body.contains("No result"), is_withdrawn, "{id}");
    }
}

#[test]
fn the_label_holds_in_the_merge_queue_which_gets_no_comment() {
    let mut step = Step::on(Pull { labels: vec!["slow"], ..pull() });
    let head_ref = format!("refs/heads/gh-readonly-queue/release/1/pr-7-{}", commit('b'));
    step.event = json!({ "merge_group": { "head_ref": head_ref } });
    step.post(&slower()).exits(1);
    step.folder.write("paceline.toml", "[comment]\naccept_label = \"slow\"");
    step.post(&slower()).exits(0);
    assert!(step.folder.read("summary.md").contains("ccepted"));
    assert_eq!(step.github.count(""), step.github.count("pulls/get"));
}

#[test]
fn a_push_gets_a_summary_and_a_terminal_gets_told_what_is_missing() {
    let mut step = Step::on(pull());
    step.event = json!({ "ref": "refs/heads/main" });
    step.post(&slower()).exits(1).says("not for a pull request");
    assert!(step.folder.read("summary.md").contains("parse"));
    finish(step.command(&unchanged()).env_remove("GITHUB_ACTIONS")).exits(2).says("--pr N");
    finish(step.command(&unchanged()).args(["--pr", "7"]).env_remove("GITHUB_REPOSITORY"))
        .exits(2)
        .says("GITHUB_REPOSITORY");
    step.folder.run(&["comment", "--dry-run"]).exits(2).says("cargo paceline compare");
    assert_eq!(step.github.count(""), 0);
}

fn relaying_a_fork() -> Step {
    let fork = Pull { from: FORK, ..pull() };
    let mut step = Step::on(fork.clone());
    step.event = workflow_run_event(&fork);
    step
}

#[test]
fn a_forks_own_run_gates_without_a_warning() {
    let step = Step::on(Pull { from: FORK, ..pull() });
    step.github.world().state.denied = vec!["git/create", "issues/create"];
    let run = step.post(&slower()).exits(1).says("paceline-forks.yml");
    assert!(!run.stdout.contains("::warning") && !run.stderr.contains("warning"));
}

#[test]
fn a_forks_file_chooses_neither_the_pull_request_nor_the_verdict_nor_the_links() {
    let step = relaying_a_fork();
    // The same owner, branch and commit, from another repository.
    let lookalike = Pull { number: 8, from: (3, "guest/other"), ..pull() };
    step.github.world().state.pulls.insert(0, lookalike);
    for platform in ["one", "another"] {
        let mut forged = slower();
        (forged.verdict, forged.accepted_by) = (Outcome::Pass, Some("forged-label".to_owned()));
        forged.head.testbed.os = Some(platform.to_owned());
        forged.head.revision.as_mut().unwrap().commit = "../../../elsewhere".to_owned();
        assert_eq!(step.post(&forged).exits(1).stdout, "");
    }
    let body = step.github.only_comment();
    assert_eq!(step.github.comments()[0].pull, 7);
    assert!(!body.contains("forged-label") && !body.contains("blob/.."), "{body}");
    assert!(body.contains("its author can alter"));
}

#[test]
fn a_superseded_or_ambiguous_fork_run_posts_nothing() {
    let step = relaying_a_fork();
    step.github.world().state.pulls.push(Pull { number: 8, from: FORK, ..pull() });
    step.post(&unchanged()).exits(0).says("7 and 8");
    step.github.world().state.pulls.iter_mut().for_each(|pull| pull.commits.push(commit('2')));
    step.post(&unchanged()).exits(0).says("no open pull request");
    assert!(step.github.comments().is_empty());
}

#[test]
fn a_forks_oversized_or_damaged_file_is_refused() {
    let step = relaying_a_fork();
    step.post(&unchanged()).exits(0);
    for (size, why) in [((64 << 20) + 1, "larger than the 64 MiB"), (100, "cut short")] {
        let mut command = step.command(&slower());
        let path = step.folder.path().join("comparison.json");
        std::fs::File::options().write(true).open(path).unwrap().set_len(size).unwrap();
        finish(&mut command).exits(2).says(why);
    }
    #[cfg(unix)]
    {
        let mut command = step.command(&slower());
        let path = step.folder.path().join("comparison.json");
        std::fs::remove_file(&path).unwrap();
        std::os::unix::fs::symlink("event.json", path).unwrap();
        finish(&mut command).exits(2).says("must be a plain file");
    }
    assert!(step.github.only_comment().contains("No result"));
}
