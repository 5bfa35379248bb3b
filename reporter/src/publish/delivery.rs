//! Posting the charts and the comment.

use std::collections::BTreeMap;

use super::environment::Environment;
use super::github::comments::{self, CommentLocation};
use super::github::{Client, Failure, charts, encode};
use super::target::PullTarget;
use crate::comparison::Comparison;
use crate::console;
use crate::render::markdown::CommentOptions;
use crate::render::{self, chart};
use crate::settings::comment::CommentSettings;

/// GitHub takes 65,536 characters, and never counts more of them than there are bytes.
const BODY_LIMIT: usize = 65_000;

/// What became of the comment.
pub enum Delivery {
    /// With its address.
    Posted(Option<String>),
    /// None was called for, and why.
    Skipped(String),
    Failed(String),
}

pub struct Poster<'a> {
    pub client: &'a Client,
    pub environment: &'a Environment,
    pub settings: &'a CommentSettings,
    pub target: &'a PullTarget,
    pub id: &'a str,
}

impl Poster<'_> {
    /// Posts the comparison, and leaves the charts' addresses in `options`.
    pub fn deliver(&self, comparison: &Comparison, options: &mut CommentOptions) -> Delivery {
        let outdated = || Delivery::Skipped("the pull request has a newer commit".to_owned());
        // If this cannot be told, a first comment may still be written. Replacing one asks again.
        if let Ok(false) = self.target.is_current(self.client) {
            return outdated();
        }
        if self.settings.quiet && !render::has_news(comparison) {
            // An earlier comment is brought up to date, or it would go on showing an old result.
            match self.has_comment() {
                Ok(true) => {}
                Ok(false) => {
                    return Delivery::Skipped("nothing changed, and `quiet` is set".to_owned());
                }
                Err(failure) => return self.explain(&failure),
            }
        }
        if self.settings.charts {
            match self.commit_charts(comparison) {
                Ok(urls) => options.chart_urls = urls,
                Err(why) => options.charts_missing = Some(why),
            }
        }
        match self.write_comment(comparison, options) {
            Ok(Some(comment)) => {
                if let Some(why) = &options.charts_missing {
                    console::warning(&format!("the comment has no charts: {why}"));
                }
                Delivery::Posted(comment.html_url)
            }
            Ok(None) => outdated(),
            Err(failure) => self.explain(&failure),
        }
    }

    fn has_comment(&self) -> Result<bool, Failure> {
        let client = self.client;
        client.begin_task();
        let author = &comments::author(client, self.settings.author.as_deref())?;
        let marker = &comments::marker(self.id);
        CommentLocation { client, pull: self.target.number, marker, author }.exists()
    }

    fn commit_charts(&self, comparison: &Comparison) -> Result<BTreeMap<String, String>, String> {
        let charts = chart::for_comment(comparison).map_err(|error| format!("{error:#}"))?;
        if charts.is_empty() {
            return Ok(BTreeMap::new());
        }
        let name = self.id.replace(|it: char| !it.is_ascii_alphanumeric(), "-");
        let folder = format!("pr-{}/{name:.100}", self.target.number);
        let branch = &self.settings.chart_branch;
        self.client.begin_task();
        let commit = charts::commit(self.client, branch, &folder, &charts).map_err(|failure| {
            let remedy = if failure.is_denial() { "; the job needs contents: write" } else { "" };
            format!("they could not be committed to the branch {branch}: {failure}{remedy}")
        })?;
        // This form also works in a private repository, and a commit's address never goes stale.
        let address = |chart: chart::Chart| {
            let path = encode(&format!("blob/{commit}/{folder}/{}", chart.file_name));
            Some((chart.file_name, self.environment.page(&path)? + "?raw=true"))
        };
        Ok(charts.into_iter().filter_map(address).collect())
    }

    fn write_comment(
        &self,
        comparison: &Comparison,
        options: &CommentOptions,
    ) -> Result<Option<comments::Comment>, Failure> {
        let client = self.client;
        client.begin_task();
        let author = comments::author(client, self.settings.author.as_deref())?;
        let marker = comments::marker(self.id);
        let footer = self.target.footer();
        let byte_limit = BODY_LIMIT.saturating_sub(marker.len() + footer.len());
        let options = CommentOptions { byte_limit, ..options.clone() };
        let text = render::markdown::comment(comparison, &options).trim_end().to_owned() + &footer;
        let slot =
            CommentLocation { client, pull: self.target.number, marker: &marker, author: &author };
        let comment = slot.write(&text, || self.target.is_current(client))?;
        let actual = comment.as_ref().and_then(|comment| comment.author());
        if let Some(actual) = actual.filter(|actual| !actual.eq_ignore_ascii_case(&author)) {
            console::warning(&format!(
                "the next run will not find this comment, since the token posts as {actual}; \
                 set author = \"{actual}\" under [comment] in paceline.toml"
            ));
        }
        Ok(comment)
    }

    fn explain(&self, failure: &Failure) -> Delivery {
        let from_fork = self.target.pull.as_ref().is_some_and(|pull| pull.is_from_fork());
        let in_own_run = self.environment.in_actions && !self.environment.relays_another_run();
        if failure.is_denial() && from_fork && in_own_run {
            return Delivery::Skipped(
                "a fork's run may not comment; paceline-forks.yml, which `init` writes, does it"
                    .to_owned(),
            );
        }
        Delivery::Failed(if failure.is_denial() {
            format!(
                "{failure}; check that pull request {} exists and that the token has \
                 pull-requests: write (for forks, `init` writes a workflow_run workflow)",
                self.target.number
            )
        } else if failure.is(&[401]) {
            format!("{failure}; check the token in GH_TOKEN or GITHUB_TOKEN")
        } else {
            failure.to_string()
        })
    }
}
