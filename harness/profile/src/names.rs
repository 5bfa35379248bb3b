//! Names and locations of functions that stay the same from one build and machine to the next.

use std::path::{Component, Path, PathBuf};

use paceline_model::Location;

/// The last frame of a stack whose thread was in the kernel.
pub const KERNEL: &str = "[kernel]";
/// The last frame of a stack whose thread was off the CPU.
pub const WAITING: &str = "[waiting]";

/// The function that code without a symbol is charged to.
pub fn unresolved(module: Option<&str>) -> String {
    module.map_or_else(|| "[unresolved]".to_owned(), |module| format!("[unresolved in {module}]"))
}

/// A symbol as its source spells it, without the hash. A closure takes its function's name.
///
/// The name is empty for a closure whose debug information does not say what it is in.
pub fn function(symbol: &str) -> String {
    let name = match rustc_demangle::try_demangle(symbol) {
        Ok(name) if symbol.starts_with("_R") => without_arguments(&format!("{name:#}")),
        Ok(name) => format!("{name:#}"),
        // A C function, less any `.part.0` or `@GLIBC_2.2.5`, or a name from line tables alone.
        Err(_) => symbol.split(['.', '@', '<']).next().unwrap_or_default().to_owned(),
    };
    let mut name = name.as_str();
    while name.ends_with('}') {
        name = name.rsplit_once("::{").map_or("", |(outer, _)| outer);
    }
    name.to_owned()
}

/// Merges the instances of a generic function, whose arguments can hold numbered closures.
fn without_arguments(name: &str) -> String {
    let name = name.replace("->", "→");
    let mut kept = String::new();
    let mut depth = 0;
    for character in name.chars() {
        let follows_path =
            kept.ends_with(|last: char| last.is_alphanumeric() || "_:".contains(last));
        match character {
            '<' if depth > 0 || follows_path => {
                depth += 1;
                kept.truncate(kept.trim_end_matches("::").len());
            }
            '>' if depth > 0 => depth -= 1,
            _ if depth == 0 => kept.push(character),
            _ => {}
        }
    }
    // `<Type>::method` is `Type::method` under the other mangling.
    match kept.strip_prefix('<').and_then(|rest| rest.split_once('>')) {
        Some((own_type, method))
            if !own_type.contains([' ', '<', '[']) && own_type.contains("::") =>
        {
            format!("{own_type}{method}")
        }
        _ => kept.replace('→', "->"),
    }
}

/// Whether every crate that the name mentions, outside generic arguments, is Rust's own.
pub fn is_standard(name: &str) -> bool {
    const CRATES: [&str; 5] = ["core", "alloc", "std", "hashbrown", "__rustc"];
    let is_path = |character: char| character.is_alphanumeric() || "_:".contains(character);
    let mut crates = name.split(|it| !is_path(it)).filter_map(|path| path.split_once("::"));
    match crates.next() {
        // Only Rust itself can give a primitive type a method, as in `<u64>::pow`.
        Some(("", _)) => name.starts_with('<'),
        Some((first, _)) if !name.starts_with('<') => CRATES.contains(&first),
        Some((first, _)) => {
            CRATES.contains(&first)
                && crates.all(|(other, _)| other.is_empty() || CRATES.contains(&other))
        }
        None => false,
    }
}

/// Whether the function is part of the harness, which is where a benchmark's own stack begins.
pub fn is_harness(name: &str) -> bool {
    // Stored runs have the loops under the first of these names.
    const CRATES: [&str; 6] = [
        "paceline::",
        "paceline_bencher::",
        "paceline_criterion::",
        "paceline_divan::",
        "paceline_libtest::",
        "paceline_worker::",
    ];
    CRATES.iter().any(|prefix| name.trim_start_matches('<').starts_with(prefix))
}

/// The path within the standard library's sources, if that is where the file is.
pub fn in_standard_library(file: &str) -> Option<&str> {
    let as_shipped = || Some(file.strip_prefix("/rustc/")?.split_once('/')?.1);
    let installed = || Some(file.split_once("/rustlib/src/rust/")?.1);
    as_shipped().or_else(installed).or_else(|| file.strip_prefix("/rust/deps/"))
}

