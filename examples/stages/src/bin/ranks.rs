//! A job for `mpirun`, in which each rank has one more block to solve than the one before it.

use paceline_probe::region;
use stages::work;

fn main() {
    // A real job asks its MPI library. This one needs none, and so asks the launcher.
    let from_launcher = |name| std::env::var(name).ok()?.parse::<u64>().ok();
    let rank = ["OMPI_COMM_WORLD_RANK", "PMI_RANK"].into_iter().find_map(from_launcher);
    for _ in 0..=rank.unwrap_or(0) {
        let _solve = region("solve");
        work!(1_000_000);
    }
}
