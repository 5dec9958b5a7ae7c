//! Imports run one way: a module uses only those before it.

use std::path::{Path, PathBuf};

/// The order of the table in docs/architecture.md.
const ORDER: &str = "error injection text pool cache source options scan value expr sink summary run infer";
/// An exported macro is named from the crate's root, wherever it is defined.
const MACROS: [(&str, &str); 1] = [("with_values", "value")];

fn place_of(name: &str) -> Option<usize> {
    let module = MACROS.iter().find(|(exported, _)| *exported == name).map_or(name, |(_, home)| home);
    ORDER.split(' ').position(|known| known == module)
}

/// The files of the module at `path`, without its unit tests.
fn files_of(path: &Path) -> Vec<PathBuf> {
    match path.read_dir() {
        _ if path.file_stem().is_some_and(|stem| stem == "tests") => Vec::new(),
        Ok(entries) => entries.flat_map(|entry| files_of(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.with_extension("rs")],
    }
}

/// The name after each `crate::`. It is empty for `crate::{`, which could hide any.
fn imports(text: &str) -> impl Iterator<Item = &str> {
    let code = text.lines().take_while(|line| !line.ends_with("mod tests {"));
    let paths = code.filter(|line| !line.trim_start().starts_with("//")).flat_map(|line| line.split("crate::").skip(1));
    paths.filter_map(|path| path.split(|character: char| !character.is_alphanumeric() && character != '_').next())
}

#[test]
fn no_module_imports_a_later_one() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut breaches = Vec::new();
    for module in include_str!("../lib.rs").lines().filter_map(|line| line.split_once("mod ")?.1.strip_suffix(';')) {
        let own_place = place_of(module).unwrap_or_else(|| panic!("{module} has no place in the order"));
        for file in files_of(&root.join(module)) {
            let text = std::fs::read_to_string(&file).unwrap();
            let later = imports(&text).filter(|name| place_of(name).is_none_or(|place| place > own_place));
            breaches.extend(later.map(|name| format!("{} imports crate::{name}", file.display())));
        }
    }
    assert!(breaches.is_empty(), "{breaches:#?}");
}
