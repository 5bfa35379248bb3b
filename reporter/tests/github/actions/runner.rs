//! Runs a workflow's jobs from its YAML. GitHub's own actions have local stand-ins.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use super::expression::{condition_holds, expand};
use crate::fake::{GitHub, REPOSITORY, TOKEN};
use crate::support::{Folder, PROGRAM, command, finish, git};

pub struct Runner<'a> {
    pub github: &'a GitHub,
    /// The repository that jobs check out.
    pub origin: &'a Path,
    /// Holds the jobs' folders and the artifacts.
    pub disk: &'a Folder,
    /// The `github` context.
    pub run: Value,
}

/// How a job ended.
#[derive(Debug, Default)]
pub struct Job {
    pub name: String,
    pub code: i32,
    pub log: String,
    /// The names of those that ran.
    pub steps: Vec<String>,
    /// Each use of the cache of builds, as the action, the path and the key.
    pub caches: Vec<String>,
}

fn parse(yaml: &str) -> Value {
    serde_norway::from_str(yaml).unwrap()
}

fn entries(table: &Value) -> impl Iterator<Item = (&String, &Value)> {
    table.as_object().into_iter().flatten()
}

fn copy_files(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for file in fs::read_dir(from).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), to.join(file.file_name())).unwrap();
    }
}

