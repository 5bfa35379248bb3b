//! One comment gets there, whatever GitHub and other jobs do meanwhile.

use cargo_paceline::comparison::{Comparison, Verdict};
use cargo_paceline::render::headline;
use serde_json::json;

use crate::fake::{BOT, Fault, GitHub, State, TOKEN};
use crate::support::{Step, commit, comparison, finish, pull, row, slower, unchanged};

const MARKER: &str = "<!-- paceline:CI/bench -->";
const CREATE: &str = "issues/create-comment";

#[track_caller]
fn assert_leads_with(markdown: &str, comparison: &Comparison) {
    let heading = markdown.lines().find(|line| *line != MARKER).unwrap().replace(['`', '\\'], "");
    assert!(heading.contains(&headline(comparison)), "{markdown}");
}

#[test]
fn one_comment_is_edited_behind_120_others_and_an_older_run_leaves_it_alone() {
    let mut step = Step::on(pull());
    for index in 0..120 {
        let (author, body) = match index % 3 {
            0 => (Some("guest"), format!("{MARKER}\npasted")),
            1 => (Some(BOT), format!("> {MARKER}\nquoted by another workflow")),
            _ => (None, format!("{MARKER}\nfrom a deleted account")),
        };
        step.github.world().state.add_comment(7, author, &body);
    }
    let bodies = |step: &Step| Vec::from_iter(step.github.comments().into_iter().map(|it| it.body));
    let others = bodies(&step);
    step.post(&slower()).exits(1);
    assert_leads_with(&bodies(&step)[120], &slower());

    let older = step.event.clone();
    step.github.world().state.pulls[0].commits.push(commit('2'));
    step.event["pull_request"]["head"]["sha"] = json!(commit('2'));
    step.post(&unchanged()).exits(0);
    step.event = older;
    step.post(&slower()).exits(1).says("newer commit");

    let all = bodies(&step);
    assert_eq!((&all[..120], all.len()), (&others[..], 121));
    assert!(all[120].starts_with(MARKER) && all[120].contains(&commit('2')));
    assert_leads_with(&all[120], &unchanged());
}

#[test]
fn a_push_while_posting_still_protects_the_comment() {
    let step = Step::on(pull());
    step.post(&unchanged()).exits(0);
    let before = step.github.only_comment();
    step.github
        .stage("issues/list-comments", Fault::Race(|it| it.pulls[0].commits.push(commit('2'))));
    step.post(&slower()).exits(1).says("newer commit");
    assert_eq!(step.github.only_comment(), before);
}

#[test]
fn a_comment_is_not_replaced_when_its_age_cannot_be_told() {
    let step = Step::on(pull());
    step.github.world().state.denied = vec!["pulls/"];
    step.post(&unchanged()).exits(0);
    step.post(&slower()).exits(1).says("not posted");
    assert_leads_with(&step.github.only_comment(), &unchanged());
}

#[test]
fn by_hand_the_comparisons_own_commit_decides_what_is_older() {
    let step = Step::on(pull());
    let post = |comparison| {
        let mut command = step.command(&comparison);
        command.env_remove("GITHUB_EVENT_PATH").env_remove("GITHUB_ACTIONS").args(["--pr", "7"]);
        finish(command.env("GH_TOKEN", format!("{TOKEN}\n")).env("GITHUB_TOKEN", "outranked"))
    };
    step.github.world().state.person = Some("maintainer".to_owned());
    assert_eq!(post(slower()).exits(1).says("Posted").stdout, "");
    step.github.world().state.pulls[0].commits.push(commit('c'));
    post(unchanged()).exits(0).says("Posted");
    step.github.world().state.pulls[0].commits.push(commit('2'));
    post(slower()).exits(1).says("newer commit");
    assert_leads_with(&step.github.only_comment(), &unchanged());
}

#[test]
fn a_refusal_keeps_the_verdict_and_the_summary() {
    for (comparison, code) in [(unchanged(), 0), (slower(), 1), (comparison([]), 2)] {
        let step = Step::on(pull());
        step.github.world().state.denied = vec![CREATE];
        let run = step.post(&comparison).exits(code).says("403").says("pull-requests: write");
        assert!(run.stdout.contains("::warning title=Paceline::the comment was not posted"));
        assert_leads_with(&step.folder.read("summary.md"), &comparison);
        assert_eq!(step.github.count(CREATE), 1);
    }
}

