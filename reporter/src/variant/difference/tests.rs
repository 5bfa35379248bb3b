use super::*;

fn function(symbol: &str, code: &str, targets: &[usize]) -> Atom {
    Atom {
        kind: Kind::Function,
        symbols: vec![symbol.to_owned()],
        ..data(code.as_bytes(), targets)
    }
}

fn data(bytes: &[u8], targets: &[usize]) -> Atom {
    let references = targets.iter().map(|&target| Reference { target, ..Reference::default() });
    Atom { bytes: bytes.into(), references: references.collect(), ..Atom::default() }
}

/// The symbols of the head's changed functions. The first atom is `main`.
fn changed(base: Vec<Atom>, head: Vec<Atom>) -> Vec<String> {
    let mut programs = Sides { base, head }.map(|atoms| Program { atoms, ..Program::default() });
    Which::BOTH.into_iter().for_each(|side| programs[side].forget_locations());
    let folders = Sides { base: "/cache/build/00", head: "/cache/build/01" }.map(Path::new);
    pairing::mark_changes(&mut programs, &[folders]);
    let atoms = programs.head.atoms.into_iter().filter(|atom| atom.is_changed);
    atoms.flat_map(|atom| atom.symbols).collect()
}

/// An instance of the generic function `generic`, in the older mangling.
fn instance(hash: u8) -> String {
    format!("_ZN7generic17h{hash:016x}E")
}

#[test]
fn data_changes_those_that_refer_to_it_and_a_function_changes_only_itself() {
    let program = |number: u8, method: &str| {
        vec![
            function("main", "m", &[1, 4]),
            function("looks_up", "l", &[2]),
            data(b"a table that refers to itself", &[2, 3]),
            data(&[number], &[]),
            data(b"a vtable", &[5]),
            function("method", method, &[]),
        ]
    };
    assert!(changed(program(1, "x"), program(1, "x")).is_empty());
    assert_eq!(changed(program(1, "x"), program(2, "x")), ["looks_up"]);
    assert_eq!(changed(program(1, "x"), program(1, "y")), ["method"]);
}

#[test]
fn namesakes_are_told_apart_by_where_they_are_used_whatever_their_hashes() {
    let program = |hash: u8, codes: [&str; 2]| {
        let [first, second] = [0, 1].map(|it| function(&instance(hash + it as u8), codes[it], &[]));
        vec![function("main", "m", &[1, 2]), first, second]
    };
    assert!(changed(program(0, ["a", "b"]), program(8, ["a", "b"])).is_empty());
    assert_eq!(changed(program(0, ["a", "b"]), program(8, ["a", "a"])), [instance(9)]);
    assert_eq!(changed(program(0, ["a", "b"]), program(8, ["b", "a"])).len(), 2);
}

#[test]
fn a_caller_that_goes_to_another_function_is_what_changed() {
    for [fast, slow] in [["fast".into(), "slow".into()], [instance(1), instance(2)]] {
        let program = |callee| {
            vec![
                function("main", "m", &[1, 2, 3]),
                function("caller", "c", &[callee]),
                function(&fast, "f", &[]),
                function(&slow, "s", &[]),
            ]
        };
        assert_eq!(changed(program(2), program(3)), ["caller"]);
    }
}

#[test]
fn what_lies_behind_a_change_is_paired_by_name() {
    let base = vec![
        function("main", "old", &[1, 2]),
        function("kept", "k", &[]),
        function(&instance(1), "g", &[]),
    ];
    let head = vec![
        function("main", "new", &[1, 2, 3]),
        function("added", "k", &[]),
        function(&instance(2), "g", &[]),
        function("kept", "k", &[]),
    ];
    assert_eq!(changed(base, head), ["main", "added"]);
}

#[test]
fn variables_that_start_alike_are_still_two() {
    let program = |name| {
        vec![function("main", "m", &[1]), Atom { kind: Kind::Variable, ..function(name, "", &[]) }]
    };
    assert_eq!(changed(program("SHARED"), program("OWN")), ["main"]);
}

