//! A collector inside another command.

use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;

use anyhow::{Context, Result};

use super::access::Access;
use super::listen::Server;
use super::site::Site;
use crate::ingest::Ingest;

/// Takes scores, and OTLP over gRPC and HTTP, on one loopback port that the OS picks. Every method blocks.
pub struct Embedded {
    server: Server,
    endpoint: String,
}

impl Embedded {
    pub fn start(ingest: Arc<Ingest>) -> Result<Self> {
        let listener =
            TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).context("cannot open a port on 127.0.0.1")?;
        let endpoint = format!("http://{}", listener.local_addr()?);
        let site = Arc::new(Site::new(ingest, Access::default()));
        site.take_scores();
        Ok(Self { server: Server::start(vec![listener], site, None)?, endpoint })
    }

    /// The value for `OTEL_EXPORTER_OTLP_ENDPOINT`.
    pub fn endpoint(&self) -> String {
        self.endpoint.clone()
    }

    /// Finishes the requests under way. The caller closes the `Ingest`.
    pub fn stop(self) {
        self.server.stop();
    }
}
