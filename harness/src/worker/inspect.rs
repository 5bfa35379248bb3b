//! Watches a benchmark in the way that the coordinator asks.

use paceline_probe::observe::{Findings, Workload};
use paceline_probe::protocol::Inspection;
use paceline_probe::{counters, hotspots};

pub fn inspect(workload: &mut dyn Workload, inspection: Inspection) -> Findings {
    match inspection {
        Inspection::Count { iterations, plan } => counters::count(workload, iterations, &plan),
        Inspection::Sample { iterations, plan } => hotspots::sample(workload, iterations, &plan),
        Inspection::Bracket { iterations, receipt } => {
            let outcome = hotspots::callgrind::bracket(workload, iterations, &receipt);
            let unavailable = outcome.err().map(|error| error.to_string()).into_iter().collect();
            Findings { unavailable, ..Findings::default() }
        }
    }
}
