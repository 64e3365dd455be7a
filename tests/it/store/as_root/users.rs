//! A store belongs to one user, whoever else is on the machine.

use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::process::Command;

use crate::store::*;
use crate::support::traces::{DAY_NS, MONDAY_NS, protobuf};
use crate::support::{Output, Serving, assert_has};

const SERVICE: u32 = 61_001;
const STRANGER: u32 = 61_002;

fn of_service() -> Project {
    let project = Project::new();
    std::fs::create_dir(project.path(".tracemend")).unwrap();
    chown(project.path(".tracemend"), Some(SERVICE), Some(SERVICE)).unwrap();
    project
}

fn serve(project: &Project, args: &[&str]) -> Serving {
    project.start_serving(project.command_as(SERVICE, &["serve", "--grpc", "0", "--http", "0"]).args(args))
}

fn status_for(user: u32, url: &str, options: &[&str]) -> String {
    let mut curl = Command::new("curl");
    curl.args(["-q", "--noproxy", "*", "-so", "/dev/null", "-w", "%{http_code}", url]).args(options);
    Output::of(curl.uid(user).gid(user)).exits(0).stdout
}

#[test]
#[ignore = "needs root and curl"]
fn without_a_token_only_the_owner_and_root_get_content() {
    let project = of_service();
    let serving = serve(&project, &[]);
    serving.send(&healthy(0).spans());
    for path in ["/", "/api/v1/runs", &format!("/text?id={}&step=1&part=result", Trace::id(0))] {
        let statuses = [0, SERVICE, STRANGER].map(|user| status_for(user, &serving.url(path), &[]));
        assert_eq!(statuses, ["200", "200", "403"], "{path}");
    }
    let grpc = format!("http://{}/tracemend.query.v1.Query/ListRuns", serving.grpc);
    let call = [
        "--http2-prior-knowledge",
        "-d",
        "",
        "-H",
        "content-type: application/grpc",
        "-w",
        "%header{grpc-status}",
    ];
    assert_eq!(status_for(STRANGER, &grpc, &call), "7");
    for path in ["/healthz", "/metrics"] {
        assert_eq!(status_for(STRANGER, &serving.url(path), &[]), "200");
    }
    let export = ["-H", "content-type: application/json", "-d", "{}"];
    assert_eq!(status_for(STRANGER, &serving.url("/v1/traces"), &export), "200");
    serving.stop();

    for args in [&["--read-token", "t"][..], &["--allow-anonymous"]] {
        assert_eq!(status_for(STRANGER, &serve(&project, args).url("/"), &["-u", ":t"]), "200");
    }
}

#[test]
#[ignore = "needs root"]
fn what_root_writes_stays_the_services() {
    for service_comes_first in [true, false] {
        let project = of_service();
        let running = service_comes_first.then(|| serve(&project, &[]));
        project.write("tracemend.toml", "[privacy]\nmask_keys = ['ssn']");
        project.import(&spans([healthy(0).starting(MONDAY_NS - DAY_NS), healthy(1)]));
        project.ok(&["prune", "--before", "2026-12-21"]);
        project.ok(&["metrics"]);
        for entry in ignore::WalkBuilder::new(project.path(".tracemend")).standard_filters(false).build() {
            let entry = entry.unwrap();
            assert_eq!(entry.metadata().unwrap().uid(), SERVICE, "{}", entry.path().display());
        }
        drop(running);
        let serving = serve(&project, &[]);
        serving.send(&healthy(2).spans());
        assert_eq!(serving.get("/api/v1/runs", &[]).json()["total"], 2);
    }
}

#[test]
#[ignore = "needs root"]
fn a_store_that_root_starts_in_a_users_folder_is_that_users() {
    let project = Project::new();
    chown(project.path(""), Some(SERVICE), Some(SERVICE)).unwrap();
    project.import(&healthy(0).spans());
    serve(&project, &[]).send(&healthy(1).spans());
    assert_eq!(stored(&project), whole(0..2));
}

#[test]
#[ignore = "needs root"]
fn a_store_that_may_not_be_written_gives_every_answer_and_takes_no_spans() {
    let project = Project::with(&spans([fruitless(0), fruitless(1), healthy(2)]));
    project.write("more.pb", protobuf(&healthy(3).spans()));
    let commands = ["runs", "findings", "metrics", "doctor"];
    let answers = commands.map(|command| project.ok(&[command]));
    forget_cache(&project);
    Output::of(Command::new("chmod").args(["-R", "a=rX"]).arg(project.path(".tracemend"))).exits(0);
    let before = contents(&project.path(".tracemend"));

    let run = |args: &[&str]| Output::of(&mut project.command_as(STRANGER, args));
    assert_eq!(commands.map(|command| run(&[command]).exits(0).stdout), answers);
    assert_has(&run(&["import", "more.pb"]).exits(2).stderr, "Permission denied");
    assert!(contents(&project.path(".tracemend")) == before);
}

#[test]
#[ignore = "needs root"]
fn a_strangers_settings_in_a_shared_folder_are_not_taken() {
    let project = Project::new();
    chown(project.write("tracemend.toml", ""), Some(STRANGER), None).unwrap();
    Output::of(Command::new("chmod").arg("1777").arg(project.path(""))).exits(0);
    assert_has(&project.error(&["explain"]), "belongs to another user");
    project.ok(&["explain", "--config", "tracemend.toml"]);
}
