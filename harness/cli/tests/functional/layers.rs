//! The modules of `finale` import only the layers above them in docs/architecture.md.

use std::{collections::BTreeSet, fs, path::Path};

use crate::support::in_repository;

fn documented_layers() -> Vec<String> {
    let page = fs::read_to_string(in_repository("docs/architecture.md")).unwrap();
    let section = page.split("\n## ").find(|section| section.starts_with("Layers")).unwrap();
    let names = section.lines().filter_map(|line| line.strip_prefix("| `")?.split('`').next());
    names.map(str::to_owned).collect()
}

/// The first name of each path that starts at the crate's root, in a module `depth` below it.
fn imports(source: &str, depth: usize) -> BTreeSet<String> {
    let code = String::from_iter(source.lines().filter(|line| !line.trim().starts_with("//")));
    let name = |text: &str| {
        String::from_iter(text.trim().chars().take_while(|c| c.is_alphanumeric() || *c == '_'))
    };
    // A test module inside the file is one level deeper.
    let (outer, tests) = code.split_once("mod tests {").unwrap_or((&code, ""));
    let (from_outer, from_tests) = ("super::".repeat(depth), "super::".repeat(depth + 1));
    let paths = (code.split("crate::").skip(1))
        .chain(outer.split(&from_outer).skip(1))
        .chain(tests.split(&from_tests).skip(1));
    let mut names = BTreeSet::new();
    for path in paths {
        names.insert(name(path));
        let mut nesting = 0;
        for (at, character) in path.char_indices().take_while(|_| path.starts_with('{')) {
            nesting += i32::from(character == '{') - i32::from(character == '}');
            match (nesting, character) {
                (0, _) => break,
                (1, '{' | ',') => drop(names.insert(name(&path[at + 1..]))),
                _ => {}
            }
        }
    }
    names.remove("");
    names
}

fn imports_below(path: &Path, depth: usize) -> BTreeSet<String> {
    if path.is_dir() {
        let entries = fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path());
        let depth_of = |entry: &Path| depth + usize::from(!entry.ends_with("mod.rs"));
        entries.flat_map(|entry| imports_below(&entry, depth_of(&entry))).collect()
    } else if path.extension().is_some_and(|extension| extension == "rs") {
        imports(&fs::read_to_string(path).unwrap(), depth)
    } else {
        BTreeSet::new()
    }
}

#[test]
fn every_way_to_name_another_layer_is_seen() {
    let source = "use crate::{a::{x, y}, b};\n// crate::no\nuse super::near;\n\
        fn f() { crate::c::g(); super::super::d::h() }";
    assert_eq!(Vec::from_iter(imports(source, 2)), ["a", "b", "c", "d"]);
}

#[test]
fn the_page_lists_every_module() {
    let entries = fs::read_dir(in_repository("harness/finale/src")).unwrap();
    let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    assert_eq!(
        BTreeSet::from_iter(names.filter(|name| name != "lib.rs")),
        BTreeSet::from_iter(documented_layers())
    );
}

#[test]
fn a_layer_imports_only_those_above_it() {
    let layers = documented_layers();
    for (position, layer) in layers.iter().enumerate() {
        let mut imports = imports_below(&in_repository("harness/finale/src").join(layer), 1);
        imports.retain(|name| !layers[..=position].contains(name));
        assert!(imports.is_empty(), "{layer} imports {imports:?}");
    }
}
