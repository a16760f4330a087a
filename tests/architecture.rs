//! Rules on the structure of the source, which `docs/architecture.md` describes.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

/// Each module may import only those before it.
const LAYERS: [&str; 12] = [
    "util",
    "slurm",
    "site",
    "limits",
    "solver",
    "question",
    "search",
    "check",
    "explain",
    "assistant",
    "render",
    "cli",
];

/// The path and the text, without comment lines, of each Rust file below `directory`.
fn read_sources(directory: &Path) -> Vec<(PathBuf, String)> {
    let mut sources = Vec::new();
    for entry in fs::read_dir(directory).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            sources.extend(read_sources(&path));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let text = fs::read_to_string(&path).unwrap();
            let code_lines = text
                .lines()
                .filter(|line| !line.trim_start().starts_with("//"));
            sources.push((path, code_lines.collect::<Vec<_>>().join("\n")));
        }
    }
    sources
}

fn take_identifier(text: &str) -> &str {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
        .next()
        .unwrap_or("")
}

/// The top-level modules that `code` names, in a file that is `depth` modules below the crate root.
fn list_imported_modules(code: &str, depth: usize) -> Vec<&str> {
    let root_prefixes = ["crate::".to_owned(), "super::".repeat(depth)];
    let paths = root_prefixes
        .iter()
        .flat_map(|prefix| code.split(prefix.as_str()).skip(1));
    let modules = paths.flat_map(|path| match path.strip_prefix('{') {
        Some(group) => group
            .split([';'])
            .take(1)
            .flat_map(|group| group.split(','))
            .collect(),
        None => vec![path],
    });
    modules
        .map(|path| take_identifier(path.trim_start()))
        .filter(|name| LAYERS.contains(name))
        .collect()
}

#[test]
fn import_scanner_finds_every_form_of_path() {
    let code =
        "use crate::{cli, render::Part};\nfn f() { super::super::site::known(); super::limits(); }";
    assert_eq!(list_imported_modules(code, 2), ["cli", "render", "site"]);
}

#[test]
fn no_module_imports_a_later_layer() {
    let mut entries: Vec<_> = fs::read_dir("src")
        .unwrap()
        .map(|entry| entry.unwrap().file_name())
        .collect();
    entries.retain(|name| {
        !LAYERS
            .iter()
            .chain(&["lib.rs", "main.rs"])
            .any(|known| name == known)
    });
    assert!(entries.is_empty(), "not in LAYERS: {entries:?}");

    let mut upward_imports = Vec::new();
    for (index, layer) in LAYERS.iter().enumerate() {
        for (path, code) in read_sources(&Path::new("src").join(layer)) {
            let depth = path.components().count() - 1 - usize::from(path.ends_with("mod.rs"));
            // In an inline test module, `super` is one level deeper.
            let (main_code, test_code) = code
                .split_once("#[cfg(test)]\nmod tests {")
                .unwrap_or((&code, ""));
            let modules = [
                list_imported_modules(main_code, depth),
                list_imported_modules(test_code, depth + 1),
            ];
            let later_layers = modules
                .into_iter()
                .flatten()
                .filter(|module| LAYERS[index + 1..].contains(module));
            upward_imports
                .extend(later_layers.map(|module| format!("{} imports {module}", path.display())));
        }
    }
    assert_eq!(upward_imports, [""; 0]);
}

#[test]
fn each_type_name_is_defined_once() {
    let mut definitions = BTreeMap::<String, Vec<PathBuf>>::new();
    for (path, code) in ["src", "facts/src", "index-build/src"]
        .iter()
        .flat_map(|root| read_sources(Path::new(root)))
    {
        for line in code.lines().filter(|line| !line.starts_with(' ')) {
            let mut words = line.split(' ').skip_while(|word| word.starts_with("pub"));
            if let (Some("struct" | "enum" | "trait" | "type"), Some(name)) =
                (words.next(), words.next())
            {
                definitions
                    .entry(take_identifier(name).to_owned())
                    .or_default()
                    .push(path.clone());
            }
        }
    }
    assert!(definitions.len() > 200, "{} types", definitions.len());
    definitions.retain(|_, paths| paths.len() > 1);
    assert!(definitions.is_empty(), "{definitions:#?}");
}
