//! Scores in a real S3 server.

use std::net::TcpListener;
use std::process::{Child, Command, Stdio};

use super::*;
use crate::support::{client, eventually};

/// Killed when dropped.
struct Minio {
    child: Child,
    endpoint: String,
}

impl Minio {
    /// It has the bucket `traces`.
    fn start(project: &Project) -> Self {
        std::fs::create_dir_all(project.path("minio/traces")).unwrap();
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        let mut command = Command::new("minio");
        command.args(["server", "--certs-dir", "certs", "--address", &address, "minio"]);
        command.envs([
            ("MINIO_ROOT_USER", "tester"),
            ("MINIO_ROOT_PASSWORD", "password"),
            ("MINIO_UPDATE", "off"),
            ("MINIO_BROWSER", "off"),
        ]);
        let child = command.current_dir(project.path("")).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        let minio = Self { child: child.unwrap(), endpoint: format!("http://{address}") };
        let health = format!("{}/minio/health/cluster", minio.endpoint);
        let client = client().build().unwrap();
        eventually("MinIO is up", || client.get(&health).send().is_ok_and(|reply| reply.status() == 200));
        minio
    }

    /// A command on the machine of this name.
    fn command(&self, project: &Project, machine: &str, args: &[&str]) -> Command {
        let mut command = project.command(args);
        command.env_clear().envs([
            ("AWS_ENDPOINT_URL", self.endpoint.as_str()),
            ("AWS_ACCESS_KEY_ID", "tester"),
            ("AWS_SECRET_ACCESS_KEY", "password"),
            ("TRACEMEND_STORE", "s3://traces/team"),
            ("TRACEMEND_SPOOL", machine),
        ]);
        command
    }
}

impl Drop for Minio {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[test]
#[ignore = "needs MinIO"]
fn two_machines_add_and_merge_scores_and_a_third_sees_them_all() {
    let project = two_runs();
    let minio = Minio::start(&project);
    let third = |args: &[&str]| Output::of(&mut minio.command(&project, "third", args)).exits(0).stdout;
    third(&["import", "spans.pb"]);
    let serve = ["serve", "--grpc", "127.0.0.1:0", "--http", "127.0.0.1:0"];
    let collectors =
        ["first", "second"].map(|name| project.start_serving(&mut minio.command(&project, name, &serve)));
    std::thread::scope(|scope| {
        for sender in 0..4 {
            let serving = &collectors[sender % 2];
            scope.spawn(move || {
                for number in sender * 50..(sender + 1) * 50 {
                    // Long enough to fill the first level.
                    let mut score = numbered(number);
                    score["comment"] = "word ".repeat(600).into();
                    assert_eq!(post(serving, &score).status, 200);
                }
            });
        }
    });
    collectors.iter().for_each(Serving::kill);
    third(&["score", "ticket-2", "thumbs", "1"]);
    let runs: Value = serde_json::from_str(&third(&["runs", "--format", "json"])).unwrap();
    assert_eq!(runs["runs"][0]["scores"].as_object().unwrap().len(), 200);
    assert_eq!(runs["runs"][1]["scores"], json!({"thumbs": 1}));
    assert!(project.path("minio/traces/team/scores/level-1").exists());
}