impl Runner<'_> {
    /// Each job that was not skipped, in order.
    pub fn workflow(&self, yaml: &str) -> Vec<Job> {
        let workflow = parse(yaml);
        assert!(workflow["on"].get(self.run["event_name"].as_str().unwrap()).is_some());
        let mut definitions = Vec::from_iter(entries(&workflow["jobs"]));
        definitions.sort_by_key(|(_, job)| job.get("needs").is_some());
        let mut jobs: Vec<Job> = Vec::new();
        for (name, job) in definitions {
            let shards = job["strategy"]["matrix"]["shard"].as_array();
            let shards = shards.cloned().unwrap_or(vec![Value::Null]);
            let healthy = jobs.iter().all(|job| job.code == 0);
            for shard in &shards {
                let context = json!({
                    "github": self.run,
                    "matrix": { "shard": shard },
                    "strategy": { "job-total": shards.len() },
                    "runner": { "temp": self.temp(), "environment": "self-hosted", "os": "Linux" },
                    "steps": {},
                });
                if condition_holds(job, &context, healthy) {
                    jobs.push(self.job(name, job, context));
                }
            }
        }
        jobs
    }

    fn workspace(&self) -> PathBuf {
        self.disk.path().join("workspace")
    }

    fn temp(&self) -> PathBuf {
        self.disk.path().join("temp")
    }

    fn job(&self, name: &str, definition: &Value, context: Value) -> Job {
        for folder in [self.workspace(), self.temp()] {
            let _ = fs::remove_dir_all(&folder);
            fs::create_dir(folder).unwrap();
        }
        self.disk.write("summary", "");
        let head = &self.run["event"]["pull_request"]["head"]["repo"]["full_name"];
        let from_fork = head.as_str().is_some_and(|name| name != REPOSITORY);
        let needs = [
            ("contents", ["git/create", "git/update"]),
            ("pull-requests", ["issues/create", "issues/update"]),
        ];
        let lacking =
            needs.iter().filter(|it| from_fork || definition["permissions"][it.0] != "write");
        self.github.world().state.denied = lacking.flat_map(|it| it.1).collect();
        let mut job = Job { name: name.to_owned(), ..Job::default() };
        let branches = || git(self.origin, &["for-each-ref", "refs/heads"]);
        let before = branches();
        self.steps(&definition["steps"], context, &mut job);
        let may_push = definition["permissions"]["contents"] == "write";
        assert!(may_push || branches() == before, "{name} pushed without the permission");
        let changed = git(&self.workspace(), &["status", "--porcelain"]);
        assert_eq!(changed, "", "{name} changed the checkout: {}", job.log);
        job
    }

    fn steps(&self, steps: &Value, mut context: Value, job: &mut Job) {
        for step in steps.as_array().unwrap() {
            if !condition_holds(step, &context, job.code == 0) {
                continue;
            }
            job.steps.extend(step["name"].as_str().map(str::to_owned));
            let with = |name: &str| expand(&step["with"][name], &context);
            let mut outputs = Value::Null;
            match step["uses"].as_str().map(|action| action.split('@').next().unwrap()) {
                None => outputs = self.shell(step, &context, job),
                Some("actions/checkout") => self.checkout(&with("fetch-depth")),
                Some("actions/cache/restore") if step["id"] == "reporter" => {
                    outputs = restore(Path::new(&with("path")));
                }
                Some(action @ ("actions/cache/restore" | "actions/cache/save")) => {
                    job.caches.push(format!("{action} {} {}", with("path"), with("key")));
                }
                Some("actions/upload-artifact") => {
                    let artifacts = self.artifacts(&self.run["run_id"].to_string());
                    copy_files(Path::new(&with("path")), &artifacts.join(with("name")));
                }
                Some("actions/download-artifact") => {
                    self.download(&with("run-id"), &with("pattern"), Path::new(&with("path")));
                }
                Some(local) => self.composite(local, step, context.clone(), job),
            }
            if let Some(id) = step["id"].as_str() {
                context["steps"][id] = json!({ "outputs": outputs });
            }
        }
    }

    fn composite(&self, place: &str, step: &Value, mut context: Value, job: &mut Job) {
        let folder = self.workspace().join(place);
        let action = parse(&fs::read_to_string(folder.join("action.yml")).unwrap());
        let input = |(name, input): (&String, &Value)| {
            let given = step["with"].get(name).unwrap_or(&input["default"]);
            (name.clone(), json!(expand(given, &context)))
        };
        context["inputs"] = entries(&action["inputs"]).map(input).collect();
        context["github"]["action_path"] = json!(folder);
        self.steps(&action["runs"]["steps"], context, job);
    }

    fn shell(&self, step: &Value, context: &Value, job: &mut Job) -> Value {
        let folder = self.workspace().join(expand(&step["working-directory"], context));
        let outputs = format!("outputs/{}", step["id"].as_str().unwrap_or("unnamed"));
        let mut bash = command("bash", &folder);
        bash.args(["-e", "-o", "pipefail", "-c", &expand(&step["run"], context)]);
        for name in ["action_path", "event_name", "repository", "run_id", "sha", "ref", "base_ref"]
        {
            let value = expand(&context["github"][name], context);
            bash.env(format!("GITHUB_{}", name.to_uppercase()), value);
        }
        bash.envs([("GITHUB_ACTIONS", "true"), ("RUNNER_OS", "Linux"), ("RUNNER_ARCH", "X64")])
            .env("GITHUB_SERVER_URL", "https://git.example")
            .env("GITHUB_API_URL", self.github.api_url())
            .env("no_proxy", "127.0.0.1")
            .env("GITHUB_WORKSPACE", self.workspace())
            .env("GITHUB_EVENT_PATH", self.disk.write("event", &self.run["event"].to_string()))
            .env("GITHUB_OUTPUT", self.disk.write(&outputs, ""))
            .env("GITHUB_STEP_SUMMARY", self.disk.path().join("summary"))
            // Other tests need what the shared target folder has.
            .env("PACELINE_CACHE_BUILDS", "6")
            .env("RUNNER_TEMP", self.temp())
            .env("XDG_CACHE_HOME", self.disk.path().join("cache"))
            // Stands in for the cache of builds.
            .env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("my projéts"))
            .envs(entries(&step["env"]).map(|(name, value)| (name, expand(value, context))));
        let has_token = bash.get_envs().any(|(_, value)| value.is_some_and(|it| it == TOKEN));
        let needs_token =
            ["fetch", "comment", "withdraw", "push"].iter().any(|it| step["id"] == *it);
        assert_eq!(has_token, needs_token, "no step that builds or measures may have the token");
        let run = finish(&mut bash);
        if job.code == 0 && step["continue-on-error"] != true {
            job.code = run.code;
        }
        job.log += &(run.stdout + &run.stderr);
        let outputs = self.disk.read(&outputs);
        let pairs = outputs.lines().map(|line| line.split_once('=').unwrap());
        Map::from_iter(pairs.map(|(name, value)| (name.to_owned(), json!(value)))).into()
    }

    fn checkout(&self, depth: &str) {
        let git = |arguments: &[&str]| git(&self.workspace(), arguments);
        git(&["init"]);
        git(&["remote", "add", "origin", &format!("file://{}", self.origin.display())]);
        let depth = format!("--depth={}", if depth.is_empty() { "1" } else { depth });
        let fetch = ["fetch", &depth, "origin", self.run["ref"].as_str().unwrap()];
        git(&Vec::from_iter(fetch.into_iter().filter(|word| *word != "--depth=0")));
        git(&["checkout", "--detach", "FETCH_HEAD"]);
        if depth == "--depth=0" {
            git(&["fetch", "--tags", "origin"]);
        }
    }

    fn artifacts(&self, run: &str) -> PathBuf {
        let folder = self.disk.path().join("artifacts").join(run);
        fs::create_dir_all(&folder).unwrap();
        folder
    }

    fn download(&self, run: &str, pattern: &str, to: &Path) {
        for artifact in fs::read_dir(self.artifacts(run)).unwrap().map(Result::unwrap) {
            if wildmatch::WildMatch::new(pattern).matches(&artifact.file_name().to_string_lossy()) {
                copy_files(&artifact.path(), &to.join(artifact.file_name()));
            }
        }
    }
}

/// The reporter's cache always holds the program under test, which saves a release build.
fn restore(path: &Path) -> Value {
    let is_reporter = path.ends_with("reporter");
    if is_reporter {
        fs::create_dir_all(path.join("bin")).unwrap();
        std::os::unix::fs::symlink(PROGRAM, path.join("bin/cargo-paceline")).unwrap();
    }
    json!({ "cache-hit": is_reporter.to_string() })
}
