//! Blocking requests with time-outs and bounded retries.
//!
//! Octocrab's own retries are left out, because they repeat a POST that may have taken effect.

use std::cell::Cell;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, ensure};
use http::{HeaderMap, Method, Request};
use octocrab::Octocrab;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::runtime::Runtime;

use super::Failure;

const ATTEMPTS: u32 = 4;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
/// How long one task may go on trying: enough to sit out a secondary rate limit twice.
const TASK_LIMIT: Duration = Duration::from_secs(150);

/// One repository's API. It has no `Debug`, since it holds the token.
pub struct Client {
    octocrab: Octocrab,
    runtime: Runtime,
    token: String,
    repository: String,
    timeout: Duration,
    task_started: Cell<Instant>,
}

impl Client {
    pub fn new(api_url: &str, repository: &str, token: &str, timeout: Duration) -> Result<Self> {
        ensure!(
            token.chars().all(|character| character.is_ascii_graphic()),
            "the token holds a space or another character that no token has; copy it again"
        );
        let not_an_address = || format!("GITHUB_API_URL is `{api_url}`, not an http(s) address");
        let address: http::Uri = api_url.parse().with_context(not_an_address)?;
        ensure!(matches!(address.scheme_str(), Some("https" | "http")), not_an_address());
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let octocrab = runtime
            .block_on(async {
                Octocrab::builder().base_uri(address)?.personal_token(token.to_owned()).build()
            })
            .map_err(|error| anyhow::anyhow!("cannot set up HTTPS: {}", root_cause(error)))?;
        Ok(Self {
            octocrab,
            runtime,
            token: token.to_owned(),
            repository: repository.to_owned(),
            timeout,
            task_started: Cell::new(Instant::now()),
        })
    }

    /// The route of something in the repository.
    pub fn route(&self, path: &str) -> String {
        format!("/repos/{}/{path}", self.repository)
    }

    /// Starts the time limit afresh, so that trouble with one task does not cost the next.
    pub fn begin_task(&self) {
        self.task_started.set(Instant::now());
    }

    /// Repeats `attempt` while its failure may pass. It must be safe to repeat.
    pub fn retry<T>(&self, mut attempt: impl FnMut() -> Result<T, Failure>) -> Result<T, Failure> {
        let mut tries = 0;
        loop {
            let failure = match attempt() {
                Err(failure) => failure,
                done => return done,
            };
            // The jitter parts two jobs that collided.
            let pause = FIRST_PAUSE.mul_f64(f64::from(1 << tries) * (0.5 + fastrand::f64()));
            tries += 1;
            match failure.retry_after.map(|asked| asked.max(pause)) {
                Some(wait) if tries < ATTEMPTS && wait < self.time_left() => {
                    std::thread::sleep(wait);
                }
                _ => return Err(failure),
            }
        }
    }

    pub fn get<T: DeserializeOwned>(&self, route: &str) -> Result<T, Failure> {
        decode(&self.send(Method::GET, route, None)?.1)
    }

    pub fn post<T: DeserializeOwned>(&self, route: &str, body: &Value) -> Result<T, Failure> {
        decode(&self.send(Method::POST, route, Some(body))?.1)
    }

    pub fn patch<T: DeserializeOwned>(&self, route: &str, body: &Value) -> Result<T, Failure> {
        decode(&self.send(Method::PATCH, route, Some(body))?.1)
    }

    pub fn delete(&self, route: &str) -> Result<(), Failure> {
        self.send(Method::DELETE, route, None).map(drop)
    }

    /// Every page of a list. Pages are asked for by number, so a reply cannot steer a request.
    pub fn list<T: DeserializeOwned>(&self, route: &str) -> Result<Vec<T>, Failure> {
        let separator = if route.contains('?') { '&' } else { '?' };
        let mut items = Vec::new();
        for page in 1.. {
            let route = format!("{route}{separator}per_page=100&page={page}");
            let (headers, body) = self.send(Method::GET, &route, None)?;
            items.extend(decode::<Vec<T>>(&body)?);
            let links = headers.get("link").and_then(|links| links.to_str().ok());
            if !links.is_some_and(|links| links.contains(r#"rel="next""#)) {
                break;
            }
        }
        Ok(items)
    }

    fn time_left(&self) -> Duration {
        TASK_LIMIT.max(self.timeout).saturating_sub(self.task_started.get().elapsed())
    }

    fn send(
        &self,
        method: Method,
        route: &str,
        body: Option<&Value>,
    ) -> Result<(HeaderMap, String), Failure> {
        let exchange = async {
            let request = Request::builder()
                .method(method)
                .uri(route)
                .header("accept", "application/vnd.github+json");
            let reply = self.octocrab.execute(self.octocrab.build_request(request, body)?).await?;
            let (status, headers) = (reply.status(), reply.headers().clone());
            octocrab::Result::Ok((status, headers, self.octocrab.body_to_string(reply).await?))
        };
        let limit = self.timeout.min(self.time_left());
        let (status, headers, text) = self
            .runtime
            .block_on(async { tokio::time::timeout(limit, exchange).await })
            .map_err(|_| format!("GitHub did not answer within {limit:.1?}"))
            .and_then(|reply| {
                reply.map_err(|error| format!("cannot reach GitHub: {}", root_cause(error)))
            })
            .map_err(Failure::unanswered)?;
        if status.is_success() {
            return Ok((headers, text));
        }
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        let mut failure = Failure::refused(status, &headers, &text, now);
        // A gateway's error may quote the request.
        failure.message = failure.message.replace(&self.token, "***");
        Err(failure)
    }
}

fn decode<T: DeserializeOwned>(text: &str) -> Result<T, Failure> {
    serde_json::from_str(text).map_err(|error| {
        Failure::unanswered(format!(
            "the reply is not what GitHub's API sends (line {}, column {}); check GITHUB_API_URL",
            error.line(),
            error.column()
        ))
    })
}

/// Octocrab's outer errors repeat their causes and append backtraces.
fn root_cause(error: octocrab::Error) -> String {
    anyhow::Error::new(error).root_cause().to_string()
}
