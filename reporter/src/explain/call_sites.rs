//! Corrects a stack by what its callers' source says that they call.
//!
//! The compiler keeps one copy of functions that have the same code, under any one of their names.
//! A function that ends by jumping to another leaves no frame. In both cases, the call in the
//! caller's source names a function that is not the next on the stack.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use paceline_host::observe::{CallPath, Frame};
use paceline_profile::names;

use super::symbol_table::SymbolTable;
use crate::sides::Which;
use crate::variant::sources::{Definition, Sources, Status, bare_name};

#[derive(Clone)]
enum Correction {
    /// The callee is really this function.
    Merged(Frame),
    /// This function is between the two.
    Jumped(Frame),
}

/// Returns the names that are gone from the paths, each with one that took its place.
pub fn correct(
    paths: &mut [CallPath],
    side: Which,
    sources: &Sources,
    symbols: &SymbolTable,
) -> BTreeMap<Arc<str>, Frame> {
    let (mut known, mut renamed) = (HashMap::new(), BTreeMap::new());
    for path in paths.iter_mut() {
        for depth in (1..path.frames.len()).rev() {
            let (caller, callee) = (&path.frames[depth - 1], &path.frames[depth]);
            if callee.is_inlined || caller.module.is_some() {
                continue;
            }
            let correction = known
                .entry((caller.clone(), callee.clone()))
                .or_insert_with(|| correction(caller, callee, side, sources, symbols));
            match correction.clone() {
                Some(Correction::Merged(frame)) => {
                    let wrong = Arc::clone(&path.frames[depth].function);
                    // Its closures have its name too.
                    for own in path.frames[depth..].iter_mut().filter(|it| it.function == wrong) {
                        *own = Frame { is_inlined: own.is_inlined, ..frame.clone() };
                    }
                    renamed.insert(wrong, frame);
                }
                Some(Correction::Jumped(frame)) => path.frames.insert(depth, frame),
                None => {}
            }
        }
    }
    if !renamed.is_empty() {
        let left = paths.iter().flat_map(|path| &path.frames).map(|frame| &frame.function);
        let left = HashSet::<_>::from_iter(left);
        renamed.retain(|name, _| !left.contains(name));
    }
    renamed
}

/// A method's call does not name its type. So where namesakes were merged on this side, the one
/// that ran is the one that the other side ran. Returns what [`correct`] does.
pub fn follow_other_side(
    paths: &mut [CallPath],
    others: &[CallPath],
    side: Which,
    sources: &Sources,
    symbols: &SymbolTable,
) -> BTreeMap<Arc<str>, Frame> {
    let functions = |paths: &[CallPath]| -> HashSet<Arc<str>> {
        paths.iter().flat_map(|path| &path.frames).map(|it| Arc::clone(&it.function)).collect()
    };
    let (here, there, mut renamed) = (functions(paths), functions(others), BTreeMap::new());
    for function in here.difference(&there) {
        let ran = |alias: &&str| {
            bare_name(alias) == bare_name(function)
                && there.contains(*alias)
                && !here.contains(*alias)
        };
        if let [alias] = Vec::from_iter(symbols.aliases(function).filter(ran))[..] {
            let frame = Frame { function: alias.into(), ..Frame::default() };
            let line = sources.definition(side, &frame).and_then(|it| first_line(&it, side));
            renamed.insert(Arc::clone(function), Frame { line, ..frame });
        }
    }
    for own in paths.iter_mut().flat_map(|path| &mut path.frames) {
        if let Some(frame) = renamed.get(&own.function) {
            *own = Frame { is_inlined: own.is_inlined, ..frame.clone() };
        }
    }
    renamed
}

