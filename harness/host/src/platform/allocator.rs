//! A global allocator that counts on demand.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64};

/// Wraps a global allocator so that Paceline can report allocations, bytes and peak bytes.
///
/// It counts only in runs of its own. While a benchmark is being timed, each call costs one load
/// and one branch.
///
/// ```
/// # mod criterion { pub use paceline_host::platform::allocator::CountingAllocator; }
/// use criterion::CountingAllocator;
///
/// #[global_allocator]
/// static ALLOCATOR: CountingAllocator = CountingAllocator::new(std::alloc::System);
/// # fn main() {}
/// ```
#[derive(Debug, Default)]
pub struct CountingAllocator<A = System>(A);

impl CountingAllocator {
    /// Wraps the system's allocator.
    pub const fn system() -> Self {
        Self(System)
    }
}

#[doc(hidden)]
impl CountingAllocator<Shared> {
    /// For the reporter, which wraps an allocator that stays in the project's own static.
    pub const fn around(inner: &'static (dyn GlobalAlloc + Sync)) -> Self {
        Self(Shared(inner))
    }
}

/// An allocator that lives in another static.
pub struct Shared(&'static (dyn GlobalAlloc + Sync));

// SAFETY: every call goes to the other allocator unchanged.
unsafe impl GlobalAlloc for Shared {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        unsafe { self.0.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        unsafe { self.0.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        unsafe { self.0.realloc(block, layout, size) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are passed on.
        unsafe { self.0.dealloc(block, layout) }
    }
}

impl<A> CountingAllocator<A> {
    /// Leaves all the real work to `inner`.
    pub const fn new(inner: A) -> Self {
        Self(inner)
    }
}

// SAFETY: every call goes to the inner allocator unchanged, and counting neither allocates nor
// unwinds.
unsafe impl<A: GlobalAlloc> GlobalAlloc for CountingAllocator<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises about the arguments are passed on.
        counted(0, layout.size(), move || unsafe { self.0.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises about the arguments are passed on.
        counted(0, layout.size(), move || unsafe { self.0.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the block came from the inner allocator, and the caller's promises are passed on.
        counted(layout.size(), size, move || unsafe { self.0.realloc(block, layout, size) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        note_release(layout.size());
        // SAFETY: the block came from the inner allocator, with this layout.
        unsafe { self.0.dealloc(block, layout) }
    }
}

/// Keeps a value off the cache lines that the benchmark's own statics write to.
#[repr(align(128))]
struct Alone<T>(T);

static COUNTING: Alone<AtomicBool> = Alone(AtomicBool::new(false));
static ALLOCATIONS: AtomicU64 = AtomicU64::new(0);
static BYTES: AtomicU64 = AtomicU64::new(0);
/// Relative to the start of counting, so freeing older memory makes it negative.
static LIVE: AtomicI64 = AtomicI64::new(0);
static PEAK: AtomicI64 = AtomicI64::new(0);

#[inline(always)]
fn counted(old_size: usize, size: usize, allocate: impl FnOnce() -> *mut u8) -> *mut u8 {
    if COUNTING.0.load(Relaxed) { record(old_size, size, allocate) } else { allocate() }
}

#[cold]
#[inline(never)]
fn record(old_size: usize, size: usize, allocate: impl FnOnce() -> *mut u8) -> *mut u8 {
    let block = allocate();
    if !block.is_null() {
        note_allocation(old_size, size);
    }
    block
}

pub(super) fn note_allocation(old_size: usize, size: usize) {
    if COUNTING.0.load(Relaxed) {
        ALLOCATIONS.fetch_add(1, Relaxed);
        BYTES.fetch_add(size as u64, Relaxed);
        let growth = size as i64 - old_size as i64;
        PEAK.fetch_max(LIVE.fetch_add(growth, Relaxed).wrapping_add(growth), Relaxed);
    }
}

#[inline(always)]
pub(super) fn note_release(size: usize) {
    if COUNTING.0.load(Relaxed) {
        LIVE.fetch_sub(size as i64, Relaxed);
    }
}

/// What all threads asked for between [`start`] and [`stop`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Allocated {
    /// A reallocation is one allocation of its new size.
    pub allocations: u64,
    pub bytes: u64,
    /// The most that was held beyond what was held at the start.
    pub peak_bytes: u64,
}

pub fn start() {
    ALLOCATIONS.store(0, Relaxed);
    BYTES.store(0, Relaxed);
    LIVE.store(0, Relaxed);
    PEAK.store(0, Relaxed);
    COUNTING.0.store(true, SeqCst);
}

pub fn stop() -> Allocated {
    COUNTING.0.store(false, SeqCst);
    Allocated {
        allocations: ALLOCATIONS.load(Relaxed),
        bytes: BYTES.load(Relaxed),
        peak_bytes: PEAK.load(Relaxed) as u64,
    }
}

/// Whether this program's global allocator is a [`CountingAllocator`].
pub fn is_installed() -> bool {
    start();
    drop(std::hint::black_box(Box::new(0_u8)));
    stop().allocations > 0
}
