//! Admission, on routes made for the purpose. Their handlers wait for the test, so nothing here depends on timing.

use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use axum::Extension;
use axum::routing::MethodFilter;
use tower::ServiceExt;

use super::access::{Access, Permission};
use super::admission::READ_SLOTS;
use super::error::blocking;
use super::health::{self, CollectorHealth};
use super::listen::Server;
use super::read;
use super::routes::RouteBuilder;
use super::site::Site;
use crate::collector::Collector;
use crate::config::Config;
use crate::ingest::Ingest;
use crate::service::{QuestionError, Service};
use crate::store::Store;

/// Only a test that fails waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Debug, PartialEq)]
enum Event {
    Started,
    Cancelled,
}

/// A server with the real routes, and these:
///
/// - `GET /notes` reads, and `POST /notes` writes.
/// - `GET /endless` asks the service again and again until it is cancelled, and reports its [`Event`]s.
struct TestServer {
    address: SocketAddr,
    events: mpsc::Receiver<Event>,
    server: Server,
    _folder: tempfile::TempDir,
}

impl TestServer {
    fn start(access: Access) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open_or_create(folder.path().to_str().unwrap()).unwrap();
        let ingest = Arc::new(Ingest::live(&store, &Config::default(), u64::MAX).unwrap());
        let site = Arc::new(Site::new(ingest.clone(), access));
        let mut routes =
            RouteBuilder::new(site.admission.clone(), Some(Service::new(store, Config::default()).unwrap()));
        let collector = Arc::new(Collector::new(ingest.clone()));
        health::add_routes(
            &mut routes,
            CollectorHealth { ingest, collector, connections: site.connections.clone() },
        );
        read::add_routes(&mut routes);

        routes.add(Permission::Read, MethodFilter::GET, "/notes", async || "read");
        routes.add(Permission::Write, MethodFilter::POST, "/notes", async || "written");
        let (report, events) = mpsc::channel();
        routes.add(Permission::Read, MethodFilter::GET, "/endless", async move |Extension(service)| {
            let _ = blocking(move || ask_until_cancelled(&service, &report)).await;
        });
        *site.routes.write() = routes.finish(read::unknown_path, read::wrong_method);

        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        Self { address, events, server: Server::start(vec![listener], site, None).unwrap(), _folder: folder }
    }

    /// `request` is such as `GET /notes`.
    fn send(&self, request: &str, token: &str) -> TcpStream {
        let mut stream = TcpStream::connect(self.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let headers = format!("host: localhost\r\nauthorization: Bearer {token}\r\ncontent-length: 0");
        stream.write_all(format!("{request} HTTP/1.1\r\n{headers}\r\n\r\n").as_bytes()).unwrap();
        stream
    }

    fn next_event(&self) -> Event {
        self.events.recv_timeout(PATIENCE).unwrap()
    }

    /// The slots stay taken until the connections are dropped.
    fn take_every_read_slot(&self) -> Vec<TcpStream> {
        let mut connections = Vec::new();
        for _ in 0..READ_SLOTS {
            connections.push(self.send("GET /endless", ""));
            assert_eq!(self.next_event(), Event::Started);
        }
        connections
    }
}

fn ask_until_cancelled(service: &Service, report: &mpsc::Sender<Event>) -> anyhow::Result<()> {
    report.send(Event::Started)?;
    loop {
        match service.versions(&Default::default()) {
            Ok(_) => std::thread::sleep(Duration::from_millis(5)),
            Err(error) if matches!(error.downcast_ref(), Some(QuestionError::Cancelled)) => {
                return Ok(report.send(Event::Cancelled)?);
            }
            Err(error) => return Err(error),
        }
    }
}

fn status(mut stream: TcpStream) -> u16 {
    let mut start = [0; "HTTP/1.1 200".len()];
    stream.read_exact(&mut start).unwrap();
    str::from_utf8(&start["HTTP/1.1 ".len()..]).unwrap().parse().unwrap()
}

#[test]
fn the_token_that_a_route_needs_follows_from_its_declaration() {
    let access =
        Access { send_token: "send".parse().ok(), read_token: "read".parse().ok(), ..Access::default() };
    let test = TestServer::start(access);
    for (request, token, expected) in [
        ("POST /notes", "send", 200),
        ("POST /notes", "read", 401),
        ("POST /notes", "none", 401),
        ("GET /notes", "read", 200),
        ("GET /notes", "send", 401),
        ("GET /metrics", "read", 200),
        ("GET /metrics", "send", 401),
        // What no route declares reaches no handler, and only a reader is told so.
        ("PUT /notes", "read", 405),
        ("PUT /notes", "send", 401),
        ("POST /nothing", "read", 404),
        ("POST /nothing", "send", 401),
        ("POST /tracemend.query.v1.Query/DeleteRuns", "read", 404),
    ] {
        assert_eq!(status(test.send(request, token)), expected, "{request} with the token {token}");
    }
    test.server.stop();
}

#[test]
fn a_scrape_and_a_write_do_not_wait_behind_pages() {
    let test = TestServer::start(Access::default());
    let pages = test.take_every_read_slot();
    assert_eq!(status(test.send("GET /metrics", "")), 200);
    assert_eq!(status(test.send("POST /notes", "")), 200);
    drop(pages);
    test.server.stop();
}

#[test]
fn a_page_whose_client_has_gone_stops_and_frees_its_slot() {
    let test = TestServer::start(Access::default());
    let mut pages = test.take_every_read_slot();
    let waiting = test.send("GET /notes", "");
    pages.pop();
    assert_eq!(test.next_event(), Event::Cancelled);
    assert_eq!(status(waiting), 200);
    drop(pages);
    test.server.stop();
}

#[test]
fn a_waiting_page_whose_client_has_gone_leaves_the_queue() {
    let test = TestServer::start(Access::default());
    let pages = test.take_every_read_slot();
    let waiting = test.send("GET /endless", "");
    // To the server this is the same as closing, but the test can still hear its answer.
    waiting.shutdown(Shutdown::Write).unwrap();
    assert_eq!(status(waiting), 408);
    drop(pages);
    assert_eq!(status(test.send("GET /notes", "")), 200);
    test.server.stop();
    assert!(test.events.try_iter().all(|event| event == Event::Cancelled), "it must never have started");
}

#[test]
fn a_request_that_is_reset_over_http2_stops() {
    let test = TestServer::start(Access::default());
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let endpoint = tonic::transport::Endpoint::from_shared(format!("http://{}", test.address)).unwrap();
    let connection = runtime.block_on(endpoint.connect()).unwrap();
    let request = axum::http::Request::get("/endless").body(tonic::body::Body::empty()).unwrap();
    let call = runtime.spawn(connection.clone().oneshot(request));
    assert_eq!(test.next_event(), Event::Started);
    call.abort();
    assert_eq!(test.next_event(), Event::Cancelled);
    drop(connection);
    test.server.stop();
}
