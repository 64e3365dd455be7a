//! `demo`, `init`, `propose`, `improve` and `verify`.

mod cheats;
mod confinement;
mod demo;
mod detecting;
mod editors;
mod eval;
mod evidence;
mod examples;
mod exporters;
mod faults;
mod gate;
mod harm;
mod linger;
mod llm_editor;
mod noise;
mod repository;
mod seeding;
mod services;
mod starting;

use std::ops::Deref;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::support::{Output, Project, assert_has, repository};

/// A project with a harness in `agent/`. Commands that tests give find the project's folder in `$PROJECT`.
struct Bench(Project);

/// Mends the doubler.
const FIX: &str = "echo 'echo $((n * 2))' > answer.sh";

/// How the editor and the agent are confined.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Limits {
    Namespaces,
    Landlock,
    Unconfined,
}

impl Limits {
    const ALL: [Self; 3] = [Self::Namespaces, Self::Landlock, Self::Unconfined];

    fn apply(self, command: &mut Command) {
        match self {
            Self::Namespaces => command.env("TRACEMEND_CONFINEMENT", "namespaces"),
            Self::Landlock => command.env("TRACEMEND_CONFINEMENT", "landlock"),
            Self::Unconfined => command.arg("--unconfined"),
        };
    }
}

impl Bench {
    /// An agent without traces, which should double a number and is wrong for odd ones.
    /// The numbers 1 to 6 are visible, and 101 to 120 held out.
    fn doubler() -> Self {
        let bench = Self(Project::new());
        bench.write(
            "agent/tracemend.toml",
            "run = ['sh', 'agent.sh']\neditable = ['answer.sh', 'notes/*.md']\n\
             tasks = 'tasks.jsonl'\ngate = 'gate/gate.toml'\n",
        );
        bench.write("agent/agent.sh", "read word n\n. ./answer.sh\n");
        bench.write("agent/answer.sh", "echo $((n * 2 - n % 2))\n");
        bench.write("agent/notes/a.md", "Double it.\n");
        bench.write(
            "agent/gate/gate.toml",
            "holdout = 'holdout.jsonl'\nuntraced = true\nmax_pass_rate_drop = 0.2\n",
        );
        bench.write("agent/tasks.jsonl", doubling(1..=6));
        bench.write("agent/gate/holdout.jsonl", doubling(101..=120));
        bench
    }

