//! One thread works, one spins until it has finished, and one sleeps until then.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::thread::{self, Builder};

use stages::work;

fn main() -> std::io::Result<()> {
    let is_done = &AtomicBool::new(false);
    let (done, wait_until_done) = mpsc::channel::<()>();
    thread::scope(|scope| {
        let named = |name: &str| Builder::new().name(name.to_owned());
        named("sleeper").spawn_scoped(scope, move || wait_until_done.recv())?;
        named("spinner").spawn_scoped(scope, || {
            while !is_done.load(Ordering::Relaxed) {
                std::hint::spin_loop();
            }
        })?;
        named("worker").spawn_scoped(scope, move || {
            work!(20_000_000);
            is_done.store(true, Ordering::Relaxed);
            drop(done);
        })?;
        Ok(())
    })
}
