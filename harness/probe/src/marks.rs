//! The stable API. Each function is one load and a branch while nothing records.

use std::marker::PhantomData;

use crate::regions::live;

/// Measures from now until the guard is dropped, and adds that to the region of this name.
///
/// A region that begins inside another on the same thread is a region of its own, named by the
/// whole chain: `event fit`. Each has its total cost, and its self cost without those inside it.
/// Threads that use the same chain add up.
#[inline]
pub fn region(name: &str) -> Region {
    let node = if live::may_record() { live::enter(name) } else { None };
    Region { node, on_one_thread: PhantomData }
}

/// Ends its [`region`] when it is dropped. It cannot leave its thread.
#[derive(Debug)]
#[must_use = "the region ends at once unless this is kept, as in `let _guard = region(\"fit\");`"]
pub struct Region {
    node: Option<usize>,
    on_one_thread: PhantomData<*const ()>,
}

impl Drop for Region {
    #[inline]
    fn drop(&mut self) {
        if let Some(node) = self.node {
            live::leave(node);
        }
    }
}

/// Begins a [`region`] that [`stop`] ends, for a stage that no one scope holds.
#[inline]
pub fn start(name: &str) {
    if live::may_record() {
        live::start(name);
    }
}

/// Ends the latest region of this name on this thread. Others that began since then go on.
#[inline]
pub fn stop(name: &str) {
    if live::may_record() {
        live::stop(name);
    }
}

/// Begins the next event of the program's loop. The first is event 1.
///
/// An event lasts until the next one on its thread, or until the thread or the program ends.
#[inline]
pub fn event() {
    if live::may_record() {
        live::event();
    }
}

/// Stops measuring, on every thread, until [`resume`]. Calls do not nest.
#[inline]
pub fn pause() {
    if live::may_record() {
        live::set_paused(true);
    }
}

/// Measures again after [`pause`], or for the first time in a command with `start_paused`.
#[inline]
pub fn resume() {
    if live::may_record() {
        live::set_paused(false);
    }
}
