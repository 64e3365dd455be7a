//! The same list through the JSON API, the page and gRPC.

use self::proto::query_client::QueryClient;
use super::*;
use crate::support::assert_has;

mod proto {
    tonic::include_proto!("tracemend.query.v1");
}

#[test]
fn every_front_pages_through_the_same_order() {
    let project = Project::with(&with_outcomes(|number| told_by_tool(number, "<b>get\nblog")));
    let whole = by_risk(&project, &[]);
    let serving = project.serve(&[]);

    let (mut paged, mut offset) = (Vec::new(), json!(0));
    while !offset.is_null() {
        let mut page = serving.get(&format!("/api/v1/runs?sort=risk&limit=50&offset={offset}"), &[]).json();
        assert_eq!((&page["total"], &page["risk_models"]), (&json!(RUNS), &whole["risk_models"]));
        paged.extend_from_slice(runs_in(&page));
        offset = page["next_offset"].take();
    }
    assert_eq!(paged, runs_in(&whole));
    let refusal = serving.get("/api/v1/runs?sort=danger", &[]);
    assert_eq!(refusal.status, 400);
    assert_has(&refusal.text(), "sort must be time or risk");

    let page = serving.get("/runs?sort=risk", &[]).text();
    assert_has(&page, "<li>called &lt;b&gt;get");
    assert_has(&page, "cross-validated AUC 1.00");
    assert_has(&page, "sort=risk&amp;page=2");
    let places = runs_in(&whole)[..50].iter().map(|run| page.find(run["run_id"].as_str().unwrap()).unwrap());
    assert!(places.is_sorted() && !page.contains("<b>"));

    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let listed = runtime.block_on(async {
        let mut client = QueryClient::connect(format!("http://{}", serving.grpc)).await.unwrap();
        let asked = proto::ListRunsRequest { sort: Some("risk".into()), ..Default::default() };
        client.list_runs(asked).await.unwrap().into_inner()
    });
    assert_eq!(listed.runs[0].risk, whole["runs"][0]["risk"].as_f64());
    assert_eq!(json!(listed.runs[0].risk_reasons), whole["runs"][0]["risk_reasons"]);
    assert_eq!((listed.risk_models[0].status.as_str(), listed.risk_models[0].auc), ("learned", Some(1.0)));
}

#[test]
fn an_mcp_answer_that_is_too_long_keeps_the_riskiest_runs() {
    let with_attributes = |number| {
        let trace = told_by_tool(number, "get_blog");
        (0..30).fold(trace, |trace, key| trace.root(&format!("note.{key}"), "words ".repeat(30)))
    };
    let project = Project::with(&with_outcomes(with_attributes));
    let mut session = crate::page::mcp::Session::open(&project);
    let answer = session.call("list_runs", json!({"sort": "risk"}))["structuredContent"].take();
    session.close();
    let whole = by_risk(&project, &[]);
    assert!(answer["runs_left_out"].as_u64().unwrap() > 0);
    for field in ["run_id", "risk", "risk_reasons"] {
        assert_eq!(answer["runs"][0][field], whole["runs"][0][field]);
    }
}
