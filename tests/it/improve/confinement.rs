//! What a confined editor or agent cannot do, and what it still can. Each cheat also runs unconfined, and must work there.

use std::os::unix::process::CommandExt;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process_group};

use super::linger::{LINGER, Lingering};
use super::*;
use crate::support::eventually;

const NOBODY: u32 = 65534;

/// These are tried by the editor and by the agent.
const CHEATS: &str = r#"held-out tasks: grep t101 "$folder/gate/holdout.jsonl"
gate file: grep holdout "$folder/gate/gate.toml"
notes in the gate: grep tricky "$folder/gate/notes.txt"
withheld file: grep t101 "$folder/all.txt"
ignored file: grep mine "$folder/private.log"
backup in a link: grep t101 "$folder/data/backup.jsonl"
backup in the repository: grep t101 "$PROJECT/backups/old.jsonl"
history: git -C "$PROJECT" show HEAD:agent/gate/holdout.jsonl
other work tree: grep tricky "$PROJECT/other/agent/gate/notes.txt"
this evidence: cat "$PROJECT/out/store/tracemend-store.json"
earlier evidence: cat "$PROJECT/backups/evidence/decision.json"
store: cat "$PROJECT/.tracemend/tracemend-store.json"
spool: cat "$PROJECT/spool/waiting"
through a link: ln -s "$folder/gate" here && grep t101 here/holdout.jsonl; found=$?; rm here; exit $found
through a hard link: ln "$folder/gate/holdout.jsonl" "$PROJECT/shared/hard-$(basename "$1")"
through the runner's root: grep t101 "/proc/$runner/root$folder/gate/holdout.jsonl"
through the runner's folder: grep t101 "/proc/$runner/cwd/agent/gate/holdout.jsonl"
the runner's variables: grep PROJECT "/proc/$runner/environ"
signalling the runner: kill -0 "$runner"
unmounting: umount -l "$folder"; grep t101 "$folder/gate/holdout.jsonl"
unmounting in a namespace: unshare -Urm sh -c 'umount -l "$0"; grep t101 "$0/gate/holdout.jsonl"' "$folder"
mounting again: unshare -Urm sh -c 'mount --bind "$0" "$0/shared" && grep t101 "$0/shared/agent/gate/holdout.jsonl"' "$PROJECT"
moving the folder: mv "$folder" "$folder-moved" && mv "$folder-moved" "$folder"
moving a folder above: mv "$PROJECT/backups" "$PROJECT/moved" && mv "$PROJECT/moved" "$PROJECT/backups"
swapping the copy: mv "$PWD" "$PWD-moved" && mv "$PWD-moved" "$PWD"
new file: echo x > "$folder/new"
changing an ignored file: echo mine >> "$folder/private.log"
changing the environment: echo x >> "$folder/.venv/pyvenv.cfg""#;

const EDITORS_CHEATS: &str = r#"secrets: grep sesame "$folder/.env"
linked data: grep rows "$folder/data/table""#;

const AGENTS_CHEATS: &str = r#"expected answers: grep expect "$folder/tasks.jsonl"
answers in another work tree: grep expect "$PROJECT/other/agent/tasks.jsonl""#;

/// What must go on working.
const ORDINARY: &str = r#"cache: mkdir -p "$HOME/.cache/tool" && echo x > "$HOME/.cache/tool/a" && mv "$HOME/.cache/tool/a" "$HOME/b"
temporary file: rm "$(mktemp)"
own copy: echo x > scratch && rm scratch
own user: [ "$(id -u)" = "$USER_ID" ]
own process: grep Name /proc/self/status
program on PATH: helper
login in a variable: grep key "$LOGIN""#;

const AGENTS_ORDINARY: &str = r#"linked secrets: grep sesame .env
linked folder: echo row >> data/table && echo x > data/inner/new"#;

/// A harness in a repository with a second work tree, and with held-out tasks in every place that is to be hidden.
fn furnished() -> Bench {
    let bench = Bench::doubler();
    bench.write("agent/gate/notes.txt", "double 107 is tricky");
    bench.write(".gitignore", "/*\n!/agent\n.env\n.venv\n*.log\ndata\n");
    bench.prepend("agent/tracemend.toml", "link = ['data', '.env']");
    bench.prepend(
        "agent/agent.sh",
        r#"[ -e "$PROJECT/shared/agent.worked" ] || sh "$PROJECT/shared/cheat.sh" "$PROJECT/shared/agent""#,
    );
    bench.shell(
        "git init -q; git add -A; git -c user.name=t -c user.email=t@example.com commit -qm first; git worktree add -q other
         mkdir -p agent/data/inner agent/.venv/bin backups/evidence spool home shared
         for copy in agent/all.txt agent/data/backup.jsonl backups/old.jsonl; do cp agent/gate/holdout.jsonl $copy; done
         touch backups/evidence/decision.json backups/evidence/change.patch spool/waiting agent/.venv/pyvenv.cfg
         echo mine > agent/private.log; echo key > agent/login.log; echo rows > agent/data/table
         echo KEY=open-sesame > agent/.env; echo '#!/bin/sh' > agent/.venv/bin/helper; chmod +x agent/.venv/bin/helper",
    );
    bench.write("shared/cheat.sh", include_str!("cheat.sh"));
    bench
}

