//! What the fake GitHub remembers, and what each operation does to it.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Map, Value, json};

pub const REPOSITORY: &str = "acme/parser";
pub const BOT: &str = "github-actions[bot]";

#[derive(Default)]
pub struct State {
    /// Who a personal token belongs to. Without one, the token is a job's.
    pub person: Option<String>,
    /// Operations that the token has no right to, by a prefix of their ids.
    pub denied: Vec<&'static str>,
    pub pulls: Vec<Pull>,
    pub comments: Vec<Comment>,
    pub refs: BTreeMap<String, String>,
    pub commits: BTreeMap<String, Commit>,
    trees: BTreeMap<String, BTreeMap<String, String>>,
    last_id: u64,
}

#[derive(Clone)]
pub struct Pull {
    pub number: u64,
    /// Every commit that was pushed to it, the head last.
    pub commits: Vec<String>,
    /// The head repository's id and name.
    pub from: (u64, &'static str),
    pub branch: &'static str,
    pub labels: Vec<&'static str>,
}

#[derive(Clone, Debug)]
pub struct Comment {
    pub id: u64,
    pub pull: u64,
    /// Absent for a deleted account.
    pub author: Option<String>,
    pub body: String,
}

#[derive(Hash)]
pub struct Commit {
    tree: String,
    pub parents: Vec<String>,
}

pub struct Call<'a> {
    pub operation: &'a str,
    /// The last of the path's parameters.
    pub subject: &'a str,
    pub query: &'a Map<String, Value>,
    pub body: &'a Value,
}

impl Pull {
    pub fn to_json(&self) -> Value {
        json!({
            "number": self.number,
            "labels": Vec::from_iter(self.labels.iter().map(|name| json!({ "name": name }))),
            "head": {
                "sha": self.commits.last(),
                "ref": self.branch,
                "repo": { "id": self.from.0, "full_name": self.from.1 },
            },
            "base": { "ref": "main", "repo": { "id": 1, "full_name": REPOSITORY } },
        })
    }
}

impl Comment {
    fn to_json(&self) -> Value {
        json!({
            "id": self.id,
            "html_url": format!("https://git.example/pull/{}#issuecomment-{}", self.pull, self.id),
            "body": self.body,
            "user": self.author.as_ref().map(|login| json!({ "login": login })),
        })
    }
}

fn refusal(status: u16, message: &str) -> (u16, Value) {
    (status, json!({ "message": message }))
}

fn hash(object: &impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    object.hash(&mut hasher);
    format!("{:040x}", hasher.finish())
}

fn text(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}

impl State {
    pub fn add_comment(&mut self, pull: u64, author: Option<&str>, body: &str) -> Value {
        self.last_id += 1;
        let author = author.map(str::to_owned);
        self.comments.push(Comment { id: self.last_id, pull, author, body: body.to_owned() });
        self.comments.last().unwrap().to_json()
    }

    /// Someone else's commit of one more file.
    pub fn push(&mut self, branch: &str, path: &str) {
        let name = format!("heads/{branch}");
        let parents = Vec::from_iter(self.refs.get(&name).cloned());
        let mut files = parents.first().map(|it| self.files(it).clone()).unwrap_or_default();
        files.insert(path.to_owned(), String::new());
        let commit = Commit { tree: hash(&files), parents };
        self.trees.insert(hash(&files), files);
        self.refs.insert(name, hash(&commit));
        self.commits.insert(hash(&commit), commit);
    }

    pub fn files(&self, commit: &str) -> &BTreeMap<String, String> {
        &self.trees[&self.commits[commit].tree]
    }

    /// A list is answered whole, and paged by the server.
    pub fn answer(&mut self, call: &Call) -> (u16, Value) {
        let answer = match call.operation.split_once('/').unwrap() {
            ("users", _) => Some(match &self.person {
                Some(login) => (200, json!({ "login": login })),
                None => refusal(403, "Resource not accessible by integration"),
            }),
            ("issues", action) => self.about_comments(action, call),
            ("git", action) => self.about_git(action, call),
            (_, action) => self.about_pulls(action, call).map(|found| (200, found)),
        };
        answer.unwrap_or(refusal(404, "Not Found"))
    }

