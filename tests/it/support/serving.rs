//! A running `serve`.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use reqwest::blocking::{Client, RequestBuilder};
use rustix::process::{Pid, Signal, kill_process};

use super::{Output, Project, traces};

/// Killed when dropped.
pub struct Serving {
    child: Child,
    /// `127.0.0.1:PORT`
    pub grpc: String,
    pub http: String,
    /// What it printed at its start.
    pub greeting: String,
    log: PathBuf,
    client: Client,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: reqwest::header::HeaderMap,
    pub body: Vec<u8>,
}

impl Project {
    /// Starts `serve` with further arguments, on ports that the OS picks.
    pub fn serve(&self, args: &[&str]) -> Serving {
        self.serve_with_env(args, &[])
    }

    pub fn serve_with_env(&self, args: &[&str], env: &[(&str, &str)]) -> Serving {
        let mut command =
            self.command(&[&["serve", "--grpc", "127.0.0.1:0", "--http", "127.0.0.1:0"], args].concat());
        self.start_serving(command.envs(env.iter().copied()))
    }

    /// Starts any command that becomes `serve`, and waits until it is ready.
    pub fn start_serving(&self, command: &mut Command) -> Serving {
        let log =
            tempfile::Builder::new().prefix(".serve").tempfile_in(self.path("")).unwrap().keep().unwrap().1;
        let mut child = command.stdout(Stdio::piped()).stderr(File::create(&log).unwrap()).spawn().unwrap();
        let mut greeting = String::new();
        let mut stdout = BufReader::new(child.stdout.take().unwrap());
        while !greeting.contains("Ctrl-C") {
            if stdout.read_line(&mut greeting).unwrap() == 0 {
                panic!("serve ended with {:?}:\n{}", child.wait(), std::fs::read_to_string(&log).unwrap());
            }
        }
        let address =
            |label| greeting.lines().find_map(|line| line.trim().strip_prefix(label)).unwrap().trim().into();
        Serving {
            child,
            grpc: address("gRPC"),
            http: address("HTTP"),
            log,
            client: client().build().unwrap(),
            greeting,
        }
    }
}

pub fn client() -> reqwest::blocking::ClientBuilder {
    // Fails only if a provider is installed already.
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds with a C compiler alone")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    Client::builder().no_proxy().tls_certs_only([]).timeout(Duration::from_secs(120))
}

impl Serving {
    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.http)
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Posts spans as protobuf, and expects them to be acknowledged.
    #[track_caller]
    pub fn send(&self, spans: &[traces::Span]) {
        let reply = self.try_send(spans).unwrap();
        assert_eq!(reply.status, 200, "{}\n{}", reply.text(), self.log());
    }

    /// An error means that the connection failed.
    pub fn try_send(&self, spans: &[traces::Span]) -> reqwest::Result<Reply> {
        let request =
            self.client.post(self.url("/v1/traces")).header("content-type", "application/x-protobuf");
        Reply::to(request.body(traces::protobuf(spans)))
    }

    #[track_caller]
    pub fn post(
        &self,
        path: &str,
        headers: &[(&str, &str)],
        body: impl Into<reqwest::blocking::Body>,
    ) -> Reply {
        Reply::to(with_headers(self.client.post(self.url(path)), headers).body(body)).unwrap()
    }

    #[track_caller]
    pub fn get(&self, path: &str, headers: &[(&str, &str)]) -> Reply {
        Reply::to(with_headers(self.client.get(self.url(path)), headers)).unwrap()
    }

    /// What it has written to stderr so far.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(&self.log).unwrap()).into_owned()
    }

    /// Sends SIGTERM and expects a clean exit.
    #[track_caller]
    pub fn stop(self) -> Output {
        self.signal(Signal::TERM);
        self.wait().exits(0)
    }

    /// `kill -9`. Other threads may still be sending.
    pub fn kill(&self) {
        self.signal(Signal::KILL);
    }

    /// Waits for it to end, as after [`Self::kill`] or a failpoint.
    pub fn wait(mut self) -> Output {
        let status = self.child.wait().unwrap().code();
        Output { status, stdout: self.greeting.clone(), stderr: self.log() }
    }

    fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn with_headers(request: RequestBuilder, headers: &[(&str, &str)]) -> RequestBuilder {
    headers.iter().fold(request, |request, (name, value)| request.header(*name, *value))
}

impl Reply {
    pub fn to(request: RequestBuilder) -> reqwest::Result<Self> {
        let response = request.send()?;
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Ok(Self { status, headers, body: response.bytes()?.into() })
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_slice(&self.body).unwrap_or_else(|error| panic!("{error} in {}", self.text()))
    }
}

/// Polls until `condition` holds, for at most a minute.
#[track_caller]
pub fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < Duration::from_secs(60), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}
