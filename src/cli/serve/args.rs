//! The arguments of `serve`.

use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bytesize::ByteSize;

use crate::cli::options::{Locations, PrivacyOptions, retention};
use crate::server::{Access, Tls, Token};

/// Collect traces over OTLP, and serve the page, the API and /metrics
#[derive(clap::Args)]
#[command(after_help = "Either port speaks both gRPC and HTTP.\n\n\
    Examples:\n  tracemend serve\n  \
    tracemend serve --retain 30d --content none\n  \
    TRACEMEND_TOKEN=… TRACEMEND_READ_TOKEN=… tracemend serve --grpc 0.0.0.0:4317 --http 0.0.0.0:4318")]
pub struct Args {
    /// Where to listen; a bare port means 127.0.0.1, and port 0 any free one
    #[arg(long, default_value = "127.0.0.1:4317", value_name = "ADDR", value_parser = address)]
    pub grpc: SocketAddr,
    /// A second address, likewise
    #[arg(long, default_value = "127.0.0.1:4318", value_name = "ADDR", value_parser = address)]
    pub http: SocketAddr,
    #[command(flatten)]
    pub privacy: PrivacyOptions,
    /// Delete runs older than this, such as 30d [default: keep everything]
    #[arg(long, value_name = "AGE", value_parser = retention)]
    pub retain: Option<Duration>,
    /// How far the log may grow while segments cannot be written
    #[arg(long, default_value = "10GiB", value_name = "SIZE")]
    pub spool_limit: ByteSize,
    #[command(flatten)]
    pub access: AccessOptions,
    #[command(flatten)]
    pub locations: Locations,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Access")]
pub struct AccessOptions {
    /// The token that senders must give
    #[arg(long, alias = "send-token", env = "TRACEMEND_TOKEN", hide_env_values = true)]
    pub token: Option<Token>,
    /// The token for the page, the API and /metrics
    #[arg(long, env = "TRACEMEND_READ_TOKEN", hide_env_values = true, value_name = "TOKEN")]
    pub read_token: Option<Token>,
    /// Listen beyond loopback without --token, and let every user read where no token is set
    #[arg(long)]
    pub allow_anonymous: bool,
    /// A host name by which this server is reached; may be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = host_name)]
    pub allow_host: Vec<String>,
    /// Speak TLS on both ports, with this PEM certificate chain
    #[arg(long, requires = "tls_key", value_name = "FILE")]
    pub tls_cert: Option<PathBuf>,
    /// The certificate's PEM private key
    #[arg(long, requires = "tls_cert", value_name = "FILE")]
    pub tls_key: Option<PathBuf>,
}

impl AccessOptions {
    pub fn for_addresses(&self, addresses: [SocketAddr; 2]) -> Result<Access> {
        let exposed = addresses.iter().find(|address| !address.ip().to_canonical().is_loopback());
        if let Some(address) = exposed {
            ensure!(
                self.token.is_some() || self.allow_anonymous,
                "other machines can reach {address}, so it needs a token: set TRACEMEND_TOKEN (or --token) for \
                 senders and TRACEMEND_READ_TOKEN for readers, or pass --allow-anonymous on a network you trust"
            );
        }
        Ok(Access {
            send_token: self.token.clone(),
            read_token: self.read_token.clone(),
            hosts: self.allow_host.clone(),
            exposed: exposed.is_some(),
            local_readers: None,
        })
    }

    pub fn tls(&self) -> Result<Option<Tls>> {
        let files = self.tls_cert.clone().zip(self.tls_key.clone());
        files.map(|(certificate, key)| Tls::load(certificate, key)).transpose()
    }
}

fn address(text: &str) -> Result<SocketAddr> {
    if let Ok(port) = text.trim_start_matches(':').parse() {
        return Ok((Ipv4Addr::LOCALHOST, port).into());
    }
    let found = text.to_socket_addrs().ok().and_then(|addresses| addresses.min_by_key(SocketAddr::is_ipv6));
    found.context("give HOST:PORT or a port, such as 127.0.0.1:4318")
}

fn host_name(text: &str) -> Result<String> {
    let authority: Option<axum::http::uri::Authority> = text.trim().parse().ok();
    let name = authority.map(|authority| authority.host().trim_end_matches('.').to_ascii_lowercase());
    name.filter(|name| !name.contains('*')).context("give a host name, such as traces.example.com")
}
