//! A scripted model server that keeps what it is sent.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use serde_json::{Value, json};

pub struct Model {
    /// Without a path.
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

#[derive(Clone)]
pub struct Request {
    /// Counts from 0.
    pub number: usize,
    pub at: Instant,
    /// The request line and the headers.
    pub head: String,
    pub body: Value,
}

/// The status may go on with headers. With an empty one, the server hangs up.
pub type Response = (String, String);

impl Model {
    pub fn start(script: impl Fn(&Request) -> Response + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let model =
            Self { url: format!("http://{}", listener.local_addr().unwrap()), requests: Arc::default() };
        let (requests, script) = (model.requests.clone(), Arc::new(script));
        std::thread::spawn(move || {
            for stream in listener.incoming() {
                let (requests, script) = (requests.clone(), script.clone());
                std::thread::spawn(move || serve(stream.unwrap(), &requests, &*script));
            }
        });
        model
    }

    /// It says no to an answer of 90 days, and yes to any other.
    pub fn sound() -> Self {
        Self::start(sound_verdict)
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().clone()
    }
}

impl Request {
    /// The last message.
    pub fn prompt(&self) -> &str {
        self.body["messages"].as_array().unwrap().last().unwrap()["content"].as_str().unwrap()
    }
}

pub fn sound_verdict(request: &Request) -> Response {
    match request.prompt().contains("<answer>You have 90 days") {
        true => says(r#"{"reason": "The source says 30 days.", "answer": "no"}"#),
        false => says("Yes. It matches."),
    }
}

/// It counts 500 tokens in and 100 out.
pub fn says(content: &str) -> Response {
    let usage = json!({"prompt_tokens": 500, "completion_tokens": 100});
    let body =
        json!({"choices": [{"message": {"content": content}, "finish_reason": "stop"}], "usage": usage});
    ("200 OK".into(), body.to_string())
}

pub fn refuses(status: &str, message: &str) -> Response {
    (status.into(), json!({"error": {"message": message}}).to_string())
}

fn serve(
    stream: TcpStream,
    requests: &Mutex<Vec<Request>>,
    script: &impl Fn(&Request) -> Response,
) -> Option<()> {
    let mut stream = BufReader::new(stream);
    let head =
        Vec::from_iter(stream.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()));
    let mut body = vec![0; head.iter().find_map(|line| line.strip_prefix("content-length: "))?.parse().ok()?];
    stream.read_exact(&mut body).ok()?;
    let body = serde_json::from_slice(&body).unwrap();
    let mut requests = requests.lock();
    let request = Request { number: requests.len(), at: Instant::now(), head: head.join("\n"), body };
    requests.push(request.clone());
    drop(requests);
    let (status, body) = Some(script(&request)).filter(|(status, _)| !status.is_empty())?;
    write!(stream.get_mut(), "HTTP/1.1 {status}\r\nconnection: close\r\n\r\n{body}").ok()
}
