//! Child processes: none sees a token, and none outlives the reporter.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::{self, Read};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use paceline_probe::platform::scheduling::{GroupSignal, signal_group};

/// Builds and benchmarks run a pull request's code.
const TOKEN_VARIABLES: [&str; 6] = [
    "GITHUB_TOKEN",
    "GH_TOKEN",
    "GH_ENTERPRISE_TOKEN",
    "GITHUB_ENTERPRISE_TOKEN",
    "ACTIONS_RUNTIME_TOKEN",
    "ACTIONS_ID_TOKEN_REQUEST_TOKEN",
];

static INTERRUPTED: AtomicBool = AtomicBool::new(false);
static LIVE_GROUPS: Mutex<Vec<u32>> = Mutex::new(Vec::new());

/// A command with no tokens in its environment and nothing on its stdin.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    TOKEN_VARIABLES.iter().for_each(|variable| _ = command.env_remove(variable));
    command.stdin(Stdio::null());
    command
}

/// The same, in a folder. A relative path to the program starts there, so each side runs its own copy.
pub fn command_in(folder: &Path, program: impl AsRef<Path>) -> Command {
    let program = program.as_ref();
    let mut command =
        command(if program.iter().count() > 1 { folder.join(program) } else { program.into() });
    command.current_dir(folder).env("PWD", folder);
    command
}

pub fn cannot_start(command: &Command, error: &io::Error) -> anyhow::Error {
    let folder = command.get_current_dir().unwrap_or(Path::new(""));
    let program = Path::new(command.get_program());
    let shown = program.strip_prefix(folder).unwrap_or(program).display();
    let remedy = match error.kind() {
        io::ErrorKind::PermissionDenied => "make it executable".to_owned(),
        _ if program.is_relative() && folder.join(program).is_file() => {
            format!("write it as `./{shown}`")
        }
        _ if program.is_absolute() && program.is_file() => {
            "check its `#!` line, and its line endings".to_owned()
        }
        _ => "check that it is built or installed, and that each argument is a word of its own"
            .to_owned(),
    };
    anyhow!("cannot run `{shown}` ({error}); {remedy}")
}

/// Runs one of the user's build steps, with its output on stderr. No words means no step.
pub fn run_step(
    folder: &Path,
    words: &[String],
    environment: &BTreeMap<String, String>,
) -> Result<()> {
    let [program, arguments @ ..] = words else { return Ok(()) };
    let mut command = command_in(folder, program);
    command.args(arguments).envs(environment).stdout(io::stderr());
    let status = Group::spawn(&mut command).and_then(|mut group| group.child.wait());
    let status = status.map_err(|error| cannot_start(&command, &error))?;
    ensure!(status.success(), "`{program}` failed ({status})");
    Ok(())
}

/// Makes Ctrl-C kill every child. The main thread then unwinds through its ordinary clean-up.
pub fn stop_children_on_interrupt() -> Result<()> {
    let stop = || {
        let impatient = INTERRUPTED.swap(true, Ordering::SeqCst);
        live_groups().iter().for_each(|group| signal_group(*group, GroupSignal::Kill));
        if impatient {
            std::process::exit(2);
        }
    };
    ctrlc::set_handler(stop).context("cannot watch for Ctrl-C")
}

/// Call this before blaming a child for dying.
pub fn check_interrupt() -> Result<()> {
    if INTERRUPTED.load(Ordering::SeqCst) {
        bail!("interrupted; nothing was saved");
    }
    Ok(())
}

fn live_groups() -> std::sync::MutexGuard<'static, Vec<u32>> {
    LIVE_GROUPS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A child and everything that it starts. Dropping it kills them all.
pub struct Group {
    pub child: Child,
}

impl Group {
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(command, 0);
        // Holding the list while spawning leaves no moment in which Ctrl-C could miss the child.
        let mut groups = live_groups();
        check_interrupt().map_err(io::Error::other)?;
        let child = command.spawn()?;
        groups.push(child.id());
        Ok(Self { child })
    }

    pub fn signal(&self, signal: GroupSignal) {
        signal_group(self.child.id(), signal);
    }

    /// Kills whatever is left, and returns how the child itself ended.
    pub fn end(&mut self) -> io::Result<ExitStatus> {
        let mut groups = live_groups();
        if let Some(place) = groups.iter().position(|group| *group == self.child.id()) {
            groups.swap_remove(place);
            self.signal(GroupSignal::Kill);
            _ = self.child.kill();
        }
        drop(groups);
        self.child.wait()
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        _ = self.end();
    }
}

/// The end of what a child writes to stderr, however much that is.
pub struct Tail {
    kept: Arc<Mutex<Vec<u8>>>,
    closed: Receiver<()>,
}

impl Tail {
    /// Room for a panic's message and a long backtrace after it.
    const KEPT_BYTES: usize = 64 << 10;

    pub fn of(mut stderr: impl Read + Send + 'static) -> Self {
        let kept = Arc::new(Mutex::new(Vec::new()));
        let (open, closed) = mpsc::channel();
        let shared = Arc::clone(&kept);
        std::thread::spawn(move || {
            let _open = open;
            let mut chunk = [0; 8192];
            while let Ok(length @ 1..) = stderr.read(&mut chunk) {
                let mut kept = shared.lock().unwrap_or_else(PoisonError::into_inner);
                kept.extend_from_slice(&chunk[..length]);
                if kept.len() > 2 * Self::KEPT_BYTES {
                    let excess = kept.len() - Self::KEPT_BYTES;
                    kept.drain(..excess);
                }
            }
        });
        Self { kept, closed }
    }

    /// The text, once the child has ended.
    pub fn text(&self) -> String {
        // A daemon that left the child's group may hold the pipe open for ever.
        _ = self.closed.recv_timeout(Duration::from_secs(1));
        String::from_utf8_lossy(&self.kept.lock().unwrap_or_else(PoisonError::into_inner))
            .into_owned()
    }
}

/// Runs a short command and returns its stdout. Its stderr becomes the error.
pub fn capture(command: &mut Command) -> Result<String> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output =
        command.output().with_context(|| format!("cannot run `{program}`; is it installed?"))?;
    check_interrupt()?;
    if !output.status.success() {
        bail!(
            "`{program}` failed ({}): {}",
            output.status,
            String::from_utf8_lossy(&output.stderr).trim()
        );
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// The message of a panic if there was one, else the last few lines.
pub fn last_words(stderr: &str) -> String {
    const LONGEST: usize = 600;
    if let Some(start) = stderr.rfind("panicked at ") {
        let is_advice = |line: &&str| {
            line.starts_with("stack backtrace:") || line.starts_with("note: run with")
        };
        let lines: Vec<_> = stderr[start..].lines().take_while(|line| !is_advice(line)).collect();
        return lines.join(" ").trim().chars().take(LONGEST).collect();
    }
    let lines: Vec<_> = stderr.lines().filter(|line| !line.trim().is_empty()).collect();
    let last = lines[lines.len().saturating_sub(3)..].join(" ");
    last.chars().skip(last.chars().count().saturating_sub(LONGEST)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn last_words_are_a_panic_or_the_very_end() {
        let panic =
            "noise\nthread 'main' (7) panicked at b.rs:3:5:\nno input\nstack backtrace:\n  0: main";
        assert_eq!(last_words(panic), "panicked at b.rs:3:5: no input");
        assert_eq!(last_words("a\nb\n\nc\nd\n"), "b c d");
        assert!(last_words(&format!("{}end", "é".repeat(9000))).ends_with("éend"));
    }
}
