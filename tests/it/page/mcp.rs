use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use super::sample;
use crate::support::traces::Trace;
use crate::support::{Output, Project, assert_has, python, repository};

pub const INITIALIZE: &str = r#"{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}"#;

pub struct Session {
    server: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Session {
    pub fn open(project: &Project) -> Self {
        let mut server =
            project.command(&["mcp"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut session = Self { lines: BufReader::new(server.stdout.take().unwrap()).lines(), server };
        session.write(INITIALIZE);
        assert_eq!(session.read()["result"]["serverInfo"]["name"], "tracemend");
        session.write(r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#);
        session
    }

    fn write(&mut self, line: &str) {
        writeln!(self.server.stdin.as_mut().unwrap(), "{line}").unwrap();
    }

    fn read(&mut self) -> Value {
        serde_json::from_str(&self.lines.next().unwrap().unwrap()).unwrap()
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.write(&json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string());
        self.read()
    }

    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.ask("tools/call", json!({"name": tool, "arguments": arguments}))["result"].take()
    }

    pub fn close(mut self) {
        assert!(self.server.wait().unwrap().success());
    }
}

#[test]
fn every_tool_is_described_read_only_and_answers() {
    let project = sample();
    let mut session = Session::open(&project);
    let tools = session.ask("tools/list", json!({}))["result"]["tools"].take();
    assert_eq!(tools.as_array().unwrap().len(), 9);
    let run_id = project.runs()[0]["run_id"].take();
    for tool in tools.as_array().unwrap() {
        assert_eq!(tool["annotations"]["readOnlyHint"], true);
        let parameters = tool["inputSchema"]["properties"].as_object().unwrap().values();
        assert!(parameters.chain([tool]).all(|it| it["description"].is_string()), "{tool}");
        assert!(tool["inputSchema"]["properties"]["where"].is_object(), "{tool}");
        let arguments = match tool["name"].as_str().unwrap() {
            "get_finding" => json!({"id": "call-loop"}),
            "get_run" => json!({"id": run_id}),
            "compare_versions" => json!({"baseline": "v1", "candidate": "v2"}),
            _ => json!({}),
        };
        let result = session.call(tool["name"].as_str().unwrap(), arguments);
        assert_eq!(result["structuredContent"]["schema"], 1, "{result}");
    }
    assert_has(&session.call("list_runs", json!({"version": "v1"})).to_string(), "unknown field `version`");
    session.close();
}

#[test]
fn it_creates_no_store_and_sees_one_that_comes_later() {
    let project = Project::new();
    let mut session = Session::open(&project);
    let result = session.call("list_runs", json!({}));
    assert_eq!(result["isError"], true);
    assert_has(result["content"][0]["text"].as_str().unwrap(), ".tracemend");
    assert!(!project.path(".tracemend").exists());

    let page = "word ".repeat(4_000);
    project.import(
        &(0..100).fold(Trace::new(0, "v1"), |run, n| run.turn("read", &n.to_string(), &page)).spans(),
    );
    let run =
        session.call("get_run", json!({"id": Trace::id(0), "first_step": 101}))["structuredContent"].take();
    assert_eq!([&run["total_steps"], &run["steps"][0]["step"], &run["steps"][39]["step"]], [200, 101, 140]);
    assert!(run.to_string().len() < 30_000, "a long run must not flood a model's context");
    session.close();
}

#[test]
#[ignore = "needs Python with the mcp package"]
fn the_official_python_client_lists_findings_reads_a_run_and_compares() {
    let project = sample();
    let mut client = Command::new(python());
    client.args([&repository("tests/it/page/mcp_client.py"), env!("CARGO_BIN_EXE_tracemend")]);
    let output = Output::of(client.arg(project.path(".tracemend"))).exits(0);
    let sessions: [Value; 2] = serde_json::from_str(&output.stdout).unwrap();
    for got in sessions {
        assert_eq!((&got["read_only"], &got["refused"]), (&json!(vec![true; 9]), &json!(true)));
        assert_eq!(got["findings"], project.json(&["findings"])["findings"]);
        assert_eq!(
            got["run"]["hits"],
            project.json(&["show", got["run"]["run_id"].as_str().unwrap()])["hits"]
        );
        assert_eq!(got["comparison"], project.json(&["compare", "v1", "v2"]));
    }
}