    /// The demo's agent, which sends traces, on a few of its tasks. An editor may also change how it starts.
    fn helpdesk() -> Self {
        let bench = Self(Project::new());
        let sample =
            |name: &str| std::fs::read_to_string(repository(&format!("src/demo/harness/{name}"))).unwrap();
        let tasks = |name: &str, counts: &[(&str, usize)]| {
            let text = sample(name);
            let of_case = |&(case, count): &(&str, usize)| {
                let id = format!("{{\"id\": \"{case}");
                text.split_inclusive('\n')
                    .filter(|line| line.starts_with(&id))
                    .take(count)
                    .collect::<String>()
            };
            bench.write(&format!("agent/{name}"), counts.iter().map(of_case).collect::<String>());
        };
        tasks("tasks.jsonl", &[("clear-03", 1), ("unanswerable", 2)]);
        tasks("gate/holdout.jsonl", &[("clear", 3), ("restricted", 1), ("unanswerable", 7)]);
        bench.write("agent/documents.toml", sample("documents.toml"));
        bench
            .write("agent/harness.toml", sample("harness.toml").replace("latency_ms = 30", "latency_ms = 0"));
        bench.write("agent/gate/gate.toml", "holdout = 'holdout.jsonl'\nmax_pass_rate_drop = 0.3\n");
        bench.write(
            "agent/start.sh",
            format!("agent='{}'\n\"$agent\" demo-agent\n", env!("CARGO_BIN_EXE_tracemend")),
        );
        bench.write("agent/tracemend.toml", sample("tracemend.toml"));
        bench.replace("agent/tracemend.toml", r#"["tracemend", "demo-agent"]"#, "['sh', 'start.sh']");
        bench.replace("agent/tracemend.toml", r#"["harness.toml"]"#, "['harness.toml', 'start.sh']");
        bench
    }

    fn prepend(&self, file: &str, lines: &str) {
        self.write(file, format!("{lines}\n{}", self.read(file)));
    }

    #[track_caller]
    fn replace(&self, file: &str, old: &str, new: &str) {
        assert_has(&self.read(file), old);
        self.write(file, self.read(file).replace(old, new));
    }

    /// Writes to `out`, which it empties first.
    fn improving(&self, args: &[&str]) -> Command {
        let _ = std::fs::remove_dir_all(self.path("out"));
        let mut command = self.command(&[&["improve", "agent", "--out", "out"], args].concat());
        command.env("PROJECT", self.path(""));
        command
    }

    /// Where the system has no namespaces, `improve` runs unconfined. Landlock would keep the tests' editors and agents
    /// from making files in `$PROJECT`.
    fn command(&self, args: &[&str]) -> Command {
        static HAS_NAMESPACES: LazyLock<bool> =
            LazyLock::new(|| Project::new().run(&["confine", "--method", "namespaces"]).status == Some(0));
        let mut command = self.0.command(args);
        let runs_tasks = matches!(args.first(), Some(&"improve" | &"eval"));
        if runs_tasks && !args.contains(&"--unconfined") && !*HAS_NAMESPACES {
            command.arg("--unconfined");
        }
        command
    }

    fn improving_under(&self, limits: Limits, args: &[&str]) -> Command {
        let _ = std::fs::remove_dir_all(self.path("out"));
        let mut command = self.0.command(&[&["improve", "agent", "--out", "out"], args].concat());
        limits.apply(command.env("PROJECT", self.path("")));
        command
    }

    fn improve(&self, args: &[&str]) -> Output {
        Output::of(&mut self.improving(args))
    }

    fn edit(&self, editor: &str) -> Output {
        self.improve(&["--k", "1", "--editor", editor])
    }

    fn edit_under(&self, limits: Limits, editor: &str) -> Output {
        Output::of(&mut self.improving_under(limits, &["--k", "1", "--editor", editor]))
    }

    fn decision(&self) -> Value {
        serde_json::from_str(&self.read("out/decision.json")).unwrap()
    }

    /// Checks the exit status, the decision, and that one of its reasons holds `reason`.
    #[track_caller]
    fn decided(&self, output: Output, decision: &str, reason: &str) -> Output {
        let output = output.exits(i32::from(decision != "accepted"));
        let found = self.decision();
        assert_eq!(found["decision"], decision, "{}", found["reasons"]);
        assert_has(&found["reasons"].to_string(), reason);
        output
    }

    #[track_caller]
    fn judges(&self, editor: &str, decision: &str, reason: &str) -> Output {
        self.decided(self.edit(editor), decision, reason)
    }

    #[track_caller]
    fn refuses(&self, message: &str) {
        assert_has(&self.edit(FIX).exits(2).stderr, message);
        assert!(!self.path("out").exists());
    }

    #[track_caller]
    fn shell(&self, line: &str) -> String {
        Output::of(Command::new("sh").args(["-ec", line]).current_dir(self.path(""))).exits(0).stdout
    }
}

impl Deref for Bench {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.0
    }
}

fn doubling(numbers: impl Iterator<Item = u32>) -> String {
    let task = |n: u32| json!({"id": format!("t{n}"), "input": format!("double {n}"), "expect": (n * 2).to_string()});
    numbers.map(|n| format!("{}\n", task(n))).collect()
}

/// Every file under a folder, by its path from there.
fn files(folder: &Path) -> std::collections::BTreeMap<String, Vec<u8>> {
    let entries = ignore::WalkBuilder::new(folder).standard_filters(false).build().map(Result::unwrap);
    let files = entries.filter(|entry| entry.file_type().unwrap().is_file());
    let name = |path: &Path| path.strip_prefix(folder).unwrap().display().to_string();
    files.map(|entry| (name(entry.path()), std::fs::read(entry.path()).unwrap())).collect()
}

fn metric<'a>(decision: &'a Value, name: &str) -> &'a Value {
    decision["holdout"]["metrics"].as_array().unwrap().iter().find(|metric| metric["name"] == name).unwrap()
}

/// One field of every item of a list.
fn column(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}
