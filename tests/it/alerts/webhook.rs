//! A webhook that keeps what it is sent.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use serde_json::Value;

use crate::support::eventually;

const OK: &str = "200 OK";

#[derive(Clone)]
pub struct Webhook {
    /// It ends in `SECRET`.
    pub url: String,
    status: Arc<Mutex<&'static str>>,
    requests: Arc<Mutex<Vec<Request>>>,
}

#[derive(Clone)]
pub struct Request {
    pub at: Instant,
    pub body: Value,
    was_taken: bool,
}

impl Webhook {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/services/SECRET", listener.local_addr().unwrap());
        let webhook = Self { url, status: Arc::new(Mutex::new(OK)), requests: Arc::default() };
        let own = webhook.clone();
        std::thread::spawn(move || listener.incoming().for_each(|stream| own.take(stream.unwrap())));
        webhook
    }

    /// The status may go on with headers.
    pub fn answer(&self, status: &'static str) {
        *self.status.lock() = status;
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().clone()
    }

    /// Those that it answered with 200.
    pub fn messages(&self) -> Vec<Value> {
        self.requests().into_iter().filter(|request| request.was_taken).map(|request| request.body).collect()
    }

    /// Waits for the message with this number, counted from 1.
    #[track_caller]
    pub fn message(&self, number: usize) -> Value {
        eventually(&format!("message {number} has come"), || self.messages().len() >= number);
        self.messages().remove(number - 1)
    }

    /// Like many servers, it repeats the path in its answer.
    fn take(&self, stream: TcpStream) {
        let mut stream = BufReader::new(stream);
        let head: Vec<String> =
            stream.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
        let mut body = vec![0; length.parse().unwrap()];
        stream.read_exact(&mut body).unwrap();
        let (status, body) = (*self.status.lock(), serde_json::from_slice(&body).unwrap());
        self.requests.lock().push(Request { at: Instant::now(), body, was_taken: status == OK });
        let _ = write!(stream.get_mut(), "HTTP/1.1 {status}\r\nconnection: close\r\n\r\n/services/SECRET");
    }
}
