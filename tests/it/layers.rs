//! A module imports only from those above it in the table of `ARCHITECTURE.md`, and no files import each other in a
//! circle. Test code is exempt from both.

use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;

use crate::support::repository;

/// A file under `src/`, by its module's path, such as `["tables", "cache"]` for `tables/cache/mod.rs`.
type ModulePath = Vec<String>;
type Imports = BTreeMap<ModulePath, BTreeSet<ModulePath>>;

/// Each file's code, without its comments and its tests.
fn sources() -> BTreeMap<ModulePath, String> {
    let comment = Regex::new(r"(?m)^\s*//.*$").unwrap();
    let test_module = Regex::new(r"#\[cfg\(test\)\]\s*(?:pub )?mod (\w+);").unwrap();
    let (root, mut sources, mut test_files) = (repository("src"), BTreeMap::new(), Vec::new());
    for file in ignore::Walk::new(&root).map(|entry| entry.unwrap().into_path()) {
        let Some(name) = file.strip_prefix(&root).unwrap().to_str().unwrap().strip_suffix(".rs") else {
            continue;
        };
        let path: ModulePath = name.trim_end_matches("/mod").split('/').map(String::from).collect();
        let text = std::fs::read_to_string(&file).unwrap();
        for module in test_module.captures_iter(&text) {
            test_files.push([path.clone(), vec![module[1].into()]].concat());
        }
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        sources.insert(path, comment.replace_all(code, "").into_owned());
    }
    sources.retain(|path, _| {
        !["lib", "main"].contains(&&*path[0]) && !test_files.iter().any(|test| path.starts_with(test))
    });
    sources
}

/// For each file, the files that its paths name. `crate::store::Store` names `store/mod.rs`, which re-exports it.
fn imports(sources: &BTreeMap<ModulePath, String>) -> Imports {
    // `$crate` in a macro is a path of whoever calls the macro.
    let path = Regex::new(r"(?:^|[^\w$:])((?:\w+::)+)(?:\{([^;]*)\}|(\w+))").unwrap();
    let mut imports = Imports::new();
    for (file, code) in sources {
        for found in path.captures_iter(code) {
            let items = found.get(2).or(found.get(3)).unwrap().as_str();
            for item in items.split(',') {
                let mut target = file.clone();
                for segment in found[1].split_terminator("::").chain(item.trim().split("::")) {
                    match segment {
                        "crate" => target.clear(),
                        "super" => drop(target.pop()),
                        "self" => {}
                        name => target.push(name.into()),
                    }
                }
                let named = (1..=target.len())
                    .rev()
                    .map(|length| &target[..length])
                    .find(|it| sources.contains_key(*it));
                imports
                    .entry(file.clone())
                    .or_default()
                    .extend(named.filter(|named| named != file).map(Vec::from));
            }
        }
    }
    imports
}

/// Takes away the files that import nothing or that nothing imports, again and again. Only circles remain, and the
/// files between them.
fn files_in_circles(mut imports: Imports) -> Vec<String> {
    loop {
        let before = imports.len();
        let left: BTreeSet<ModulePath> = imports.keys().cloned().collect();
        let imported: BTreeSet<ModulePath> = imports.values().flatten().cloned().collect();
        imports.retain(|file, targets| imported.contains(file) && !targets.is_disjoint(&left));
        if imports.len() == before {
            return imports.keys().map(|file| file.join("/")).collect();
        }
    }
}

#[test]
fn imports_follow_the_order_of_the_architecture() {
    let architecture = std::fs::read_to_string(repository("ARCHITECTURE.md")).unwrap();
    let row = Regex::new(r"(?m)^\| `(\w+)` \|").unwrap();
    let order: Vec<String> = row.captures_iter(&architecture).map(|row| row[1].to_owned()).collect();
    let rank = |file: &ModulePath| {
        order
            .iter()
            .position(|module| *module == file[0])
            .unwrap_or_else(|| panic!("{} is not in the table", file[0]))
    };
    let mut upward = Vec::new();
    for (file, targets) in imports(&sources()) {
        let later = targets.iter().filter(|target| rank(target) > rank(&file));
        upward.extend(later.map(|target| format!("{} imports {}", file.join("/"), target.join("/"))));
    }
    assert!(upward.is_empty(), "{upward:#?}");
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    assert_eq!(files_in_circles(imports(&sources())), [""; 0]);
}

#[test]
fn a_circle_through_a_re_export_is_found() {
    let file = |path: &str, code: &str| (path.split('/').map(String::from).collect(), code.to_owned());
    let sources = BTreeMap::from([
        file("shop", "mod cart; mod price; pub use self::cart::Cart; pub struct Item;"),
        file("shop/cart", "use super::{Item, price::Price};"),
        file("shop/price", "use std::fmt;"),
        file("till", "use crate::shop::Cart;"),
    ]);
    assert_eq!(files_in_circles(imports(&sources)), ["shop", "shop/cart"]);
}
