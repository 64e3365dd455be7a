//! `tracemend serve`

mod greeting;
mod upkeep;

use std::io::ErrorKind;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, ToSocketAddrs};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use bytesize::ByteSize;
use rustix::process::{Resource, Rlimit, geteuid, getrlimit, setrlimit};
use tracing::{info, warn};

use self::greeting::greeting;
use self::upkeep::{SettingsFile, Upkeep};
use super::options::{Keeping, Place, retention};
use super::{Answer, output};
use crate::ingest::Ingest;
use crate::query::Query;
use crate::server::{Access, Server, Site, Tls, Token};
use crate::store;

/// Collect traces over OTLP, and serve the page, the API and /metrics
#[derive(clap::Args)]
#[command(after_help = "Either port speaks both gRPC and HTTP.\n\n\
    Examples:\n  tracemend serve\n  \
    tracemend serve --retain 30d --content none\n  \
    TRACEMEND_TOKEN=… TRACEMEND_READ_TOKEN=… tracemend serve --grpc 0.0.0.0:4317 --http 0.0.0.0:4318")]
pub struct Args {
    /// Where to listen; a bare port means 127.0.0.1, and port 0 any free one
    #[arg(long, default_value = "127.0.0.1:4317", value_name = "ADDR", value_parser = address)]
    grpc: SocketAddr,
    /// A second address, likewise
    #[arg(long, default_value = "127.0.0.1:4318", value_name = "ADDR", value_parser = address)]
    http: SocketAddr,
    #[command(flatten)]
    keeping: Keeping,
    /// Delete runs older than this, such as 30d [default: keep everything]
    #[arg(long, value_name = "AGE", value_parser = retention)]
    retain: Option<Duration>,
    /// How far the log may grow while segments cannot be written
    #[arg(long, default_value = "10GiB", value_name = "SIZE")]
    spool_limit: ByteSize,
    #[command(flatten)]
    guard: Guard,
    #[command(flatten)]
    place: Place,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Access")]
struct Guard {
    /// The token that senders must give
    #[arg(long, alias = "send-token", env = "TRACEMEND_TOKEN", hide_env_values = true)]
    token: Option<Token>,
    /// The token for the page, the API and /metrics
    #[arg(long, env = "TRACEMEND_READ_TOKEN", hide_env_values = true, value_name = "TOKEN")]
    read_token: Option<Token>,
    /// Listen beyond loopback without --token, and let every user read where no token is set
    #[arg(long)]
    allow_anonymous: bool,
    /// A host name by which this server is reached; may be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = host_name)]
    allow_host: Vec<String>,
    /// Speak TLS on both ports, with this PEM certificate chain
    #[arg(long, requires = "tls_key", value_name = "FILE")]
    tls_cert: Option<PathBuf>,
    /// The certificate's PEM private key
    #[arg(long, requires = "tls_cert", value_name = "FILE")]
    tls_key: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<Answer> {
    let settings_file = SettingsFile::of(&args.place);
    let config = args.keeping.config(&args.place)?;
    if store::is_url(&args.place.store) {
        store::check_spool_lasts()?;
    }
    let mut access = args.guard.access([args.grpc, args.http])?;
    let tls = args.guard.tls()?;
    if access.exposed && tls.is_none() {
        warn!("without --tls-cert, traces and tokens cross the network in the clear");
    }
    let mut listeners = vec![bind(args.grpc, "--grpc")?];
    if args.http != args.grpc || args.http.port() == 0 {
        listeners.push(bind(args.http, "--http")?);
    }
    let bound = [listeners[0].local_addr()?, listeners[listeners.len() - 1].local_addr()?];
    let greeting = greeting(&args, bound, &access, &config);
    use_all_file_descriptors();
    // Huge pages speed up a short command, but add half to a collector's memory and save it no time.
    #[cfg(target_os = "linux")]
    let _ = rustix::thread::disable_transparent_huge_pages(true);

    let store = args.keeping.open_store(&args.place, &config)?;
    let query = Query::new(store.clone(), config.clone())?;
    let ingest = Arc::new(Ingest::live(&store, &config, args.spool_limit.as_u64())?);
    if !args.guard.allow_anonymous {
        access.local_readers = Some(vec![store.owner()?, geteuid().as_raw()]);
    }
    let site = Arc::new(Site::new(ingest.clone(), access));
    site.read_through(query.clone());
    let server = Server::start(listeners, site.clone(), tls)?;
    let Args { place, keeping, retain, .. } = args;
    let upkeep =
        Arc::new(Upkeep { place, keeping, store, ingest: ingest.clone(), site, query: Mutex::new(query) });
    let waited = server.wait_for_signal(|| {
        // These survive a crash at any point, so the exit does not wait for them.
        if let Some(age) = retain {
            let upkeep = upkeep.clone();
            std::thread::spawn(move || upkeep.keep_pruning(age));
        }
        let watcher = upkeep.clone();
        std::thread::spawn(move || watcher.watch_store_privacy());
        std::thread::spawn(move || upkeep.follow_settings(settings_file));
        output::print(&greeting)
    });
    info!("stopping");
    server.stop();
    ingest.close().and(waited)?;
    Ok(Answer::Fine)
}

impl Guard {
    fn access(&self, addresses: [SocketAddr; 2]) -> Result<Access> {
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

    fn tls(&self) -> Result<Option<Tls>> {
        let files = self.tls_cert.clone().zip(self.tls_key.clone());
        files.map(|(certificate, key)| Tls::load(certificate, key)).transpose()
    }
}

fn bind(address: SocketAddr, flag: &str) -> Result<TcpListener> {
    TcpListener::bind(address).map_err(|error| match error.kind() {
        ErrorKind::AddrInUse => anyhow!(
            "{address} is in use, perhaps by another collector; stop that one, or choose another port with {flag} PORT"
        ),
        _ => anyhow!("cannot listen on {address}: {error}; choose another address with {flag}"),
    })
}

/// The usual soft limit is too low for a thousand senders. If it stays, fewer connections are taken.
fn use_all_file_descriptors() {
    let limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.unwrap_or(u64::MAX).min(10_240);
    if limit.current.is_some_and(|current| current < wanted) {
        let _ = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), ..limit });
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
