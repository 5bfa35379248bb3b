//! One comment on a pull request, edited in place.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Client, Failure, encode};

/// Who `GITHUB_TOKEN` posts as.
const ACTIONS_BOT: &str = "github-actions[bot]";

#[derive(Deserialize)]
pub struct Comment {
    id: u64,
    pub html_url: Option<String>,
    body: Option<String>,
    user: Option<User>,
}

#[derive(Deserialize)]
struct User {
    login: String,
}

impl Comment {
    pub fn body(&self) -> &str {
        self.body.as_deref().unwrap_or_default()
    }

    pub fn author(&self) -> Option<&str> {
        Some(&self.user.as_ref()?.login)
    }
}

/// The hidden first line of a comment. Encoding keeps `id` from closing it.
pub fn marker(id: &str) -> String {
    marker_start(id) + " -->"
}

/// How every marker starts whose id does so with `start`.
pub fn marker_start(start: &str) -> String {
    format!("<!-- paceline:{}", encode(start))
}

/// The login that the token posts as. An installation's token may not ask.
pub fn author(client: &Client, configured: Option<&str>) -> Result<String, Failure> {
    if let Some(login) = configured {
        return Ok(login.to_owned());
    }
    match client.retry(|| client.get::<User>("/user")) {
        Ok(user) => Ok(user.login),
        Err(failure) if failure.is_denial() => Ok(ACTIONS_BOT.to_owned()),
        Err(failure) => Err(failure),
    }
}

/// Where a comment goes, and how it is told from everyone else's.
pub struct CommentLocation<'a> {
    pub client: &'a Client,
    pub pull: u64,
    pub marker: &'a str,
    pub author: &'a str,
}

impl CommentLocation<'_> {
    /// Writes the comment, or returns `None` if there is one that `may_replace` protects.
    pub fn write(
        &self,
        text: &str,
        may_replace: impl Fn() -> Result<bool, Failure>,
    ) -> Result<Option<Comment>, Failure> {
        let body = json!({ "body": format!("{}\n{text}", self.marker) });
        // Each try lists the comments first, since a creation that failed may have taken effect.
        self.client.retry(|| {
            let own = self.find()?;
            if !own.is_empty() {
                return self.replace(&own, &body, &may_replace);
            }
            let created = self.client.post(&self.route(), &body)?;
            // Another run, or a request that timed out, may have created one at the same moment.
            match self.find() {
                Ok(own) if own.len() > 1 => self.replace(&own, &body, &may_replace),
                _ => Ok(Some(created)),
            }
        })
    }

    pub fn exists(&self) -> Result<bool, Failure> {
        Ok(!self.client.retry(|| self.find())?.is_empty())
    }

    /// Replaces the text below the marker of each comment that `is_stale`. Returns how many.
    pub fn overwrite(
        &self,
        text: &str,
        is_stale: impl Fn(&Comment) -> bool,
    ) -> Result<usize, Failure> {
        let mut own = self.client.retry(|| self.find())?;
        own.retain(is_stale);
        for comment in &own {
            let marker = comment.body().lines().next().unwrap_or_default();
            let body = json!({ "body": format!("{marker}\n{text}") });
            self.client.retry(|| self.client.patch::<Comment>(&self.route_of(comment), &body))?;
        }
        Ok(own.len())
    }

    fn route_of(&self, comment: &Comment) -> String {
        self.client.route(&format!("issues/comments/{}", comment.id))
    }

    fn route(&self) -> String {
        self.client.route(&format!("issues/{}/comments", self.pull))
    }

    /// Oldest first. Anyone can paste the marker, so the author must match as well.
    fn find(&self) -> Result<Vec<Comment>, Failure> {
        let mut comments: Vec<Comment> = self.client.list(&self.route())?;
        comments.retain(|comment| {
            comment.body().starts_with(self.marker)
                && comment.author().is_some_and(|login| login.eq_ignore_ascii_case(self.author))
        });
        // A list that shifts between two pages repeats an item.
        comments.dedup_by_key(|comment| comment.id);
        Ok(comments)
    }

    /// Edits the first of `own`, and deletes the rest.
    fn replace(
        &self,
        own: &[Comment],
        body: &Value,
        may_replace: impl Fn() -> Result<bool, Failure>,
    ) -> Result<Option<Comment>, Failure> {
        if !may_replace()? {
            return Ok(None);
        }
        let edited = self.client.patch(&self.route_of(&own[0]), body)?;
        for duplicate in &own[1..] {
            // The result is posted, and the next run tidies up again.
            let _ = self.client.delete(&self.route_of(duplicate));
        }
        Ok(Some(edited))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_id_cannot_close_the_marker() {
        assert_eq!(super::marker("a --> @b\n"), "<!-- paceline:a%20--%3E%20%40b%0A -->");
    }
}
