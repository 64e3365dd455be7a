//! Accepts connections, and speaks HTTP/1.1 and HTTP/2 on each port.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::body::Body;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tracing::{debug, warn};

use super::connections::Activity;
use super::peer::{Addresses, Peer};
use super::site::Site;
use super::socket::SharedSocket;
use super::tls::Tls;

/// How long requests under way may take to finish when a connection or the server closes.
const GRACE: Duration = Duration::from_secs(3);

const STREAMS_PER_CONNECTION: u32 = 128;
const WINDOW_BYTES: u32 = 1 << 20;

/// Serves on threads of its own. Every method blocks.
pub struct Server {
    runtime: Runtime,
    /// Each task holds a receiver, so the channel closes when the last has ended.
    stopping: watch::Sender<bool>,
}

impl Server {
    pub fn start(listeners: Vec<std::net::TcpListener>, site: Arc<Site>, tls: Option<Tls>) -> Result<Self> {
        let runtime = Runtime::new().context("cannot start the server's threads")?;
        let (stopping, _) = watch::channel(false);
        let tls = tls.map(Arc::new);
        for listener in listeners {
            let _inside = runtime.enter();
            listener.set_nonblocking(true)?;
            // The standard library's backlog is too short for a fleet that connects at once.
            let listener =
                tokio::net::TcpSocket::from_std_stream(std::os::fd::OwnedFd::from(listener).into());
            let port = Port { site: site.clone(), tls: tls.clone(), stopping: stopping.subscribe() };
            runtime.spawn(port.accept(listener.listen(4096)?));
        }
        Ok(Self { runtime, stopping })
    }

    /// Takes over SIGTERM and SIGINT, calls `ready`, and waits for one of them.
    pub fn wait_for_signal(&self, ready: impl FnOnce() -> Result<()>) -> Result<()> {
        let inside_runtime = self.runtime.enter();
        let mut terminate = signal(SignalKind::terminate())?;
        let mut interrupt = signal(SignalKind::interrupt())?;
        // Once this signal is handled, a limit on file size fails the write and no longer ends the process.
        let _file_too_large = signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?;
        drop(inside_runtime);
        ready()?;
        self.runtime.block_on(async {
            tokio::select! {
                _ = terminate.recv() => {}
                _ = interrupt.recv() => {}
            }
        });
        Ok(())
    }

    /// Closes the ports and finishes the requests under way.
    pub fn stop(self) {
        self.stopping.send_replace(true);
        self.runtime.block_on(self.stopping.closed());
        self.runtime.shutdown_timeout(GRACE);
    }
}

#[derive(Clone)]
struct Port {
    site: Arc<Site>,
    tls: Option<Arc<Tls>>,
    stopping: watch::Receiver<bool>,
}

impl Port {
    async fn accept(self, listener: TcpListener) {
        loop {
            let accepted = tokio::select! {
                accepted = listener.accept() => accepted,
                () = self.stopped() => return,
            };
            match accepted {
                Ok((stream, _)) => {
                    let port = self.clone();
                    let connection = self.site.connections.admit();
                    tokio::spawn(async move {
                        tokio::select! {
                            () = port.connect(stream, &connection.activity) => {}
                            () = connection.activity.displaced.notified() => {}
                        }
                    });
                    // Lets a displaced connection close before the next takes a descriptor.
                    tokio::task::yield_now().await;
                }
                Err(error) if error.kind() == std::io::ErrorKind::ConnectionAborted => {}
                Err(error) => {
                    warn!("cannot accept a connection: {error}");
                    sleep(Duration::from_secs(1)).await;
                }
            }
        }
    }

    async fn connect(&self, stream: TcpStream, activity: &Arc<Activity>) {
        // An answer is small, and its sender is waiting for it.
        let _ = stream.set_nodelay(true);
        let addresses = Addresses::of(&stream);
        let stream = SharedSocket::new(stream);
        let peer = Arc::new(Peer::new(addresses, stream.watcher()));
        let Some(tls) = &self.tls else { return self.serve_http(stream, peer, activity).await };
        let handshake = tokio::select! {
            handshake = tls.acceptor().accept(stream) => handshake,
            () = self.should_close(activity) => return,
        };
        match handshake {
            Ok(stream) => self.serve_http(stream, peer, activity).await,
            Err(error) => debug!("a TLS handshake failed: {error}"),
        }
    }

    async fn serve_http(
        &self,
        stream: impl AsyncRead + AsyncWrite + Unpin + 'static,
        peer: Arc<Peer>,
        activity: &Arc<Activity>,
    ) {
        let service = service_fn(|request: hyper::Request<_>| {
            let site = self.site.clone();
            let peer = peer.clone();
            let under_way = activity.begin_request();
            async move {
                let _under_way = under_way;
                Ok::<_, Infallible>(site.answer(request.map(Body::new), peer).await)
            }
        });
        let mut builder = auto::Builder::new(TokioExecutor::new());
        builder.http1().half_close(true).max_buf_size(128 << 10);
        builder
            .http2()
            .max_concurrent_streams(STREAMS_PER_CONNECTION)
            .max_frame_size(128 << 10)
            .initial_stream_window_size(WINDOW_BYTES)
            .initial_connection_window_size(2 * WINDOW_BYTES);
        let mut connection = std::pin::pin!(builder.serve_connection(TokioIo::new(stream), service));
        tokio::select! {
            ended = connection.as_mut() => ended.unwrap_or_else(|error| debug!("a connection failed: {error}")),
            () = self.should_close(activity) => {
                connection.as_mut().graceful_shutdown();
                let _ = timeout(GRACE, connection).await;
            }
        }
    }

    async fn should_close(&self, activity: &Activity) {
        tokio::select! {
            () = activity.idle() => {}
            () = self.stopped() => {}
        }
    }

    async fn stopped(&self) {
        let _ = self.stopping.clone().wait_for(|stopping| *stopping).await;
    }
}
