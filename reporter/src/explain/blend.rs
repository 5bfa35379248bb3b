//! Several short profiles of one benchmark, as one.

use std::collections::BTreeMap;

use paceline_probe::model::metric::name;
use paceline_probe::model::{Part, Stack};
use paceline_probe::observe::{Findings, add_once};

/// The mean of passes of equal length. Their samples add up.
pub fn blend(passes: Vec<Findings>) -> Findings {
    let share = 1.0 / passes.len() as f64;
    let mut blended = Findings::default();
    let mut parts: BTreeMap<String, Part> = BTreeMap::new();
    let mut stacks: BTreeMap<Vec<String>, f64> = BTreeMap::new();
    for pass in passes {
        for mut part in pass.parts {
            let metrics = std::mem::take(&mut part.metrics);
            let sum = parts.entry(part.name.clone()).or_insert(part);
            for (metric, mut reading) in metrics {
                reading.value *= if metric == name::SAMPLES { 1.0 } else { share };
                sum.metrics
                    .entry(metric)
                    .and_modify(|sum| sum.value += reading.value)
                    .or_insert(reading);
            }
        }
        for stack in pass.stacks {
            *stacks.entry(stack.frames).or_default() += stack.seconds * share;
        }
        // Each pass words the same caveat with its own figure.
        for note in pass.notes {
            if !blended.notes.iter().any(|known| without_figures(known).eq(without_figures(&note)))
            {
                blended.notes.push(note);
            }
        }
        add_once(&mut blended.unavailable, pass.unavailable);
    }
    let time = |part: &Part| part.metrics.get(name::CPU_TIME).map_or(0.0, |time| time.value);
    blended.parts = parts.into_values().collect();
    blended.parts.sort_by(|left, right| time(right).total_cmp(&time(left)));
    blended.stacks =
        stacks.into_iter().map(|(frames, seconds)| Stack { frames, seconds }).collect();
    blended
}

fn without_figures(note: &str) -> impl Iterator<Item = char> {
    note.chars().filter(|character| !character.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use paceline_probe::model::{Metric, PartKind};

    use super::*;

    fn pass(function: &str, seconds: f64, samples: f64, note: &str) -> Findings {
        let mut part = Part::new(PartKind::Function, function);
        part.metrics.insert(name::CPU_TIME.into(), Metric::new(seconds, "s", "sampling"));
        part.metrics.insert(name::SAMPLES.into(), Metric::new(samples, "count", "sampling"));
        let stacks = vec![Stack { frames: vec![function.into()], seconds }];
        Findings { parts: vec![part], stacks, notes: vec![note.into()], ..Findings::default() }
    }

    #[test]
    fn times_are_averaged_over_every_pass_and_samples_are_added() {
        let passes = [("a", 2.0), ("b", 8.0), ("a", 2.0), ("b", 4.0)];
        let passes =
            passes.map(|(function, it)| pass(function, it, it * 10.0, &format!("{it}% lost")));
        let blended = blend(passes.into());
        let expected = [pass("b", 3.0, 120.0, ""), pass("a", 1.0, 40.0, "")];
        assert_eq!(blended.parts, expected.map(|mut it| it.parts.remove(0)));
        assert_eq!(blended.stacks.iter().map(|it| it.seconds).collect::<Vec<_>>(), [1.0, 3.0]);
        assert_eq!(blended.notes, ["2% lost"]);
    }
}
