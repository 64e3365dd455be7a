use std::process::Command;

use tonic::Code;

use self::proto::query_client::QueryClient;
use self::proto::*;
use super::{QUERY_ERROR, sample};
use crate::support::{Output, assert_has, python, repository};

mod proto {
    tonic::include_proto!("tracemend.query.v1");
}

#[test]
fn either_port_answers_every_question() {
    let project = sample();
    let serving = project.serve(&[]);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    for address in [&serving.grpc, &serving.http] {
        runtime.block_on(ask_everything(address));
    }
}

async fn ask_everything(address: &str) {
    let mut client = QueryClient::connect(format!("http://{address}")).await.unwrap();
    let listed = client.list_findings(ListFindingsRequest::default()).await.unwrap().into_inner();
    let asked = GetFindingRequest { id: "call-loop".into(), ..Default::default() };
    let finding = client.get_finding(asked).await.unwrap().into_inner().findings.remove(0);
    assert!(listed.findings.contains(&finding));
    assert_eq!((finding.versions[0].runs, finding.versions[1].runs), (finding.runs, 0));

    let asked = ListRunsRequest { finding: Some(finding.id), limit: Some(1), ..Default::default() };
    let mut runs = client.list_runs(asked).await.unwrap().into_inner();
    assert_eq!((runs.total, runs.next_offset), (Some(finding.runs), Some(1)));
    let asked = GetRunRequest { id: finding.examples[0].clone(), ..Default::default() };
    let run = client.get_run(asked).await.unwrap().into_inner();
    assert_eq!(run.run, runs.runs.pop());
    let guilty = run.hits.iter().find(|hit| hit.kind == "call-loop").unwrap().steps[0];
    assert_eq!(run.steps[guilty as usize].name, finding.subject);

    let versions = client.list_versions(ListVersionsRequest::default()).await.unwrap().into_inner().versions;
    let [baseline, candidate] = [0, 1].map(|at| versions[at].harness_version.clone());
    let asked = CompareRequest { baseline, candidate, ..Default::default() };
    let comparison = client.compare(asked).await.unwrap().into_inner();
    assert_eq!((&*comparison.design, &*comparison.metrics[0].name), ("paired", "pass_rate"));
    let asked = GetReportRequest { week: Some("2026-W52".into()), ..Default::default() };
    let report = client.get_report(asked).await.unwrap().into_inner();
    assert_eq!((Some(report.runs), report.findings[0].status()), (listed.runs, "new"));
    assert_eq!(
        client.diagnose(DiagnoseRequest::default()).await.unwrap().into_inner().agents[0].agent,
        "support"
    );

    let asked = GetStatsRequest {
        by: Some("version".into()),
        r#where: Some("version:v2".into()),
        ..Default::default()
    };
    let groups = client.get_stats(asked).await.unwrap().into_inner().groups;
    assert_eq!((groups.len(), groups[0].runs), (1, versions[1].runs));
    assert_eq!(groups[0].key["version"].kind, Some(value::Kind::Text("v2".into())));

    let mistyped = |query: String| ListRunsRequest { r#where: Some(query), ..Default::default() };
    let refusal = client.list_runs(mistyped("passed:false toool:x".into())).await.unwrap_err();
    assert_eq!((refusal.code(), refusal.message()), (Code::InvalidArgument, QUERY_ERROR));
    let refusal = client.list_runs(mistyped("x".repeat(2_000) + ":1")).await.unwrap_err();
    assert!(refusal.message().lines().count() == 3 && refusal.message().ends_with('^'), "{refusal}");

    for (id, code, cause) in [
        ("", Code::InvalidArgument, "id must be given"),
        ("nothing", Code::NotFound, "there is no run"),
        (&"é".repeat(20_000), Code::NotFound, "there is no run"),
        (&"x".repeat(1_100_000), Code::InvalidArgument, "1 MiB"),
    ] {
        let refusal =
            client.get_run(GetRunRequest { id: id.into(), ..Default::default() }).await.unwrap_err();
        assert_eq!(refusal.code(), code, "{refusal}");
        assert_has(refusal.message(), cause);
    }
}

#[test]
#[ignore = "needs Python with grpcio-tools"]
fn a_python_client_gets_every_field_as_the_json_api_gives_it() {
    let project = sample();
    let serving = project.serve(&[]);
    let mut client = Command::new(python());
    client.arg(repository("tests/it/page/grpc_client.py")).arg(&serving.http).current_dir(project.path(""));
    assert_has(&Output::of(&mut client).exits(0).stdout, "9 of 9 methods agree");
}
