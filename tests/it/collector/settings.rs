//! Privacy settings are found from anywhere, remembered by the store, and taken up while `serve` runs.

use super::*;
use crate::support::{Output, assert_has, eventually};

const MASKING: &str = "[privacy]\nmask = ['Falcon-\\d+']\n";

fn secret_run(number: u64) -> Vec<Span> {
    Trace::new(number, "v1").root("app.release", "r7").turn("search", "{}", "Falcon-7 met Heron-9").spans()
}

fn shown(project: &Project, number: u64) -> String {
    project.ok(&["show", &Trace::id(number), "--format", "json"])
}

fn import_from(project: &Project, folder: &str, args: &[&str]) -> Output {
    let (file, store) =
        (project.write("in.pb", traces::protobuf(&secret_run(0))), project.path(".tracemend"));
    let mut command =
        project.command(&["import", file.to_str().unwrap(), "--store", store.to_str().unwrap()]);
    Output::of(command.args(args).current_dir(project.path(folder)))
}

#[test]
fn the_settings_are_found_from_a_subfolder_and_beside_the_store() {
    let elsewhere = Project::new();
    for folder in ["agent/tools", elsewhere.path("").to_str().unwrap()] {
        let project = Project::new();
        project.write("tracemend.toml", MASKING);
        project.write("agent/tools/search.py", "");
        import_from(&project, folder, &[]).exits(0);
        assert_has(&shown(&project, 0), "] met Heron-9");
    }
}

#[test]
fn a_writer_with_weaker_settings_is_refused_until_the_user_says_so() {
    for (settings, lacking) in [
        (MASKING, "a rule under privacy.mask"),
        ("[privacy]\nmask_keys = ['ssn', 'iban']", "2 rules under privacy.mask_keys"),
        ("[privacy]\ncontent = 'none'", "content = \"none\""),
    ] {
        let project = Project::new();
        project.write("private.toml", settings);
        project.serve(&["--config", "private.toml"]).stop();
        assert!(!project.read(".tracemend/privacy.json").contains("Falcon"));

        let refusal = import_from(&project, "", &[]).exits(2).stderr;
        for part in [lacking, "private.toml", "--weaken-privacy"] {
            assert_has(&refusal, part);
        }
        assert_has(&project.error(&["serve", "--grpc", "0", "--http", "0"]), lacking);
        assert_has(&project.error(&["runs"]), "holds no runs");

        import_from(&project, "", &["--weaken-privacy"]).exits(0);
        import_from(&project, "", &[]).exits(0);
        assert_has(&shown(&project, 0), "Falcon-7");
    }
}

#[test]
fn a_rule_that_cannot_be_used_is_not_remembered() {
    let project = Project::new();
    project.write("tracemend.toml", "[privacy]\nmask = ['(']");
    assert_has(&import_from(&project, "", &[]).exits(2).stderr, "not a valid regular expression");
    project.write("tracemend.toml", MASKING);
    import_from(&project, "", &[]).exits(0);
}

#[test]
fn serve_names_its_file_and_takes_up_changes_but_never_hides_less() {
    let project = Project::new();
    let serving = project.serve(&[]);
    assert_has(&serving.greeting, "Settings: the defaults");
    let change = |settings: &str, says: &str| {
        let earlier = serving.log().matches(says).count();
        project.write("tracemend.toml", settings);
        eventually(says, || serving.log().matches(says).count() > earlier);
    };

    change(&format!("{MASKING}[attributes]\nversion = 'app.release'"), "took up the settings");
    serving.send(&secret_run(0));
    assert_has(&shown(&project, 0), "] met Heron-9");
    assert_eq!(serving.get("/api/v1/runs", &[]).json()["runs"][0]["harness_version"], "r7");

    change("[privacy", "keeping the old settings");
    change("[privacy]\nmask = ['Heron-\\d+']", "still hold too");
    serving.send(&secret_run(1));
    assert_has(&shown(&project, 1), "] met [masked:");

    change("[privacy]\ncontent = 'none'", "still hold too");
    serving.send(&secret_run(2));
    assert!(!shown(&project, 2).contains(" met "));
    serving.stop();
    let serving = project.serve(&["--weaken-privacy"]);
    assert_has(&serving.greeting, project.path("tracemend.toml").canonicalize().unwrap().to_str().unwrap());
}

#[test]
fn serve_warns_when_another_writer_makes_the_store_stricter() {
    let project = Project::new();
    let serving = project.serve(&[]);
    import_from(&project, "", &["--content", "none"]).exits(0);
    eventually("it warns", || serving.log().contains("has given the store content = \"none\""));
}
