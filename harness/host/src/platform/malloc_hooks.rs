//! Counts the executable's calls of the C library's allocator, with no change to its code.
//!
//! Rust's default allocator calls `malloc` and its kin through the global offset table, however
//! much of it is inlined. For as long as [`Hooks`] lives, those entries lead here instead. Nothing
//! is installed in a process that is being timed.

use std::alloc::{self, Layout};
use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::{CStr, c_int, c_void};
use std::hint::black_box;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Mutex, PoisonError};

use super::allocator::{self, Allocated};

const NAMES: [&CStr; 5] = [c"malloc", c"calloc", c"realloc", c"posix_memalign", c"free"];
/// Where the C library's functions are, in the order of `NAMES`.
static ORIGINALS: [AtomicUsize; 5] = [const { AtomicUsize::new(0) }; 5];
/// The size that was asked for, by block. The C library knows only the size that it rounded up to,
/// which varies with the state of the heap.
static SIZES: Mutex<BTreeMap<usize, usize>> = Mutex::new(BTreeMap::new());

thread_local! {
    /// Set while this thread works on `SIZES`, whose own allocations are not the benchmark's.
    static IS_BOOKKEEPING: Cell<bool> = const { Cell::new(false) };
}

pub struct Hooks {
    table: Range<usize>,
}

impl Hooks {
    /// `None` unless they then see exactly what Rust's global allocator is asked for.
    pub fn install() -> Option<Self> {
        for (name, original) in NAMES.iter().zip(&ORIGINALS) {
            // SAFETY: the name ends in a zero byte.
            let address = unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) };
            original.store(Some(address as usize).filter(|it| *it != 0)?, SeqCst);
        }
        let hooks = Self { table: read_only_after_relocation()? };
        hooks.replace(originals(), replacements());
        // The second try finds out an allocator that keeps what was freed.
        let sizes = [(24, 8), (24, 8), (1000, 128), (70_000, 1), (70_000, 1)];
        sizes.into_iter().all(|(size, align)| is_seen(size, align)).then_some(hooks)
    }

    fn replace(&self, old: [usize; 5], new: [usize; 5]) {
        let Range { start, end } = self.table;
        // SAFETY: `sysconf` takes no pointers.
        let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        // The loader protects whole pages only, and leaves the last, partial one writable.
        let (first, length) = (start / page * page, (end / page - start / page) * page);
        // SAFETY: these pages are mapped, and hold data that nothing writes to after relocation.
        let protect = |access| unsafe { libc::mprotect(first as *mut c_void, length, access) };
        if protect(libc::PROT_READ | libc::PROT_WRITE) != 0 {
            return;
        }
        let word = size_of::<usize>();
        for address in (start.next_multiple_of(word)..end / word * word).step_by(word) {
            // SAFETY: the word is aligned, mapped and now writable. One that holds a function's
            // address gets that of a function with the same signature and the same effect.
            let entry = unsafe { AtomicUsize::from_ptr(address as *mut usize) };
            if let Some(index) = old.iter().position(|it| *it == entry.load(SeqCst)) {
                entry.store(new[index], SeqCst);
            }
        }
        protect(libc::PROT_READ);
    }
}

impl Drop for Hooks {
    fn drop(&mut self) {
        self.replace(replacements(), originals());
        with_sizes(BTreeMap::clear);
    }
}

/// The executable's segment that holds its global offset table.
fn read_only_after_relocation() -> Option<Range<usize>> {
    unsafe extern "C" fn visit(info: *mut libc::dl_phdr_info, _: usize, out: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid description, and `out` is the pointer given below.
        let (info, out) = unsafe { (&*info, &mut *out.cast::<Option<Range<usize>>>()) };
        // SAFETY: the description gives the number of its headers.
        let headers = unsafe { std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()) };
        *out = headers.iter().find(|it| it.p_type == libc::PT_GNU_RELRO).map(|header| {
            let start = (info.dlpi_addr + header.p_vaddr) as usize;
            start..start + header.p_memsz as usize
        });
        // The executable comes first, and this ends the walk.
        1
    }
    let mut found: Option<Range<usize>> = None;
    // SAFETY: `found` outlives the call, and has the type that `visit` expects.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut found).cast()) };
    found
}