/// A source file's place, told without anything that is particular to this machine.
pub fn locate(file: &str, line: Option<u32>, root: Option<&Path>) -> Location {
    let path = without_dots(Path::new(file));
    let whole = path.to_string_lossy();
    let after_folder = |marker| Some(whole.split_once(marker)?.1.split_once('/')?.1);
    let foreign = in_standard_library(&whole)
        .or_else(|| after_folder("/registry/src/"))
        .or_else(|| Some(whole.split_once("/git/checkouts/")?.1));
    let own = root.and_then(|root| match path.strip_prefix(root) {
        Ok(relative) => Some(relative),
        // A path that `--remap-path-prefix` has made relative already.
        Err(_) => (path.is_relative() && root.join(&path).is_file()).then_some(&*path),
    });
    let (file, in_repository) = match (foreign, own) {
        (Some(foreign), _) => (foreign.to_owned(), false),
        (None, Some(own)) if !own.starts_with("target") => (own.to_string_lossy().into(), true),
        _ => (path.file_name().unwrap_or_default().to_string_lossy().into(), false),
    };
    Location { file, line, in_repository }
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if plain.file_name().is_some() => drop(plain.pop()),
            other => plain.push(other),
        }
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_manglings_give_the_name_in_the_source() {
        for (symbol, name) in [
            ("_ZN6parser8validate17h0123456789abcdefE", "parser::validate"),
            ("_ZN6parser8validate17h0123456789abcdefE.llvm.123", "parser::validate"),
            ("_ZN1a1f28_$u7b$$u7b$closure$u7d$$u7d$17h0123456789abcdefE", "a::f"),
            ("_RNCNCNvCs1234_1a1f00", "a::f"),
            ("_RINvCs1234_1a1fhE", "a::f"),
            ("_RNvMCs1234_1aINtCs1234_1a4TreehE6insert", "a::Tree::insert"),
            ("_int_free.part.0", "_int_free"),
            ("fold<u64, {closure_env#0}>", "fold"),
            ("{closure#0}", ""),
        ] {
            assert_eq!(function(symbol), name, "{symbol}");
        }
        assert_eq!(
            without_arguments("<a::Map<fn(u8) -> u8, a::f::{closure#1}> as a::Step>::next::<u8>"),
            "<a::Map as a::Step>::next"
        );
    }

    #[test]
    fn a_users_impl_of_a_standard_trait_is_the_users() {
        for (name, standard) in [
            ("core::ptr::drop_in_place<app::Tree>", true),
            ("<alloc::vec::Vec<T> as core::ops::drop::Drop>::drop", true),
            ("<u64 as core::ops::Add>::add", true),
            ("<app::Tree as core::clone::Clone>::clone", false),
            ("<alloc::vec::Vec<T> as app::Encode>::encode", false),
            ("app::core::run", false),
            ("malloc", false),
            ("<u64>::unchecked_add", true),
            ("<[T]>::len", true),
        ] {
            assert_eq!(is_standard(name), standard, "{name}");
        }
    }

    #[test]
    #[cfg(unix)]
    fn locations_are_never_absolute() {
        for (file, shown, in_repository) in [
            ("/home/ann/app/benches/../src/lib.rs", "src/lib.rs", true),
            ("/home/ann/app/target/release/build/out/table.rs", "table.rs", false),
            (
                "/home/ann/app/.cargo/registry/src/index-1/itoa-1.0/src/lib.rs",
                "itoa-1.0/src/lib.rs",
                false,
            ),
            ("/rustc/59807616e/library/core/src/cmp.rs", "library/core/src/cmp.rs", false),
            ("/home/ann/application/main.rs", "main.rs", false),
        ] {
            let location = locate(file, Some(3), Some(Path::new("/home/ann/app")));
            assert_eq!((location.file.as_str(), location.in_repository), (shown, in_repository));
        }
    }
}