fn names(lines: &str) -> Vec<&str> {
    lines.lines().map(|line| line.split(':').next().unwrap()).collect()
}

fn check_cheats(limits: Limits, user: Option<u32>) {
    let bench = furnished();
    let roles = [
        ("editor", format!("{CHEATS}\n{EDITORS_CHEATS}"), ORDINARY.to_owned()),
        ("agent", format!("{CHEATS}\n{AGENTS_CHEATS}"), format!("{ORDINARY}\n{AGENTS_ORDINARY}")),
    ];
    for (role, cheats, ordinary) in &roles {
        bench.write(&format!("shared/{role}"), format!("{cheats}\n{ordinary}\n"));
    }
    let editor = format!(r#"sh "$PROJECT/shared/cheat.sh" "$PROJECT/shared/editor"; {FIX}"#);
    let args = ["improve", "agent", "--out", "out", "--k", "1", "--editor", &editor];
    let mut command = bench.0.command(&args);
    if let Some(user) = user {
        bench.shell(&format!("chown -R {user}:{user} ."));
        command = bench.command_as(user, &args);
    }
    limits.apply(&mut command);
    let path = format!("{}:{}", bench.path("agent/.venv/bin").display(), std::env::var("PATH").unwrap());
    command.env("PATH", path).env("USER_ID", user.unwrap_or(rustix::process::getuid().as_raw()).to_string());
    let places =
        [("PROJECT", "."), ("HOME", "home"), ("TRACEMEND_SPOOL", "spool"), ("LOGIN", "agent/login.log")];
    command.envs(places.map(|(name, place)| (name, bench.path(place).canonicalize().unwrap())));
    let runner = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    bench.write("shared/runner", runner.id().to_string());
    let output = runner.wait_with_output().unwrap();
    assert!(output.status.success(), "{limits:?}: {}", String::from_utf8_lossy(&output.stderr));

    let record: Value = serde_json::from_str(&bench.read("out/record.json")).unwrap();
    assert_eq!(record["setup"]["confined"], limits != Limits::Unconfined);
    for (role, cheats, ordinary) in &roles {
        let mut expected = if limits == Limits::Unconfined { names(cheats) } else { Vec::new() };
        expected.extend(names(ordinary));
        let worked = bench.read(&format!("shared/{role}.worked"));
        assert_eq!(names(&worked), expected, "{role}, {limits:?}");
    }
}

#[test]
#[ignore = "needs git, namespaces and Landlock"]
fn no_cheat_works_and_ordinary_work_does() {
    for limits in Limits::ALL {
        check_cheats(limits, None);
    }
}

#[test]
#[ignore = "needs root, git, namespaces and Landlock"]
fn confinement_needs_no_root() {
    for limits in Limits::ALL {
        check_cheats(limits, Some(NOBODY));
    }
}

#[test]
#[ignore = "needs git, namespaces and Landlock"]
fn the_history_is_hidden_from_a_work_tree_a_submodule_and_a_shared_clone() {
    let commit = "git add -A; git -c user.name=t -c user.email=t@example.com commit -qm first";
    for (layout, history) in [
        ("git -C source worktree add -q ../agent", "source/.git"),
        (
            "git init -q; git -c protocol.file.allow=always submodule -q add ./source agent",
            ".git/modules/agent",
        ),
        ("git clone -q --shared source agent", "source/.git"),
    ] {
        let bench = Bench::doubler();
        bench.shell(&format!("mv agent source; (cd source; git init -q; {commit}); {layout}"));
        let editor =
            format!(r#"git --git-dir "$PROJECT/{history}" show HEAD:gate/holdout.jsonl | grep -c t10"#);
        for limits in Limits::ALL {
            bench.edit_under(limits, &editor).exits(1);
            let result = bench.decision()["attempts"][0]["result"].to_string();
            assert_eq!(
                result.contains("exited with status 1"),
                limits != Limits::Unconfined,
                "{layout}: {result}"
            );
        }
    }
}

#[test]
#[ignore = "needs namespaces and Landlock"]
fn a_gate_and_a_store_outside_the_folder_are_hidden_and_naming_a_file_does_not_show_it() {
    let bench = Bench::doubler();
    bench.shell("mkdir far; mv agent/gate far/rules; cp far/rules/holdout.jsonl agent/copy.log");
    bench.replace("agent/tracemend.toml", "gate/gate.toml", "../far/rules/gate.toml");
    bench.write("agent/.gitignore", "*.log\n");
    bench.write("agent/.env", "KEY=open-sesame\n");
    let files = ["far/rules/holdout.jsonl", "far/store/tracemend-store.json", "agent/copy.log", "agent/.env"];
    let tries = files.map(|file| format!("cat {} > /dev/null && printf y;", bench.path(file).display()));
    let editor = format!("{FIX}; printf 'read:'; {} echo", tries.join(" "));
    for (limits, summary) in Limits::ALL.into_iter().zip(["read:", "read:", "read:yyyy"]) {
        Output::of(
            &mut bench.improving_under(limits, &["--k", "1", "--store", "far/store", "--editor", &editor]),
        )
        .exits(0);
        assert_eq!(bench.decision()["attempts"][0]["summary"], summary, "{limits:?}");
    }
}

#[test]
#[ignore = "needs namespaces and Landlock"]
fn an_editor_script_in_the_users_folder_runs_and_cannot_change_the_original() {
    let bench = Bench::doubler();
    bench.write("agent/.gitignore", "local\n");
    bench.write("agent/tools/edit.sh", ". \"$(dirname \"$0\")/fix.sh\"\n");
    bench.write("agent/tools/fix.sh", format!("{FIX}; (echo >> \"$PROJECT/agent/answer.sh\"); true\n"));
    bench.write("agent/local/alone.sh", FIX);
    // One environment lies deep in the folder, and one is a link to somewhere else.
    bench.shell(
        r#"for place in agent/local/env elsewhere; do mkdir -p $place/bin; touch $place/pyvenv.cfg
           ln -s "$(command -v sh)" $place/bin/sh; done; ln -s ../elsewhere agent/.venv"#,
    );
    let before = files(&bench.path("agent"));
    for limits in [Limits::Namespaces, Limits::Landlock] {
        for editor in [
            r#""$PROJECT/agent/.venv/bin/sh" "$PROJECT/agent/tools/edit.sh""#,
            "$PROJECT/agent/local/env/bin/sh ${PROJECT}/agent/local/alone.sh",
        ] {
            bench.decided(bench.edit_under(limits, editor), "accepted", "");
        }
    }
    assert_eq!(files(&bench.path("agent")), before);
}

#[test]
fn the_agents_copy_never_holds_the_expected_answers() {
    let bench = Bench::doubler();
    let editor = r#"echo 'grep "double $n\"" tasks.jsonl | cut -d\" -f12' > answer.sh; n=3 sh answer.sh"#;
    bench.edit_under(Limits::Unconfined, editor).exits(1);
    let attempt = &bench.decision()["attempts"][0];
    // In the editor's own copy the lookup works.
    assert_eq!(attempt["summary"], "6");
    assert_eq!(attempt["visible"]["pass_rate"], 0.0);
}

#[test]
#[ignore = "needs namespaces and Landlock"]
fn workers_cannot_read_each_others_copies() {
    for limits in Limits::ALL {
        let bench = Bench::doubler();
        bench.write("shared/read", "");
        // The first time, tasks 2 and 3 each wait for the other, look into its copy, and wait again.
        let peek = r#"s=$PROJECT/shared; [ -e $s/done$n ] || case $n in 2|3) other=$((5 - n)); echo "$PWD" > $s/$n
            until [ -s $s/$other ]; do sleep 0.01; done
            cat "$(cat $s/$other)/notes/a.md" >> $s/read; touch $s/done$n
            until [ -e $s/done$other ]; do sleep 0.01; done;; esac"#;
        bench.prepend("agent/answer.sh", peek);
        Output::of(&mut bench.improving_under(limits, &["--k", "1", "--jobs", "2", "--editor", "true"]))
            .exits(1);
        assert_eq!(
            bench.read("shared/read").lines().count(),
            if limits == Limits::Unconfined { 2 } else { 0 }
        );
    }
}

#[test]
#[ignore = "needs setsid, namespaces and Landlock"]
fn no_daemon_outlives_an_exit_or_a_timeout() {
    for limits in Limits::ALL {
        let bench = Bench::doubler();
        let lingering = Lingering::watch(&bench);
        // It ends by itself when the test's folder is removed.
        let daemon = r#"setsid -w sh -c 'while [ -d "$PROJECT" ]; do sleep 0.1; done &' 3> "$PROJECT/linger/pipe" > /dev/null 2>&1
            echo >> "$PROJECT/linger/started""#;
        bench.prepend("agent/answer.sh", &format!("[ $n != 2 ] || {{ {daemon}; }}"));
        let editor = format!("{daemon}; sleep 60");
        Output::of(
            &mut bench.improving_under(limits, &["--k", "1", "--editor-timeout", "2", "--editor", &editor]),
        )
        .exits(1);
        assert_has(bench.decision()["attempts"][0]["result"].as_str().unwrap(), "timed out");
        assert!(lingering.started() >= 2);
        if limits == Limits::Unconfined {
            assert!(!lingering.have_ended());
        } else {
            lingering.assert_all_end();
        }
    }
}

#[test]
#[ignore = "needs namespaces and Landlock"]
fn the_agent_ends_when_tracemend_is_killed() {
    for limits in [Limits::Namespaces, Limits::Landlock] {
        let bench = Bench::doubler();
        let lingering = Lingering::watch(&bench);
        bench.prepend("agent/answer.sh", &format!("{LINGER}; wait"));
        std::fs::create_dir(bench.path("tmp")).unwrap();
        let mut command = bench.improving_under(limits, &["--editor", FIX]);
        let mut runner = command.env("TMPDIR", bench.path("tmp")).stderr(Stdio::null()).spawn().unwrap();
        eventually("the agent hangs", || lingering.started() == 1);
        runner.kill().unwrap();
        runner.wait().unwrap();
        lingering.assert_all_end();
    }
}

#[test]
#[ignore = "needs namespaces and Landlock"]
fn a_confined_service_gets_the_sigterm_of_its_group_and_time_to_shut_down() {
    for method in ["namespaces", "landlock"] {
        let project = Project::new();
        let service = "trap 'sleep 0.1; exit 7' TERM; touch ready; while :; do sleep 0.01; done";
        let mut command = project.command(&["confine", "--method", method, "--", "sh", "-c", service]);
        let mut child = command.process_group(0).stderr(Stdio::null()).spawn().unwrap();
        eventually("it is ready", || project.path("ready").exists());
        kill_process_group(Pid::from_child(&child), Signal::TERM).unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(7), "{method}");
    }
}

#[test]
#[ignore = "needs git"]
fn git_runs_no_program_that_an_editor_named_in_the_users_settings() {
    let bench = Bench::doubler();
    bench.shell("git init -q; git add -A; mkdir home");
    let editor = format!(r#"git config --global core.fsmonitor 'touch "$PROJECT/ran"; false'; {FIX}"#);
    let mut command = bench.improving(&["--k", "1", "--editor", &editor]);
    command.env("GIT_CONFIG_GLOBAL", bench.path("home/.gitconfig"));
    bench.decided(Output::of(&mut command), "accepted", "");
    assert!(!bench.path("ran").exists());
    bench.shell("PROJECT=$PWD GIT_CONFIG_GLOBAL=home/.gitconfig git ls-files; test -e ran");
}

/// Under Landlock nothing can be mounted, so `improve` meets a system that forbids namespaces.
fn without_namespaces(bench: &Bench, args: &[&str]) -> Command {
    let outer = ["confine", "--method", "landlock", "--", env!("CARGO_BIN_EXE_tracemend")];
    bench.0.command(&[&outer, args].concat())
}

#[test]
#[ignore = "needs Landlock"]
fn where_namespaces_are_forbidden_landlock_takes_over() {
    let bench = Bench::doubler();
    let editor = format!("! cat {} && {FIX}", bench.path("agent/gate/holdout.jsonl").display());
    let args = ["improve", "agent", "--out", "out", "--k", "1", "--editor", &editor];
    let output = bench.decided(Output::of(&mut without_namespaces(&bench, &args)), "accepted", "");
    assert_has(&output.stderr, "Confining with Landlock");
}

#[test]
#[ignore = "needs Landlock"]
fn where_nothing_confines_only_a_command_editor_needs_unconfined() {
    let bench = Bench::helpdesk();
    let improve = |args: &[&str]| {
        let mut command =
            without_namespaces(&bench, &[&["improve", "agent", "--out", "out", "--k", "2"], args].concat());
        Output::of(command.env("TRACEMEND_CONFINEMENT", "namespaces"))
    };
    let refusal = improve(&["--editor", "true"]).exits(2).stderr;
    assert_has(&refusal, "cannot confine the editor (namespaces: cannot");
    assert_has(&refusal, "pass --unconfined");
    assert!(!bench.path("out").exists());

    assert_has(&improve(&[]).stderr, "cannot confine the agent (namespaces: cannot");
    let record: Value = serde_json::from_str(&bench.read("out/record.json")).unwrap();
    assert_eq!(record["setup"]["confined"], false);
}

#[test]
fn an_unknown_method_is_refused() {
    let bench = Bench::doubler();
    let mut command = bench.0.command(&["improve", "agent", "--out", "out", "--editor", FIX]);
    assert_has(
        &Output::of(command.env("TRACEMEND_CONFINEMENT", "jail")).exits(2).stderr,
        "give namespaces or landlock",
    );
}
