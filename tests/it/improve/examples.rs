//! The harnesses under `examples/`, run as their READMEs say.

use super::*;
use crate::support::{python, snippet};

/// With the tests' Python and tracemend in front.
fn path() -> String {
    let folder = |program: &str| Path::new(program).parent().unwrap().display().to_string();
    let folders =
        [folder(&python()), folder(env!("CARGO_BIN_EXE_tracemend")), std::env::var("PATH").unwrap()];
    folders.join(":").trim_start_matches(':').to_owned()
}

fn improve(example: &str, args: &[&str], reason: &str) -> Bench {
    let bench = Bench(Project::new());
    let folder = repository(&format!("examples/{example}"));
    let mut command = bench.command(&[&["improve", &folder, "--out", "out"], args].concat());
    command.env("PATH", path());
    bench.decided(Output::of(&mut command), "accepted", reason);
    bench.ok(&["verify", "out"]);
    bench
}

#[test]
#[ignore = "needs Python"]
fn the_ledger_learns_to_count_negative_amounts() {
    let args = ["--editor", "python3 editor.py", "--k", "1"];
    let bench = improve("ledger", &args, "task-failed clearly fell, from 0.50 to 0.00");
    assert_has(
        &bench.read("out/change.patch"),
        "\n-amounts = [amount for amount in amounts if amount > 0]\n",
    );
    assert_eq!(bench.decision()["holdout"]["tasks"]["better"][0], "list-01");
}

#[test]
#[ignore = "needs Python with Pydantic AI"]
fn the_pydantic_ai_agent_stops_looping() {
    let bench = improve("pydantic-ai", &["--jobs", "2"], "call-loop clearly fell, from 2.50 to 0.00");
    assert_has(&bench.read("out/change.patch"), "+Never repeat a call to order_status");
    let decision = bench.decision();
    assert_eq!(["baseline", "candidate"].map(|side| &metric(&decision, "llm_calls")[side]), [4.0, 2.0]);
    assert_eq!(column(&decision["baseline"]["tool_schemas"], "name"), json!(["order_status"]));
}

#[test]
#[ignore = "needs Python with Pydantic AI and FastAPI"]
fn the_support_service_goes_from_a_finding_to_a_patch_and_its_harmful_edit_is_rejected() {
    let bench = Bench(Project::new());
    bench.shell(&format!("cp -r '{}/.' .", repository("examples/support-service")));
    let run_snippet = |part: &str| {
        let line = snippet("examples/support-service/README.md", part);
        Output::of(Command::new("sh").args(["-ec", &line]).current_dir(bench.path("")).env("PATH", path()))
    };
    assert_has(&run_snippet("tracemend eval").exits(0).stdout, "repeated-empty-retrieval");

    run_snippet("--out accepted").exits(0);
    assert_has(&bench.read("accepted/change.patch"), "stop searching");
    bench.ok(&["verify", "accepted"]);

    run_snippet("--out rejected").exits(1);
    let decision: Value = serde_json::from_str(&bench.read("rejected/decision.json")).unwrap();
    assert_eq!(decision["decision"], "rejected");
    assert_has(&decision["reasons"].to_string(), "refund-without-lookup");
}
