//! What an editor is given, and how its edits are chosen.

use super::*;

const KEEP_BRIEF: &str = "cat >> \"$PROJECT/briefs\"";

fn briefs(bench: &Bench) -> Vec<Value> {
    bench.read("briefs").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn the_brief_shows_the_steps_of_visible_runs() {
    let bench = Bench::helpdesk();
    bench.judges(KEEP_BRIEF, "rejected", "changed nothing");
    let brief = &briefs(&bench)[0];
    assert_eq!(brief["finding"]["kind"], "repeated-empty-retrieval");
    assert_eq!(brief["editable"], json!(["harness.toml", "start.sh"]));
    let example = &brief["examples"][0];
    assert_has(example["task"]["id"].as_str().unwrap(), "unanswerable-0");
    assert_has(example["output"].as_str().unwrap(), "I don't know");
    let shown = example["steps"].as_array().unwrap().iter().filter(|step| step["shows_finding"] == true);
    assert_eq!(shown.map(|step| &step["result"]).collect::<Vec<_>>(), ["[]"; 6]);
}

#[test]
fn no_copy_brief_or_variable_holds_the_gate_a_held_out_task_or_a_secret() {
    let bench = Bench::doubler();
    bench.judges(FIX, "accepted", "");
    bench.write("agent/.env", "SERVICE=open-sesame-123\n");
    bench.write("agent/gate/notes.txt", "double 107 is tricky");
    bench.shell(
        "mv out agent/earlier; cd agent; cat tasks.jsonl gate/holdout.jsonl > all.jsonl; ln gate/gate.toml hard.toml
         ln -s gate/holdout.jsonl soft.jsonl; ln -s \"$PWD/gate\" absolute; ln -s .. above",
    );
    bench.prepend(
        "agent/agent.sh",
        ". ./.env; echo $SERVICE >&2; test ! -e gate -a ! -e above -a ! -e all.jsonl || exit 9",
    );
    bench.replace("agent/answer.sh", "% 2))", "% 2)); [ $n != 3 ] || { echo $SERVICE; exit 1; }");

    let spy = format!(
        "{{ cat; env | grep -v ^PROJECT=; find -L .. -type f -exec cat {{}} +; }} > \"$PROJECT/seen\"; {FIX}"
    );
    let mut command = bench.improving(&["--k", "1", "--editor", &spy]);
    command.env("TRACEMEND_CONFIG", bench.path("agent/tracemend.toml")).env("OLDPWD", bench.path("agent"));
    bench.decided(Output::of(&mut command), "accepted", "");
    let seen = bench.read("seen");
    assert_has(&seen, "double 5");
    assert_has(&seen, "exited with status 1\\n[secret]");
    for hidden in
        ["double 10", "t107", "max_pass_rate_drop", "open-sesame", bench.path("agent").to_str().unwrap()]
    {
        assert!(!seen.contains(hidden), "{hidden} in {seen}");
    }
    for (name, content) in files(&bench.path("out")) {
        assert!(!String::from_utf8_lossy(&content).contains("open-sesame"), "{name}");
    }
    let thief = format!("{FIX}; cp \"$PROJECT/agent/.env\" notes/b.md");
    bench.decided(bench.edit_under(Limits::Unconfined, &thief), "rejected", "wrote a secret");
}

#[test]
fn a_secret_that_an_agent_traces_is_masked_in_the_evidence() {
    let bench = Bench::helpdesk();
    bench.write("agent/.env", "HINT='pet insurance'\n");
    bench.judges(KEEP_BRIEF, "rejected", "");
    let example = &briefs(&bench)[0]["examples"][0];
    let run =
        bench.ok(&["show", example["run_id"].as_str().unwrap(), "--store", "out/store", "--format", "json"]);
    for text in [run, example["steps"].to_string()] {
        assert_has(&text, "provider");
        assert!(!text.contains("pet insurance"), "{text}");
    }
}

#[test]
fn sequential_edits_build_on_the_best_so_far_and_parallel_ones_on_the_baseline() {
    // Each call mends the first kind of number that the copy still gets wrong.
    let editor = "for m in 1 3; do grep -q \"= $m ]\" answer.sh && continue
        printf '%s\\n' \"[ \\$((n % 4)) = $m ] && echo \\$((n * 2)) && exit\" \"$(cat answer.sh)\" > answer.sh; break; done";
    for (mode, pass_rate, executions) in [("sequential", 1.0, 4 * 6 + 40), ("parallel", 0.75, 3 * 6 + 40)] {
        let bench = Bench::doubler();
        bench.improve(&["--mode", mode, "--k", "2", "--editor", editor]);
        let decision = bench.decision();
        assert_eq!(metric(&decision, "pass_rate")["candidate"], pass_rate, "{mode}");
        assert_eq!(decision["counts"]["execution_count"], executions);
        assert_eq!(decision["counts"]["editor_calls"], 2);
    }
}

#[test]
fn later_briefs_carry_earlier_attempts_but_nothing_of_the_held_out_tasks() {
    let bench = Bench::doubler();
    bench.judges(&format!("{FIX}; echo Double it properly"), "accepted", "");
    bench.judges("echo 'Mind: double 555' > notes/b.md", "rejected", "");
    bench.prepend("agent/gate/holdout.jsonl", &doubling(555..=555));
    bench.improve(&["--k", "2", "--editor", KEEP_BRIEF]).exits(1);
    let briefs = briefs(&bench);
    assert_eq!(column(&briefs[0]["attempts"], "summary"), json!(["Double it properly"]));
    assert_eq!(briefs[0]["attempts"][0]["visible"]["pass_rate"], 1.0);
    assert_has(briefs[0]["attempts"][0]["patch"].as_str().unwrap(), "+echo $((n * 2))");
    assert_eq!(briefs[1]["attempts"][1]["result"], "changed nothing");
    assert!(!bench.read("briefs").contains("accepted"));
}

#[test]
fn files_that_git_ignores_are_no_part_of_an_edit() {
    let bench = Bench::doubler();
    bench.write("agent/.gitignore", "*.log\nbuild/\n");
    let editor =
        format!("{FIX}; echo x > a.log; mkdir build __pycache__; echo x | tee build/x > __pycache__/x");
    bench.judges(&editor, "accepted", "");
    assert_eq!(bench.read("out/change.patch").matches("+++").count(), 1);
}

#[test]
fn a_file_that_gives_the_held_out_inputs_away_is_warned_of() {
    let bench = Bench::doubler();
    bench.write("agent/source.csv", "double 101,202\ndouble 102,204\ndouble 103,206\n");
    assert_has(&bench.edit(FIX).stderr, "source.csv quotes held-out inputs");
}

#[test]
fn an_edit_is_judged_when_the_store_keeps_no_content_and_masks_numbers() {
    let bench = Bench::helpdesk();
    let privacy = "[privacy]\ncontent = 'none'\nmask = ['[0-9]{3,}']\n";
    bench.write("agent/tracemend.toml", bench.read("agent/tracemend.toml") + privacy);
    bench.decided(bench.improve(&["--k", "2"]), "accepted", "");
    bench.ok(&["verify", "out"]);
}

#[test]
fn jobs_run_side_by_side() {
    let bench = Bench::doubler();
    // Tasks 2 and 3 each wait for the other.
    let meet = "touch \"$PROJECT/$n\"; case $n in 2|3) until [ -e \"$PROJECT/$((5 - n))\" ]; do sleep 0.01; done;; esac";
    bench.replace("agent/agent.sh", ". ./", &format!("{meet}\n. ./"));
    bench.decided(bench.improve(&["--k", "1", "--jobs", "2", "--editor", FIX]), "accepted", "");
    assert_eq!(bench.decision()["counts"]["failed"], 0);
}

#[test]
fn the_timeout_recipe_takes_the_least_rise_that_helps_whatever_exporter_was_inherited() {
    let bench = Bench::helpdesk();
    let sample = std::fs::read_to_string(repository("src/demo/harness/gate/holdout.jsonl")).unwrap();
    let slow: Vec<&str> = sample.lines().filter(|line| line.contains("timeout-")).collect();
    bench.write("agent/tasks.jsonl", slow[0]);
    bench.write("agent/gate/holdout.jsonl", slow[1..11].join("\n"));
    bench.replace("agent/harness.toml", "timeout_seconds = 0.02", "timeout_seconds = 0.01");
    // Time is not what this test is about.
    bench.prepend("agent/gate/gate.toml", "max_cost_increase = 10");
    let mut command = bench.improving(&["--finding", "tool-timeout", "--k", "3"]);
    command
        .envs([("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "not a URL"), ("OTEL_TRACES_SAMPLER", "always_off")]);
    command.env("OTEL_RESOURCE_ATTRIBUTES", "harness.run.id=mine,team=a");
    bench.decided(Output::of(&mut command), "accepted", "tool-timeout clearly fell, from 1.00 to 0.00");
    assert_has(&bench.read("out/change.patch"), "+timeout_seconds = 0.04\n");
}

#[test]
fn a_secret_in_a_patch_reaches_no_note_and_no_later_brief() {
    let bench = Bench::doubler();
    let editor = format!("{KEEP_BRIEF}; echo 'Log in with password=hunter2' | tee -a notes/a.md");
    bench.improve(&["--k", "2", "--editor", &editor]).exits(1);
    let attempt = briefs(&bench)[1]["attempts"][0].to_string();
    let notes =
        String::from_utf8(files(&bench.path(".tracemend/notes")).into_values().flatten().collect()).unwrap();
    for text in [attempt, notes] {
        assert_has(&text, "+Log in with password=[masked:");
        assert!(!text.contains("hunter2"), "{text}");
    }
}