#[test]
fn a_missing_wrong_or_mangled_token_is_named_and_never_shown() {
    let step = Step::on(pull());
    for (token, why) in [("", "no token"), ("wrong-4f1c", "401"), ("wrong-4f1c\n9e", "copy it")] {
        let run = finish(step.command(&slower()).env("GITHUB_TOKEN", token)).exits(1).says(why);
        assert!(!format!("{run:?}{}", step.folder.read("summary.md")).contains("wrong-4f1c"));
        assert!(step.folder.read("outputs").contains("verdict=fail\n"));
    }
}

#[test]
fn a_creation_that_fails_in_any_way_posts_once() {
    for fault in [
        Fault::Refuse(500, r#"{"message":"Server Error"}"#),
        Fault::Garble(502, "<html><h1>Bad Gateway</h1></html>"),
        Fault::Garble(201, ""),
        Fault::Throttle,
        Fault::Race(|state| _ = state.add_comment(7, Some(BOT), MARKER)),
    ] {
        let raced = matches!(fault, Fault::Race(_));
        let step = Step::on(pull());
        step.github.stage(CREATE, fault);
        step.post(&slower()).exits(1).says("Posted");
        assert_leads_with(&step.github.only_comment(), &slower());
        assert_eq!(step.github.count("issues/delete-comment"), usize::from(raced));
    }
}

#[test]
fn a_creation_that_is_never_answered_times_out_and_posts_once() {
    let step = Step::on(pull());
    step.folder.write("paceline.toml", "[comment]\ntimeout = \"3s\"\ncharts = false");
    step.github.stage(CREATE, Fault::Hang);
    step.post(&unchanged()).exits(0).says("Posted");
    assert_eq!([CREATE, "git/"].map(|operation| step.github.count(operation)), [1, 0]);
}

#[test]
fn a_redirected_request_keeps_its_method_body_and_token() {
    let step = Step::on(pull());
    step.github.stage("issues/list-comments", Fault::Redirect(301, step.github.origin()));
    step.github.stage(CREATE, Fault::Redirect(307, String::new()));
    step.post(&unchanged()).exits(0).says("Posted");
    step.github.stage("issues/update-comment", Fault::Redirect(301, step.github.origin()));
    step.post(&slower()).exits(1).says("Posted");
    assert_leads_with(&step.github.only_comment(), &slower());
}

#[test]
fn another_server_gets_neither_the_token_nor_the_comment() {
    let (step, other) = (Step::on(pull()), GitHub::with(pull()));
    step.github.stage("issues/list-comments", Fault::Redirect(302, other.origin()));
    // The fake quotes the credentials that it was sent.
    step.post(&unchanged()).exits(0).says("401 Unauthorized (Bad credentials: )");
    step.github.stage(CREATE, Fault::Redirect(307, other.origin()));
    step.post(&unchanged()).exits(0).says("307 Temporary Redirect");
    assert_eq!(other.world().calls, ["issues/list-comments"]);
}

#[test]
fn proxy_variables_are_not_read() {
    let (step, proxy) = (Step::on(pull()), GitHub::with(pull()));
    let mut command = step.command(&unchanged());
    command.env("ALL_PROXY", proxy.origin()).env_remove("NO_PROXY").env_remove("no_proxy");
    finish(&mut command).exits(0).says("Posted");
    assert!(proxy.world().calls.is_empty());
}

#[test]
fn retries_end_and_show_the_status() {
    let step = Step::on(pull());
    for body in [r#"{"error":true}"#, "", "[]", "<html>Bad Gateway</html>"] {
        step.github.stage(CREATE, Fault::Refuse(502, body));
    }
    let run = step.post(&unchanged()).exits(0).says("502 Bad Gateway");
    assert!(!run.stderr.contains("<html>"));
    assert_eq!((step.github.count(CREATE), step.github.comments().len()), (4, 0));
}

#[test]
fn three_thousand_long_names_fit_with_the_worst_first() {
    let name = |index| format!("{}/{index}", "größe_测量_🦀".repeat(8));
    let mut rows = Vec::from_iter((0..3000).map(|index| row(&name(index), Verdict::Slower)));
    rows.push(row("zz_worst", Verdict::Slower));
    rows[3000].change.as_mut().unwrap().estimate = 0.9;
    let (step, many) = (Step::on(pull()), comparison(rows));
    let run = step.post(&many).exits(1).says("Posted");
    let body = step.github.only_comment();
    assert!(body.len() <= 65_536 && body.contains("benchmarks left out"));
    assert_leads_with(&body, &many);
    let table = Vec::from_iter(body.lines().filter(|line| line.starts_with('|')));
    assert!(table[2].contains("zz_worst") && table.iter().all(|line| line.ends_with('|')));
    assert!(body.contains("https://git.example/acme/parser/actions/runs/11"));
    assert!((body.len()..1 << 20).contains(&step.folder.read("summary.md").len()));
    assert_eq!(run.stdout.lines().count(), 10);
    assert!(run.stdout.lines().next().unwrap().contains("zz_worst"));
}

#[test]
fn each_job_platform_and_id_has_its_own_comment() {
    let step = Step::on(pull());
    let mut on_arm = unchanged();
    on_arm.head.testbed.architecture = Some("aarch64".to_owned());
    for _ in 0..2 {
        step.post(&unchanged());
        step.post(&on_arm);
        finish(step.command(&unchanged()).env("GITHUB_JOB", "other"));
        finish(step.command(&unchanged()).args(["--id", "CI"]));
    }
    assert_eq!((step.github.comments().len(), step.github.count("issues/update-comment")), (4, 4));
}

/// The files that the comment's images point to.
fn linked_charts(step: &Step) -> Vec<String> {
    let link = r"https://git\.example/acme/parser/blob/(\w{40})/([^?\s]+)\?raw=true";
    let (body, world) = (step.github.only_comment(), step.github.world());
    let file = |link: regex::Captures| world.state.files(&link[1])[&link[2]].clone();
    regex::Regex::new(link).unwrap().captures_iter(&body).map(file).collect()
}

#[test]
fn charts_survive_races_to_create_and_to_move_the_branch() {
    let step = Step::on(pull());
    let tip = |state: &State| state.refs["heads/paceline-charts"].clone();
    step.github.stage("git/create-ref", Fault::Race(|it| it.push("paceline-charts", "first.svg")));
    step.github.stage("git/update-ref", Fault::Race(|it| it.push("paceline-charts", "second.svg")));
    step.post(&slower()).exits(1);
    assert!(linked_charts(&step)[0].contains("<svg"));
    let before = tip(&step.github.world().state);
    assert!(step.github.only_comment().contains(&before));
    step.post(&slower()).exits(1);
    let state = &step.github.world().state;
    assert_eq!(tip(state), before, "the same charts need no second commit");
    assert!(["first.svg", "second.svg"].iter().all(|it| state.files(&before).contains_key(*it)));
}

#[test]
fn the_chart_branch_starts_as_an_orphan() {
    let step = Step::on(pull());
    step.folder.write("paceline.toml", "[comment]\nchart_branch = \"ci/charts#1\"");
    step.post(&slower()).exits(1);
    step.post(&unchanged()).exits(0);
    let state = &step.github.world().state;
    let parent = &state.commits[&state.refs["heads/ci/charts#1"]].parents[0];
    assert!(state.commits[parent].parents.is_empty());
}

#[test]
fn without_the_right_to_commit_the_comment_says_why_it_has_no_charts() {
    let step = Step::on(pull());
    step.github.world().state.denied = vec!["git/create"];
    step.post(&slower()).exits(1).says("no charts");
    assert!(linked_charts(&step).is_empty());
    assert!(step.github.only_comment().contains("contents: write"));
}

#[test]
fn a_quiet_comment_waits_for_news_and_is_then_kept_up_to_date() {
    let step = Step::on(pull());
    step.folder.write("paceline.toml", "[comment]\nquiet = true");
    step.post(&unchanged()).exits(0).says("`quiet` is set");
    assert_eq!((step.github.comments().len(), step.github.count("git/")), (0, 0));
    assert_leads_with(&step.folder.read("summary.md"), &unchanged());
    for (comparison, code) in [(slower(), 1), (unchanged(), 0)] {
        step.post(&comparison).exits(code);
        assert_leads_with(&step.github.only_comment(), &comparison);
    }
}
