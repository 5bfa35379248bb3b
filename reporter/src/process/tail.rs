//! What a child said last.

use std::io::Read;
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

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