fn correction(
    caller: &Frame,
    callee: &Frame,
    side: Which,
    sources: &Sources,
    symbols: &SymbolTable,
) -> Option<Correction> {
    let file = sources.file_of(side, caller)?;
    let line = file.line(side, caller.line.as_ref()?.1)?;
    let Call { path, is_method } = called_at(line, caller.column)?;
    let name = bare_name(path);
    // An inlined function would be the caller itself.
    if [callee, caller].iter().any(|it| bare_name(&it.function) == name) {
        return namesake(path, [caller, callee], symbols).filter(|_| callee.module.is_none());
    }
    let mut named = sources.named(side, name, sources.file_of(side, callee));
    if named.is_empty() {
        named = sources.named(side, name, Some(Rc::clone(&file)));
    }
    let definition = named.pop().filter(|_| named.is_empty());
    let frame_of = |function: &str| Frame {
        function: function.into(),
        line: definition.as_deref().and_then(|it| first_line(it, side)),
        ..Frame::default()
    };
    if let Some(alias) = symbols.aliases(&callee.function).find(|it| bare_name(it) == name) {
        return Some(Correction::Merged(frame_of(alias)));
    }
    let called = definition.as_deref()?;
    // No source names the `memset` or the `free` that the compiler ends a function with. The C
    // library adds underscores to its own names, so a call straight to it must be ruled out.
    let is_system = callee.module.is_some() || names::is_standard(&callee.function);
    let hides_an_edit =
        is_system && called.status != Status::Unedited && !callee.function.ends_with(name);
    let namesakes = Vec::from_iter(symbols.with_bare_name(name));
    let fitting = Vec::from_iter(namesakes.iter().copied().filter(|it| called.could_be(it, None)));
    let candidates = if fitting.len() == 1 { fitting } else { namesakes };
    match candidates[..] {
        [own] if called.mentions(bare_name(&callee.function)) || hides_an_edit => {
            Some(Correction::Jumped(frame_of(own)))
        }
        // A private function that was merged leaves no symbol behind.
        [] if !called.mentions(bare_name(&callee.function)) => {
            let kept = sources.definition(side, callee)?;
            let module = callee.function.rsplit_once("::").map(|(module, _)| module);
            let function = match module.filter(|_| Rc::ptr_eq(&kept.file, &called.file)) {
                Some(module) => format!("{module}::{name}"),
                None => name.to_owned(),
            };
            let is_trait_method = callee.function.starts_with('<');
            // A method's name may be that of any type's, and so proves little.
            let is_plausible = !is_trait_method && (!is_method || kept.shares_impl_with(called));
            is_plausible.then(|| Correction::Merged(frame_of(&function)))
        }
        _ => None,
    }
}

/// Where the call's last name fits, but its module or its type is that of another function.
fn namesake(
    path: &str,
    [caller, callee]: [&Frame; 2],
    symbols: &SymbolTable,
) -> Option<Correction> {
    let ending =
        format!("::{}", &path[path.rmatch_indices("::").nth(1).map_or(0, |it| it.0 + 2)..]);
    if [caller, callee].iter().any(|it| it.function.ends_with(&ending)) {
        return None;
    }
    let fitting = symbols.with_bare_name(bare_name(path)).filter(|it| it.ends_with(&ending));
    let [function] = Vec::from_iter(fitting)[..] else { return None };
    let frame = Frame { function: function.into(), ..Frame::default() };
    Some(match symbols.aliases(&callee.function).any(|it| it == function) {
        true => Correction::Merged(frame),
        false => Correction::Jumped(frame),
    })
}

fn first_line(definition: &Definition, side: Which) -> Option<(Arc<str>, u32)> {
    let file = definition.file.whole_paths[side].clone()?;
    Some((file, *definition.lines[side].as_ref()?.start() as u32))
}

struct Call<'a> {
    path: &'a str,
    is_method: bool,
}

/// A call such as `a::b::<T>(…)` that begins at this column.
fn called_at(line: &str, column: u32) -> Option<Call<'_>> {
    let (start, _) = line.char_indices().nth((column as usize).checked_sub(1)?)?;
    let rest = &line[start..];
    let (path, after) =
        rest.split_at(rest.find(|it: char| !it.is_alphanumeric() && !"_:".contains(it))?);
    let is_call = after.starts_with('(') || path.ends_with("::") && after.starts_with('<');
    let (path, is_method) = (path.trim_end_matches(':'), line[..start].ends_with('.'));
    (is_call && !path.is_empty()).then_some(Call { path, is_method })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_call_that_begins_at_the_column_counts() {
        let line = "é + a::b(x).sum::<u8>() + m!(y) + z";
        let found = [5, 13, 27, 35, 0, 99].map(|column| called_at(line, column));
        let found = found.map(|call| call.map(|it| (it.path, it.is_method)));
        assert_eq!(found, [Some(("a::b", false)), Some(("sum", true)), None, None, None, None]);
    }
}
