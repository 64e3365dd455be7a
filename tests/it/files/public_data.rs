//! Files that other tools really saved.

use crate::support::{Project, assert_has, shared};

#[test]
#[ignore = "needs ../shared"]
fn real_exports_give_their_span_counts() {
    for (file, summary) in [
        ("agentevals/helm.json.gz", "Spans: 96 new"),
        ("agentevals/helm_2.json.gz", "Spans: 72 new"),
        ("agentevals/tempo_export_with_batches.json.gz", "Spans: 86 new"),
        ("agent-prism/rag_earnings_agent.json.gz", "Spans: 18 new"),
        ("agent-prism/smol_deep_research_agent.json.gz", "Spans: 8 new"),
        ("otlp-examples/trace.json", "Spans: 1 new"),
        ("otlp-examples/logs.json", "Log records: 1 new"),
    ] {
        assert_has(&Project::new().ok(&["import", &shared(&format!("data/exports/{file}"))]), summary);
    }
    // One of the files has only spans without ids.
    assert_has(&Project::new().run(&["import", &shared("data/exports")]).exits(1).stdout, "Spans: 281 new");
}

#[test]
#[ignore = "needs ../shared"]
fn the_file_with_empty_ids_is_refused_for_that_reason() {
    let error =
        Project::new().error(&["import", &shared("data/exports/otlp-examples/file-exporter-traces.jsonl")]);
    assert_has(&error, "trace id");
    assert_has(&error, "empty");
}

#[test]
#[ignore = "needs ../shared"]
fn the_samples_of_other_tools_files_give_their_runs() {
    let read = |name: &str| std::fs::read(shared(&format!("faults/readings/{name}.json"))).unwrap();
    let cases: serde_json::Value = serde_json::from_slice(&read("expected")).unwrap();
    for name in
        ["file-cloudwatch-spans", "file-langfuse-download", "file-langsmith-runs", "file-python-sdk-json"]
    {
        let project = Project::new();
        project.write("sample", read(name));
        project.ok(&["import", "sample"]);
        let [run] = &project.runs()[..] else { panic!("{name} is not one run") };
        let expected = cases[name]["expect"].as_object().unwrap();
        for (field, value) in expected.iter().filter(|(field, _)| !["exit", "runs"].contains(&field.as_str()))
        {
            assert_eq!(&run[field], value, "{field} of {name}");
        }
    }
}