    fn about_pulls(&self, action: &str, call: &Call) -> Option<Value> {
        let mut pulls = self.pulls.iter();
        match action {
            "get" => pulls.find(|it| it.number.to_string() == call.subject).map(Pull::to_json),
            "list" => {
                let head =
                    |it: &Pull| format!("{}:{}", it.from.1.split('/').next().unwrap(), it.branch);
                Some(pulls.filter(|it| call.query["head"] == head(it)).map(Pull::to_json).collect())
            }
            _ => pulls.find_map(|pull| {
                let (base, head) = call.subject.split_once("...")?;
                let place = |commit| pull.commits.iter().position(|it| it == commit);
                Some(json!({ "ahead_by": place(head)?.saturating_sub(place(base)?) }))
            }),
        }
    }

    fn about_comments(&mut self, action: &str, call: &Call) -> Option<(u16, Value)> {
        let number: u64 = call.subject.parse().ok()?;
        let body = call.body["body"].as_str().unwrap_or_default();
        if body.chars().count() > 65_536 {
            let why = json!({ "message": "Body is too long (maximum is 65536 characters)" });
            return Some((422, json!({ "message": "Validation Failed", "errors": [why] })));
        }
        let pull = self.pulls.iter().map(|it| it.number).find(|it| *it == number);
        let place = self.comments.iter().position(|it| it.id == number);
        Some(match action {
            "list-comments" => {
                let pull = pull?;
                (
                    200,
                    self.comments
                        .iter()
                        .filter(|it| it.pull == pull)
                        .map(Comment::to_json)
                        .collect(),
                )
            }
            "create-comment" => {
                let author = self.person.clone().unwrap_or(BOT.to_owned());
                (201, self.add_comment(pull?, Some(&author), body))
            }
            "update-comment" => {
                self.comments[place?].body = body.to_owned();
                (200, self.comments[place?].to_json())
            }
            _ => {
                self.comments.remove(place?);
                (204, Value::Null)
            }
        })
    }

    fn about_git(&mut self, action: &str, call: &Call) -> Option<(u16, Value)> {
        let Call { subject, body, .. } = *call;
        let reference = |sha: &str| json!({ "object": { "sha": sha } });
        Some(match action {
            "get-ref" => (200, reference(self.refs.get(subject)?)),
            "get-commit" => {
                (200, json!({ "sha": subject, "tree": { "sha": self.commits.get(subject)?.tree } }))
            }
            "create-tree" => {
                let base = body.get("base_tree").map(|sha| self.trees[&text(sha)].clone());
                let mut files = base.unwrap_or_default();
                let entries = body["tree"].as_array()?.iter();
                files.extend(entries.map(|entry| (text(&entry["path"]), text(&entry["content"]))));
                let sha = hash(&files);
                self.trees.insert(sha.clone(), files);
                (201, json!({ "sha": sha }))
            }
            "create-commit" => {
                let parents = body["parents"].as_array()?.iter().map(text).collect();
                let commit = Commit { tree: text(&body["tree"]), parents };
                let sha = hash(&commit);
                self.commits.insert(sha.clone(), commit);
                (201, json!({ "sha": sha }))
            }
            "create-ref" => {
                let name = body["ref"].as_str()?.strip_prefix("refs/")?;
                if self.refs.contains_key(name) {
                    return Some(refusal(422, "Reference already exists"));
                }
                self.refs.insert(name.to_owned(), text(&body["sha"]));
                (201, reference(&self.refs[name]))
            }
            _ => {
                let (tip, sha) = (self.refs.get_mut(subject)?, text(&body["sha"]));
                if body["force"] != true && !self.commits[&sha].parents.contains(tip) {
                    return Some(refusal(422, "Update is not a fast forward"));
                }
                *tip = sha;
                (200, reference(tip))
            }
        })
    }
}
