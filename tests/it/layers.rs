//! A module imports only from those above it in the table of `ARCHITECTURE.md`.

use regex::Regex;

use crate::support::repository;

#[test]
fn imports_follow_the_order_of_the_architecture() {
    let architecture = std::fs::read_to_string(repository("ARCHITECTURE.md")).unwrap();
    let row = Regex::new(r"(?m)^\| `(\w+)` \|").unwrap();
    let order: Vec<&str> = row.captures_iter(&architecture).map(|row| row.extract::<1>().1[0]).collect();
    let rank = |module: &str| {
        order
            .iter()
            .position(|known| *known == module)
            .unwrap_or_else(|| panic!("{module} is not in the table"))
    };
    let (import, source) = (Regex::new(r"\bcrate::(\w+)").unwrap(), repository("src"));
    let mut upward = Vec::new();
    for path in ignore::Walk::new(&source).map(|entry| entry.unwrap().into_path()) {
        let name = path.strip_prefix(&source).unwrap().to_str().unwrap();
        let Some(module) = name.strip_suffix(".rs").and_then(|name| name.split('/').next()) else { continue };
        if ["lib", "main"].contains(&module) {
            continue;
        }
        for found in import.captures_iter(&std::fs::read_to_string(&path).unwrap()) {
            if rank(&found[1]) > rank(module) {
                upward.push(format!("{name} imports {}", &found[1]));
            }
        }
    }
    assert!(upward.is_empty(), "{upward:#?}");
}
