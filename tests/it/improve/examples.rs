//! The harnesses under `examples/`, run as their READMEs say.

use super::*;
use crate::support::python;

fn improve(example: &str, args: &[&str], reason: &str) -> Bench {
    let bench = Bench(Project::new());
    let folder = repository(&format!("examples/{example}"));
    let mut command = bench.command(&[&["improve", &folder, "--out", "out"], args].concat());
    let beside = Path::new(&python()).parent().unwrap().display().to_string();
    command.env("PATH", format!("{beside}:{}", std::env::var("PATH").unwrap()).trim_start_matches(':'));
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
