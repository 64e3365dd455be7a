//! What every command has in common.

use std::collections::BTreeSet;
use std::net::TcpListener;
use std::process::{Command, Stdio};

use regex::Regex;

use super::mcp::INITIALIZE;
use super::sample;
use crate::support::{Output, Project, assert_has, repository};

const ESCAPE: char = '\x1b';

/// A use of each command that ends by itself. `{n}` differs each time, and `RUN` is a run's id.
const USES: [&str; 22] = [
    "import SAMPLE",
    "alerts",
    "runs",
    "runs --format json",
    "show RUN",
    "score RUN tone 1",
    "judge supported --dry-run --config llm.toml",
    "stats --by model",
    "findings",
    "explain call-loop",
    "compare v1 v2",
    "report --week 2026-W52",
    "report --week 2026-W52 --format html",
    "metrics",
    "doctor",
    "export --out tables-{n}",
    "prune --before 2020-01-01",
    "delete --where user:u7",
    "init harness-{n}",
    "completions bash",
    "mcp",
    "--help",
];
/// These run the sample agent, so they are tested apart.
const LOOP_USES: [&str; 5] = [
    "demo --out demo-{n}",
    "verify demo-{n}",
    "propose demo-{n}/harness --store demo-{n}/store",
    "eval demo-{n}/harness --jobs 8 --store evaluated-{n}",
    "improve demo-{n}/harness --out evidence-{n} --k 1",
];

fn commands(project: &Project) -> Vec<String> {
    let help = project.ok(&["--help"]);
    let listed = Regex::new(r"(?m)^  ([a-z]+) ").unwrap();
    listed.captures_iter(&help).map(|found| found[1].to_owned()).filter(|name| name != "help").collect()
}

/// A command that would print in colour even to a pipe, were it not for `NO_COLOR`.
fn without_colour(project: &Project, args: &[&str]) -> Command {
    let mut command = project.command(args);
    command.env("CLICOLOR_FORCE", "1").env("NO_COLOR", "1");
    command
}

fn closed_pipe() -> Stdio {
    std::io::pipe().unwrap().1.into()
}

/// Runs each use twice: for a reader, and into a pipe that its reader has left.
fn check(project: &Project, uses: &[&str]) {
    let (run_id, request) =
        (project.runs()[0]["run_id"].take(), project.write("request", format!("{INITIALIZE}\n")));
    for line in uses {
        let [read, unread] = [Stdio::piped(), closed_pipe()]
            .into_iter()
            .zip(["a", "b"])
            .map(|(stdout, n)| {
                let line = line.replace("{n}", n).replace("RUN", run_id.as_str().unwrap());
                let sample = repository("sample-traces");
                let args =
                    Vec::from_iter(line.split(' ').map(|word| if word == "SAMPLE" { &sample } else { word }));
                Output::of(
                    without_colour(project, &args)
                        .stdin(std::fs::File::open(&request).unwrap())
                        .stdout(stdout),
                )
            })
            .collect::<Vec<_>>()
            .try_into()
            .unwrap();
        assert!(matches!(read.status, Some(0 | 1)), "{line}: {read:?}");
        assert!(!read.stdout.contains(ESCAPE) && !read.stderr.contains(ESCAPE), "{line}: {read:?}");
        assert_eq!(unread.status, read.status, "{line}: {unread:?}");
        assert!(
            !["panicked", "error:", "pipe"].iter().any(|word| unread.stderr.contains(word)),
            "{line}: {unread:?}"
        );
    }
}

#[test]
fn each_help_has_an_example_that_uses_real_options() {
    let (project, option) = (Project::new(), Regex::new(r"--[a-z-]+").unwrap());
    for name in commands(&project) {
        let help = Output::of(&mut without_colour(&project, &[&name, "--help"])).exits(0).stdout;
        let (reference, examples) =
            help.split_once("\nExample").unwrap_or_else(|| panic!("no example in:\n{help}"));
        assert_has(examples, &format!("tracemend {name}"));
        assert!(!help.contains(ESCAPE));
        let own = examples.lines().filter_map(|line| line.split_once(&format!("tracemend {name}")));
        let used = own.flat_map(|(_, rest)| option.find_iter(rest.split(['|', '"', '\'']).next().unwrap()));
        for used in used.map(|found| found.as_str()).chain(["--store", "--config"]) {
            assert_has(reference, used);
        }
    }
}

#[test]
fn each_command_honours_no_color_and_ends_quietly_on_a_closed_pipe() {
    let project = sample();
    let covered = USES.iter().chain(&LOOP_USES).chain(&["serve"]).map(|line| line.split(' ').next().unwrap());
    let covered: BTreeSet<&str> = covered.filter(|name| *name != "--help").collect();
    assert_eq!(covered, commands(&project).iter().map(String::as_str).collect());
    let coloured = Output::of(without_colour(&project, &["findings"]).env_remove("NO_COLOR"));
    assert!(coloured.stdout.contains(ESCAPE));
    let model = TcpListener::bind("127.0.0.1:0").unwrap();
    project.write("llm.toml", format!("[llm]\nurl = 'http://{}'\nmodel = 'm'", model.local_addr().unwrap()));
    check(&project, &USES);
}

#[test]
#[ignore = "needs a minute, to run the whole loop four times"]
fn the_loop_s_commands_do_so_too() {
    check(&sample(), &LOOP_USES);
}

#[test]
fn serve_honours_no_color_and_outlives_its_reader() {
    let project = Project::new();
    let args = ["serve", "--grpc", "127.0.0.1:0", "--http", "127.0.0.1:0"];
    let serving = project.start_serving(&mut without_colour(&project, &args));
    // The greeting has been read, and its pipe closed.
    assert_eq!(serving.get("/healthz", &[]).status, 200);
    let output = serving.stop();
    assert!(!output.stdout.contains(ESCAPE) && !output.stderr.contains(ESCAPE), "{output:?}");
}