#[test]
fn panic_locations_and_the_sides_folders_are_no_difference() {
    let program = |text: &str, [line, column]: [u32; 2]| {
        let words = [0, text.len() as u64, u64::from(line) | u64::from(column) << 32];
        let record = data(words.map(u64::to_le_bytes).as_flattened(), &[2]);
        vec![function("main", "m", &[1]), record, data(text.as_bytes(), &[])]
    };
    let differ = |base: (_, _), head: (_, _)| {
        !changed(program(base.0, base.1), program(head.0, head.1)).is_empty()
    };
    assert!(!differ(("src/lib.rs", [3, 5]), ("src/moved.rs", [40, 9])));
    assert!(differ(("input.rs", [3, 0]), ("input.rs", [4, 0])));
    assert!(differ(("input.txt", [3, 5]), ("input.txt", [4, 5])));
    assert!(!differ(("/cache/build/00/a", [0; 2]), ("/cache/build/01/a", [0; 2])));
    assert!(differ(("/cache/build/00/a", [0; 2]), ("/cache/build/01/b", [0; 2])));
}

#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod compiled {
    use std::fs;
    use std::path::PathBuf;
    use std::process::Command;

    use super::*;

    /// Each `EDIT` is a number that differs between the sides.
    const SOURCE: &str = r#"
        use std::hint::black_box;
        mod data {
            static TABLE: [u64; 3] = [5, 7, EDIT];
            const ROWS: &[&[u32]] = &[&[1, 2, 3], &[4, 5, EDIT]];
            thread_local!(static LOCAL: std::cell::Cell<u64> = const { std::cell::Cell::new(EDIT) });
            #[inline(never)] pub fn table(n: usize) -> u64 { TABLE[n] }
            #[inline(never)] pub fn nested(n: usize) -> u64 { ROWS[n][n].into() }
            #[inline(never)] pub fn float(n: usize) -> u64 { (n as f64 * 1.EDIT) as u64 }
            #[inline(never)] pub fn text(n: usize) -> u64 { b"some text EDIT"[n].into() }
            #[inline(never)] pub fn local(n: usize) -> u64 { LOCAL.replace(n as u64) }
        }
        mod same {
            #[inline(never)] pub fn panics(n: usize) -> u64 { [1, 5, 2][n] }
            #[inline(never)] pub fn float(n: usize) -> u64 { (n as f64 * 2.7) as u64 }
            #[inline(never)] pub fn calls(n: usize) -> u64 { crate::data::table(n) + 1 }
            #[inline(never)] pub fn path(n: usize) -> u64 { b"FOLDER/data"[n].into() }
        }
        trait Shape { fn area(&self) -> u64; }
        impl Shape for u64 { #[inline(never)] fn area(&self) -> u64 { self * EDIT } }
        fn main() {
            use data::*;
            black_box([table, nested, float, text, local, same::panics, same::float, same::calls]);
            black_box((same::path as fn(usize) -> u64, &3_u64 as &dyn Shape));
        }"#;

    fn compile(folder: &Path, edit: u8, flags: &[&str]) -> PathBuf {
        fs::create_dir_all(folder).unwrap();
        let source = SOURCE.replace("EDIT", &edit.to_string());
        let source = source.replace("FOLDER", folder.to_str().unwrap());
        fs::write(folder.join("p.rs"), "\n".repeat(edit.into()) + &source).unwrap();
        let file = folder.join("p");
        let mut compiler = Command::new(Path::new(env!("CARGO")).with_file_name("rustc"));
        compiler.args(["p.rs", "--edition=2021", "-Awarnings", "-O", "-Csave-temps"]).args(flags);
        compiler.args([format!("-Cmetadata={edit}"), "--print=link-args=p.link".into()]);
        assert!(
            compiler.arg("--out-dir").arg(folder).current_dir(folder).status().unwrap().success()
        );
        file
    }

    #[test]
    fn the_difference_of_real_programs_is_just_what_was_edited() {
        let top = tempfile::tempdir().unwrap();
        let variants = [["-Ccodegen-units=16"], ["-Csymbol-mangling-version=v0"]];
        for (index, flags) in variants.iter().enumerate() {
            let [base, head] = [11, 13]
                .map(|edit| compile(&top.path().join(format!("{index}-{edit}")), edit, flags));
            let files = Sides { base: &*base, head: &head };
            let difference = Difference::of_files(files).unwrap();
            let mut expected = vec!["<u64 as p::Shape>::area".to_owned()];
            let edited = ["float", "local", "nested", "table", "text"];
            expected.extend(edited.map(|name| format!("p::data::{name}")));
            assert_eq!(Vec::from_iter(difference.changed_functions()), expected, "{flags:?}");
            assert!(difference.is_linked_alike);

            // Objects that are not the executable's must never pass for it.
            fs::copy(&base, &head).unwrap();
            let error = Difference::of_files(files).err().unwrap();
            assert!(error.to_string().contains("is in none of its objects"), "{error}");
        }
    }
}
