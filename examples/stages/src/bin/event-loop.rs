//! An event loop with several stages. Raise `FIT` to 12_000, and compare.

use paceline_probe::{event, region};
use stages::work;

const FIT: u64 = 10_000;

fn main() {
    for _ in 0..110 {
        event();
        let _event = region("event");
        read();
        reconstruct();
        write();
    }
}

fn read() {
    let _read = region("read");
    work!(5_000);
}

fn reconstruct() {
    let _reconstruct = region("reconstruct");
    cluster();
    fit();
}

fn cluster() {
    let _cluster = region("cluster");
    work!(8_000);
}

fn fit() {
    let _fit = region("fit");
    work!(FIT);
}

fn write() {
    let _write = region("write");
    work!(4_000);
    log();
}

#[inline(never)]
fn log() {
    let _log = region("log");
    work!(6_000);
}
