//! Both sides' sampled stacks as one tree that is shallow enough to read.

use std::collections::BTreeMap;

use paceline_model::Stack;
use paceline_profile::names::is_standard;

/// Frames below this depth are charged to their caller.
const MAX_DEPTH: usize = 24;
/// Up to this many paths to a cause are each drawn.
const FEW_PATHS: usize = 4;
/// Stands for the many call paths that lead to a cause.
const MANY_PATHS: &str = "[many call paths]";

/// A function in one place of the tree.
#[derive(Default)]
pub struct Node<'a> {
    /// With all that it calls, on the base and on the head.
    pub seconds: [f64; 2],
    pub callees: BTreeMap<&'a str, Node<'a>>,
}

/// A stack, the side that it was sampled on, and its seconds.
type Sample<'a> = (Vec<&'a str>, usize, f64);

impl<'a> Node<'a> {
    /// The root has no name. Its callees start at the last caller that all stacks share.
    pub fn tree(sides: [&'a [Stack]; 2], cause: Option<&'a str>) -> Self {
        let mut samples: Vec<Sample> = Vec::new();
        for (side, stacks) in sides.into_iter().enumerate() {
            let sample = |stack: &'a Stack| (fold(&stack.frames, cause), side, stack.seconds);
            samples.extend(stacks.iter().filter(|stack| is_usable(stack)).map(sample));
        }
        if let Some(cause) = cause {
            gather(&mut samples, cause);
        }
        // The cause stays in sight, even where everything runs beneath it.
        let start =
            shared(samples.iter().map(|(frames, ..)| up_to(frames, cause))).saturating_sub(1);
        let mut root = Self::default();
        for (frames, side, seconds) in &samples {
            let mut node = &mut root;
            node.seconds[*side] += seconds;
            for frame in frames.iter().skip(start).take(MAX_DEPTH) {
                node = node.callees.entry(frame).or_default();
                node.seconds[*side] += seconds;
            }
        }
        root
    }

    pub fn growth(&self) -> f64 {
        self.seconds[1] - self.seconds[0]
    }

    /// The largest change of any node in this tree, up or down.
    pub fn largest_change(&self) -> f64 {
        self.callees.values().map(Self::largest_change).fold(self.growth().abs(), f64::max)
    }
}

pub fn is_usable(stack: &Stack) -> bool {
    stack.seconds > 0.0 && !stack.frames.is_empty()
}

/// A stack without its recursion, and with only the first of each run of standard library frames.
fn fold<'a>(frames: &'a [String], cause: Option<&str>) -> Vec<&'a str> {
    let mut folded: Vec<&str> = Vec::new();
    // A cycle is cut back to where it began, but never so far that the cause is lost.
    let mut floor = 0;
    for frame in frames {
        if let Some(earlier) = folded[floor..].iter().position(|it| it == frame) {
            folded.truncate(floor + earlier + 1);
        } else if cause == Some(frame) {
            floor = folded.len();
            folded.push(frame);
        } else if !(is_standard(frame) && folded.last().is_some_and(|last| is_standard(last))) {
            folded.push(frame);
        }
        // This bounds the search above, whatever a stored file holds.
        if folded.len() - floor > 8 * MAX_DEPTH {
            break;
        }
    }
    folded
}

/// Draws a cause as one frame if it is called along so many paths that each would be a sliver, or
/// from so deep that it would be cut off.
fn gather<'a>(samples: &mut [Sample<'a>], cause: &str) {
    let place = |frames: &[&str]| frames.iter().position(|frame| *frame == cause);
    let mut paths = BTreeMap::<&[&str], f64>::new();
    for (frames, _, seconds) in samples.iter() {
        if let Some(place) = place(frames) {
            *paths.entry(&frames[..place]).or_default() += seconds;
        }
    }
    let Some((widest, seconds)) = paths.iter().max_by(|left, right| left.1.total_cmp(right.1))
    else {
        return;
    };
    let of_all = shared(samples.iter().map(|(frames, ..)| &frames[..]));
    let is_too_deep = widest.len().saturating_sub(of_all) > MAX_DEPTH * 3 / 4;
    let is_scattered = paths.len() > FEW_PATHS && *seconds < 0.8 * paths.values().sum::<f64>();
    if !is_scattered && !is_too_deep {
        return;
    }
    let kept = shared(paths.keys().copied()).min(of_all + MAX_DEPTH / 4);
    for (frames, ..) in samples {
        if let Some(place) = place(frames) {
            frames.splice(kept..place, [MANY_PATHS]);
        }
    }
}

/// The frames down to the cause, and the cause itself.
fn up_to<'a, 'b>(frames: &'b [&'a str], cause: Option<&str>) -> &'b [&'a str] {
    let place = frames.iter().position(|frame| Some(*frame) == cause);
    &frames[..place.map_or(frames.len(), |place| place + 1)]
}

/// How many frames all these stacks start with.
fn shared<'a: 'b, 'b>(mut stacks: impl Iterator<Item = &'b [&'a str]>) -> usize {
    let Some(first) = stacks.next() else { return 0 };
    let common = |frames: &[&str]| first.iter().zip(frames).take_while(|(a, b)| a == b).count();
    stacks.map(common).fold(first.len(), usize::min)
}
