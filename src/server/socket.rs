//! A TCP stream that hyper reads and writes, while a request looks whether the client is still there.
//!
//! The server lets an HTTP/1 client close its sending side and still get its answer, as some senders of OTLP do.
//! The price is that hyper does not notice a browser that gave up on a page. So reading routes look for themselves.

use std::io::{IoSlice, Result};
use std::pin::Pin;
use std::sync::{Arc, Weak};
use std::task::{Context, Poll};

use futures::FutureExt;
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, Interest, ReadBuf};
use tokio::net::TcpStream;

pub struct SharedSocket(Arc<Mutex<TcpStream>>);

/// Looks at a [`SharedSocket`] without keeping it open.
pub struct SocketWatcher(Weak<Mutex<TcpStream>>);

impl SharedSocket {
    pub fn new(stream: TcpStream) -> Self {
        Self(Arc::new(Mutex::new(stream)))
    }

    pub fn watcher(&self) -> SocketWatcher {
        SocketWatcher(Arc::downgrade(&self.0))
    }
}

impl SocketWatcher {
    /// Whether the client has closed the connection, or its own side of it. It takes no bytes from the stream.
    pub fn is_closed_by_client(&self) -> bool {
        let Some(stream) = self.0.upgrade() else { return true };
        match stream.lock().ready(Interest::READABLE).now_or_never() {
            Some(Ok(readiness)) => readiness.is_read_closed(),
            Some(Err(_)) => true,
            None => false,
        }
    }
}

impl AsyncRead for SharedSocket {
    fn poll_read(self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<Result<()>> {
        Pin::new(&mut *self.0.lock()).poll_read(context, buffer)
    }
}

impl AsyncWrite for SharedSocket {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<Result<usize>> {
        Pin::new(&mut *self.0.lock()).poll_write(context, bytes)
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        context: &mut Context,
        slices: &[IoSlice],
    ) -> Poll<Result<usize>> {
        Pin::new(&mut *self.0.lock()).poll_write_vectored(context, slices)
    }

    fn is_write_vectored(&self) -> bool {
        self.0.lock().is_write_vectored()
    }

    fn poll_flush(self: Pin<&mut Self>, context: &mut Context) -> Poll<Result<()>> {
        Pin::new(&mut *self.0.lock()).poll_flush(context)
    }

    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context) -> Poll<Result<()>> {
        Pin::new(&mut *self.0.lock()).poll_shutdown(context)
    }
}
