//! Runs whose spans repeat their history: what they take, and that every promise holds for their chunks.

use super::*;
use crate::support::assert_has;
use crate::support::long_run::LongRun;

/// 30 turns, which send 19 MB and say 1.2 MB. Their last histories are longer than zstd's window.
fn long_run(number: u64) -> LongRun {
    LongRun::new(number, 30, 40_000)
}

/// Quick to send, with 8 long spans.
fn short_long_run(number: u64) -> LongRun {
    LongRun::new(number, 10, 20_000)
}

fn shown(project: &Project, number: u64) -> Value {
    project.json(&["show", &Trace::id(number), "--full"])
}

fn store_bytes(project: &Project) -> u64 {
    files_under(&project.path(".tracemend")).iter().map(|file| file.metadata().unwrap().len()).sum()
}

/// Everything in the segments' zstd frames.
fn unpacked(project: &Project) -> String {
    let mut plain = Vec::new();
    for content in files(project, "parquet").iter().map(|file| std::fs::read(file).unwrap()) {
        for start in memchr::memmem::find_iter(&content, &[0x28, 0xb5, 0x2f, 0xfd]) {
            let mut frame = zstd::Decoder::new(&content[start..]).unwrap().single_frame();
            // Other bytes may look like the start of a frame.
            let _ = std::io::copy(&mut frame, &mut plain);
        }
    }
    String::from_utf8_lossy(&plain).into_owned()
}

#[test]
fn one_request_takes_about_its_distinct_content_in_the_log_and_in_a_segment() {
    let (project, run) = (Project::new(), long_run(0));
    let serving = project.serve(&[]);
    serving.send(&run.spans);
    serving.kill();
    serving.wait();
    assert!(store_bytes(&project) < 2 * run.distinct_bytes, "{}", store_bytes(&project));
    run.assert_is(&shown(&project, 0));

    project.serve(&[]).stop();
    assert!(store_bytes(&project) < 2 * run.distinct_bytes, "{}", store_bytes(&project));
    run.assert_is(&shown(&project, 0));
}

#[test]
fn so_does_a_run_that_comes_over_many_log_files_among_other_runs() {
    let (project, run) = (Project::new(), long_run(0));
    for (number, batch) in (1..).zip(run.spans.chunks(4)) {
        project.import(&[batch, &healthy(number).spans()].concat());
    }
    assert!(store_bytes(&project) < 3 * run.distinct_bytes, "{}", store_bytes(&project));
    run.assert_is(&shown(&project, 0));
    assert_eq!(stored(&project)[1..], whole(1..=16));
    assert_has(&project.import(&run.spans).stdout, "0 new, 61 repeated");
}

#[test]
fn a_crash_while_its_pieces_are_merged_loses_and_doubles_nothing() {
    let run = short_long_run(0);
    for place in ["compact-before-publish", "compact-after-publish"] {
        let project = Project::new();
        // Each has one of the three longest histories, so the third makes a merge due.
        project.import(&run.spans[..16]);
        project.import(&run.spans[16..18]);
        let serving = project.serve_with_env(&[], &[("FAILPOINTS", &format!("{place}=return(crash)"))]);
        serving.send(&run.spans[18..]);
        assert_eq!(serving.wait().status, None, "{place}");
        run.assert_is(&shown(&project, 0));

        project.serve(&[]).stop();
        assert_eq!(stored(&project), [(Trace::id(0), 21)]);
        run.assert_is(&shown(&project, 0));
    }
}

#[test]
fn its_chunks_go_with_it_and_those_of_another_run_stay() {
    let (first, second) = (short_long_run(0), short_long_run(100));
    let query = format!("run:{}", Trace::id(0));
    for command in
        [&["prune", "--before", "2026-12-21T00:01:00Z"][..], &["delete", "--where", &query, "--yes"]]
    {
        let project = Project::with(&[&first.spans[..], &second.spans].concat());
        // Of each result, a stretch that is short enough not to be cut.
        let traces_left = |run: &LongRun| {
            let text = unpacked(&project);
            run.results.iter().filter(|result| text.contains(&result[5_000..5_016])).count()
        };
        assert_eq!((traces_left(&first), traces_left(&second)), (10, 10));
        project.ok(command);
        assert_eq!((traces_left(&first), traces_left(&second)), (0, 10));
        second.assert_is(&shown(&project, 100));
    }
}

#[test]
fn it_is_searched_and_read_again_under_a_new_mapping() {
    let mut run = short_long_run(0);
    // Only the model calls tell of the tools now.
    run.spans.retain(|span| !span.span.name.starts_with("execute_tool"));
    run.spans[9].span.attributes.push(crate::support::traces::attribute("app.model", "renamed"));
    let project = Project::with(&run.spans);
    let count = |query: &str| project.json(&["runs", "--where", query])["runs"].as_array().unwrap().len();
    assert_eq!((count("page8of0"), count("page8of1")), (1, 0));

    let before = shown(&project, 0);
    project.write("tracemend.toml", "[attributes]\nmodel = 'app.model'");
    let after = shown(&project, 0);
    let column = |shown: &Value, key: &str| {
        Vec::from_iter(shown["steps"].as_array().unwrap().iter().map(|step| step[key].clone()))
    };
    assert!(column(&after, "arguments") == column(&before, "arguments"));
    assert!(column(&after, "name").contains(&"renamed".into()));
}

#[test]
fn damage_to_its_chunks_is_named_and_leaves_the_counts() {
    let project = Project::with(&short_long_run(0).spans);
    let file = files(&project, "parquet").remove(0);
    let manifest: Value =
        serde_json::from_slice(&std::fs::read(file.with_file_name("manifest.json")).unwrap()).unwrap();
    let end_of_chunks = manifest["manifest"]["segments"][0]["tail_start"].as_u64().unwrap() as usize;
    change_file(&file, |content| content[end_of_chunks - 5] ^= 1);
    assert_eq!(stored(&project), [(Trace::id(0), 21)]);
    assert_has(&project.error(&["show", &Trace::id(0)]), "the content at byte");
    let doctor = project.run(&["doctor"]).exits(1);
    assert_has(&(doctor.stdout + &doctor.stderr), "the content at byte");
}

#[test]
fn under_content_none_nothing_of_it_is_kept() {
    let (project, run) = (Project::new(), short_long_run(0));
    let serving = project.serve(&["--content", "none"]);
    serving.send(&run.spans);
    serving.stop();
    assert_eq!(stored(&project), [(Trace::id(0), 21)]);
    let text = unpacked(&project);
    assert!(text.contains("gen_ai.operation.name") && !text.contains("page3of0"));
}
