use super::*;
use crate::cause::BeneathKind;

/// Each stack is its calls and its samples. `e:` marks an edited function and `E:` its edited line,
/// `n:` one that the other side lacks, and `s:` the system's.
type Samples<'a> = &'a [(&'a str, f64)];

fn stack(calls: &str, samples: f64) -> Stack {
    let (calls, activity) = match calls.rsplit_once(' ') {
        Some((calls, "KERNEL")) => (calls, Activity::Kernel),
        Some((calls, "WAITING")) => (calls, Activity::Waiting),
        _ => (calls, Activity::User),
    };
    let call = |text: &str| {
        let (mark, function) = text.split_once(':').unwrap_or(("", text));
        let role = match mark {
            "e" | "E" => Role::Edited,
            "n" => Role::OneSided,
            "s" => Role::System,
            _ => Role::Unedited,
        };
        Call { function: function.into(), role, is_on_edited_line: mark == "E" }
    };
    Stack { calls: calls.split(' ').map(call).collect(), activity, cost: samples, samples }
}

fn culprits(base: Samples, head: Samples) -> Vec<Culprit> {
    let sides = Sides { base, head };
    let stacks = sides.map(|side| Vec::from_iter(side.iter().map(|it| stack(it.0, it.1))));
    let totals = sides.map(|side| side.iter().map(|it| it.1).sum::<f64>());
    let change = totals.head - totals.base;
    let culprits = blame(stacks.as_ref().map(Vec::as_slice), change).culprits;
    let named: f64 = culprits.iter().map(|it| it.difference / change).sum();
    assert!(named <= 1.0 + 1e-9, "{culprits:?}");
    culprits
}

fn names(base: Samples, head: Samples) -> Vec<String> {
    culprits(base, head).iter().map(|it| it.function.to_string()).collect()
}

#[test]
fn the_innermost_edit_is_charged_with_all_that_it_calls() {
    let base = [("e:rule e:rule e:text", 200.0), ("e:rule skip", 800.0)];
    let head = [
        ("e:rule e:rule e:text", 200.0),
        ("e:rule skip", 800.0),
        ("e:rule E:text s:grow s:malloc", 2000.0),
        ("e:rule E:text s:read KERNEL", 1000.0),
        ("e:rule E:text s:sleep WAITING", 600.0),
        ("e:rule E:text skip", 400.0),
    ];
    let [text] = &culprits(&base, &head)[..] else { panic!() };
    assert_eq!((&*text.function, text.difference), ("text", 4000.0));
    use BeneathKind::*;
    assert_eq!(
        Vec::from_iter(text.beneath.iter().map(|it| (it.kind, it.difference))),
        [(Allocator, 2000.0), (Kernel, 1000.0), (Waiting, 600.0), (Function, 400.0)]
    );
}

#[test]
fn a_new_function_takes_over_from_its_caller_and_a_removed_one_explains_a_gain() {
    let base = [("e:scan", 1000.0)];
    let head =
        [("e:scan", 1020.0), ("E:scan n:outer", 10.0), ("E:scan n:outer n:inner s:free", 500.0)];
    assert_eq!(names(&base, &head)[0], "inner");
    let gain = &culprits(&head, &base)[0];
    assert!(&*gain.function == "inner" && gain.difference < 0.0);
}

#[test]
fn a_new_call_goes_before_the_lines_that_it_slowed() {
    let head = [("e:scan", 1700.0), ("E:scan n:audit", 300.0)];
    assert_eq!(names(&[("e:scan", 1000.0)], &head), ["audit", "scan"]);
}

#[test]
fn code_that_was_only_renamed_or_extracted_is_not_blamed() {
    let base = [("E:top n:old", 4000.0), ("e:top", 4000.0), ("e:guilty", 400.0)];
    let renamed = [("E:top n:new", 4000.0), ("e:top", 4000.0), ("e:guilty", 900.0)];
    let extracted = [("E:top n:new", 4000.0), ("E:top n:part", 4000.0), ("e:guilty", 900.0)];
    assert_eq!(names(&base, &renamed), ["guilty"]);
    assert_eq!(names(&base, &extracted), ["guilty"]);
    let replaced = [("E:top n:new", 9000.0), ("e:top", 4000.0), ("e:guilty", 400.0)];
    let first = &culprits(&base, &replaced)[0];
    assert_eq!((&*first.function, first.difference), ("new", 5000.0));
}

#[test]
fn an_added_call_is_the_callers_doing_and_a_changed_call_is_not() {
    let base = [("e:show e:digits", 500.0), ("rest", 500.0)];
    let added = [("e:show e:digits", 500.0), ("E:show e:digits", 900.0), ("rest", 500.0)];
    assert_eq!(names(&base, &added), ["show"]);
    let changed = |cost| [("E:show e:digits", cost), ("rest", 500.0)];
    assert_eq!(names(&changed(500.0), &changed(1400.0)), ["digits"]);
}

#[test]
fn a_small_change_is_found_by_its_lines_or_as_the_only_edit_that_ran() {
    let base = [("e:a", 800.0), ("e:b", 800.0)];
    assert_eq!(names(&base, &[("e:a", 790.0), ("E:a", 32.0), ("e:b", 810.0)]), ["a"]);
    assert_eq!(names(&base, &[("e:a", 818.0), ("e:b", 814.0)]), [""; 0]);
    assert_eq!(names(&[("e:a", 800.0), ("b", 800.0)], &[("e:a", 812.0), ("b", 820.0)]), ["a"]);
}

#[test]
fn unedited_code_is_named_only_if_it_outgrows_the_rest() {
    let base = [("a", 4000.0), ("b s:memcpy", 3000.0)];
    assert_eq!(names(&base, &[("a", 6000.0), ("b s:memcpy", 4500.0)]), [""; 0]);
    assert_eq!(names(&base, &[("a", 4000.0), ("b s:memcpy", 6000.0)]), ["b"]);
}

#[test]
fn sampling_noise_in_unedited_code_is_almost_never_named() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut draw = |samples: usize| {
        let mut costs = ["a", "b", "c", "d"].map(|name| (name, 0.0));
        (0..samples).for_each(|_| costs[random.usize(..8).count_ones() as usize].1 += 1.0);
        costs
    };
    assert!((0..1000).filter(|_| !names(&draw(500), &draw(515)).is_empty()).count() <= 3);
}