/// Whether each kind of request to the global allocator is counted once, at its own size.
#[inline(never)]
fn is_seen(size: usize, align: usize) -> bool {
    let layout = |size| black_box(Layout::from_size_align(size, align).expect("it is small"));
    let present = |block: *mut u8| match black_box(block) {
        block if block.is_null() => alloc::handle_alloc_error(layout(size)),
        block => block,
    };
    let bytes = size as u64;
    let expected = Allocated { allocations: 3, bytes: 4 * bytes, peak_bytes: 2 * bytes };
    // Another thread may allocate meanwhile.
    (0..100).any(|_| {
        allocator::start();
        // SAFETY: no size is zero, and each block is given back once, with the layout that it has.
        unsafe {
            let block = present(alloc::alloc(layout(size)));
            let block = present(alloc::realloc(block, layout(size), 2 * size));
            alloc::dealloc(block, layout(2 * size));
            alloc::dealloc(present(alloc::alloc_zeroed(layout(size))), layout(size));
        }
        // A block that grows may be copied to a new one, and then there are two for a moment.
        let seen = allocator::stop();
        seen == expected || seen == Allocated { peak_bytes: 3 * bytes, ..expected }
    })
}

fn originals() -> [usize; 5] {
    ORIGINALS.each_ref().map(|address| address.load(SeqCst))
}

fn replacements() -> [usize; 5] {
    [
        malloc as *const (),
        calloc as *const (),
        realloc as *const (),
        posix_memalign as *const (),
        free as *const (),
    ]
    .map(|function| function as usize)
}

/// # Safety
/// `F` must be a pointer to a function with the signature of the one at this index in `NAMES`.
unsafe fn original<F>(index: usize) -> F {
    // SAFETY: the address was stored before any hook could be called, and the caller names its type.
    unsafe { std::mem::transmute_copy(&ORIGINALS[index].load(SeqCst)) }
}

/// `None` within the bookkeeping itself.
fn with_sizes<T>(act: impl FnOnce(&mut BTreeMap<usize, usize>) -> T) -> Option<T> {
    if IS_BOOKKEEPING.replace(true) {
        return None;
    }
    let outcome = act(&mut SIZES.lock().unwrap_or_else(PoisonError::into_inner));
    IS_BOOKKEEPING.set(false);
    Some(outcome)
}

fn remember(block: *mut c_void, old_size: usize, size: usize) -> *mut c_void {
    if !block.is_null() && with_sizes(|sizes| sizes.insert(block as usize, size)).is_some() {
        allocator::note_allocation(old_size, size);
    }
    block
}

/// # Safety
/// The block must be null, or one that the C library's allocator has given out.
unsafe fn forget(block: *mut c_void) -> usize {
    // SAFETY: the caller vouches for the block.
    let rounded = || unsafe { libc::malloc_usable_size(block) };
    with_sizes(|sizes| sizes.remove(&(block as usize)).unwrap_or_else(rounded)).unwrap_or(0)
}

unsafe extern "C" fn malloc(size: usize) -> *mut c_void {
    type Malloc = unsafe extern "C" fn(usize) -> *mut c_void;
    // SAFETY: the call is passed on unchanged.
    remember(unsafe { original::<Malloc>(0)(size) }, 0, size)
}

unsafe extern "C" fn calloc(count: usize, size: usize) -> *mut c_void {
    type Calloc = unsafe extern "C" fn(usize, usize) -> *mut c_void;
    // SAFETY: the call is passed on unchanged.
    remember(unsafe { original::<Calloc>(1)(count, size) }, 0, count.saturating_mul(size))
}

unsafe extern "C" fn realloc(block: *mut c_void, size: usize) -> *mut c_void {
    type Realloc = unsafe extern "C" fn(*mut c_void, usize) -> *mut c_void;
    // SAFETY: the caller vouches for the block, and the call is passed on unchanged.
    let (old_size, moved) = unsafe { (forget(block), original::<Realloc>(2)(block, size)) };
    remember(moved, old_size, size)
}

unsafe extern "C" fn posix_memalign(out: *mut *mut c_void, align: usize, size: usize) -> c_int {
    type Memalign = unsafe extern "C" fn(*mut *mut c_void, usize, usize) -> c_int;
    // SAFETY: the call is passed on unchanged.
    let error = unsafe { original::<Memalign>(3)(out, align, size) };
    if error == 0 {
        // SAFETY: the call succeeded, so it has written the block's address there.
        remember(unsafe { *out }, 0, size);
    }
    error
}

unsafe extern "C" fn free(block: *mut c_void) {
    // SAFETY: the caller vouches for the block, and the call is passed on unchanged.
    unsafe {
        allocator::note_release(forget(block));
        original::<unsafe extern "C" fn(*mut c_void)>(4)(block);
    }
}
