//! Lends the worker's driver to a `Bencher`, whose type has no lifetime in which to borrow it.
//!
//! The loan is global because a benchmark may hand its `Bencher` to another thread.
#![allow(unsafe_code)]

use std::sync::{Mutex, MutexGuard, PoisonError};

use paceline_worker::timing::Driver;

static LENT: Mutex<Option<&'static mut dyn Driver>> = Mutex::new(None);

fn lock() -> MutexGuard<'static, Option<&'static mut dyn Driver>> {
    LENT.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Lets [`with_driver`] reach `driver` until `body` ends.
pub fn lend<T>(driver: &mut dyn Driver, body: impl FnOnce() -> T) -> T {
    struct Loan;

    impl Drop for Loan {
        fn drop(&mut self) {
            *lock() = None;
        }
    }

    let _loan = Loan;
    // SAFETY: only the lifetime changes. The reference is used only under the lock, and cannot
    // escape `with_driver`. `_loan` takes the lock and removes it before this function returns or
    // unwinds, and so before the real lifetime ends.
    let lent = unsafe { std::mem::transmute::<&mut dyn Driver, &'static mut dyn Driver>(driver) };
    *lock() = Some(lent);
    body()
}

/// `None` outside a loan.
pub fn with_driver<T>(user: impl FnOnce(&mut dyn Driver) -> T) -> Option<T> {
    lock().as_mut().map(|driver| user(&mut **driver))
}
