//! Watches a benchmark in the way that the coordinator asks.

use crate::protocol::{Inspection, Reply};
use crate::{callgrind, sampling};
use paceline_host::counters;
use paceline_host::observe::{Findings, Observer, Pass, Runnable};

use crate::case::Case;

pub fn inspect(case: &mut Case<'_>, inspection: Inspection) -> Reply {
    let outcome = match inspection {
        Inspection::Count { iterations, plan } => {
            Ok(Reply::Found(counters::count(case, iterations, &plan)))
        }
        Inspection::Allocations { iterations, lead_in } => {
            let found = counters::count_allocations(&mut AfterLeadIn { case, lead_in }, iterations);
            Ok(Reply::Found(found.unwrap_or_default()))
        }
        Inspection::Sample { iterations, plan } => {
            sampling::record(case, iterations, &plan).map(Reply::Sampled)
        }
        Inspection::Bracket { iterations, lead_in, receipt } => {
            callgrind::bracket(&mut AfterLeadIn { case, lead_in }, iterations, &receipt)
                .map(|()| Reply::Found(Findings::default()))
                .map_err(|error| error.to_string())
        }
    };
    outcome.unwrap_or_else(|why| Reply::Found(Findings::unavailable(why)))
}

struct AfterLeadIn<'a, 'b> {
    case: &'a mut Case<'b>,
    lead_in: u64,
}

impl Runnable for AfterLeadIn<'_, '_> {
    fn run(&mut self, iterations: u64, observer: &mut dyn Observer) -> Pass {
        self.case.observe(self.lead_in, iterations, observer)
    }
}
