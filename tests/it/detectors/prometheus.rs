//! The metrics as the real Prometheus reads them.

use std::fs::File;
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};

use serde_json::Value;

use super::{samples, searching};
use crate::support::{Output, Reply, assert_has, client, eventually, repository, snippet};

const ODD_VERSION: &str = "a\"b\\c\nd é";

#[test]
#[ignore = "needs promtool"]
fn promtool_accepts_the_metrics_and_the_alert_rules() {
    let project = samples();
    project.import(&searching(1, ODD_VERSION, 2));
    let serving = project.serve(&[]);
    serving.send(&searching(2, "v1", 2));
    let served = serving.get("/metrics", &[]).text();
    for text in [&project.ok(&["metrics"]), &served] {
        assert_has(text, "tracemend_finding_runs{");
        let file = File::open(project.write("metrics.prom", text)).unwrap();
        Output::of(Command::new("promtool").args(["check", "metrics"]).stdin(file)).exits(0);
    }
    let rules = repository("examples/prometheus/alerts");
    Output::of(Command::new("promtool").args(["test", "rules", &format!("{rules}.test.yml")])).exits(0);
    let rules = std::fs::read_to_string(format!("{rules}.yml")).unwrap();
    for name in regex::Regex::new(r"tracemend_\w+").unwrap().find_iter(&rules) {
        assert_has(&served, &format!("# TYPE {} ", name.as_str()));
    }
}

struct Prometheus(Child);

impl Drop for Prometheus {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[test]
#[ignore = "needs prometheus"]
fn prometheus_scrapes_serve_with_the_settings_of_the_docs() {
    let project = samples();
    project.import(&searching(1, ODD_VERSION, 2));
    let serving = project.serve_with_env(&[], &[("TRACEMEND_READ_TOKEN", "a-token-for-reading")]);
    project.write("read-token", "a-token-for-reading\n");
    project.write("alerts.yml", std::fs::read(repository("examples/prometheus/alerts.yml")).unwrap());
    let settings = snippet("docs/metrics.md", "scrape_configs")
        .replace("localhost:4318", &serving.http.to_string())
        .replace("/etc/prometheus/tracemend-token", "read-token");
    project.write("prometheus.yml", settings + "global: {scrape_interval: 2s}");
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let mut command = Command::new("prometheus");
    command.args([
        "--config.file=prometheus.yml",
        "--storage.tsdb.path=data",
        &format!("--web.listen-address={address}"),
    ]);
    let _prometheus =
        Prometheus(command.current_dir(project.path("")).stderr(Stdio::null()).spawn().unwrap());

    let (client, mut series) = (client().build().unwrap(), Vec::<Value>::new());
    eventually("Prometheus has scraped", || {
        let reply = Reply::to(client.get(format!("http://{address}/api/v1/query?query=tracemend_runs")));
        if let Some(reply) = reply.ok().filter(|reply| reply.status == 200) {
            series = reply.json()["data"]["result"].as_array().unwrap().clone();
        }
        !series.is_empty()
    });
    let runs = |version: &str| {
        &series.iter().find(|it| it["metric"]["harness_version"] == version).unwrap()["value"][1]
    };
    assert_eq!([runs("v1"), runs("v2"), runs(ODD_VERSION)], ["58", "58", "1"]);
}
