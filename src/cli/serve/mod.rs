//! `tracemend serve`

mod args;
mod greeting;
mod upkeep;

use std::io::ErrorKind;
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;

use anyhow::{Result, anyhow};
use parking_lot::Mutex;
use rustix::process::{Resource, Rlimit, geteuid, getrlimit, setrlimit};
use tracing::{info, warn};

pub use self::args::Args;
use self::greeting::greeting;
use self::upkeep::{SettingsFile, Upkeep};
use super::exit::Exit;
use super::output;
use crate::alert::Watcher;
use crate::ingest::Ingest;
use crate::server::{Server, Site};
use crate::service::Service;
use crate::store;

pub fn run(args: Args) -> Result<Exit> {
    let settings_path = args.locations.config_file()?;
    // Noted before the settings are read, so that an edit in between is seen as a change.
    let settings_file = SettingsFile::read(settings_path.clone());
    let config = args.privacy.config_in(settings_path.as_deref())?;
    if store::is_url(&args.locations.store) {
        store::check_spool_lasts()?;
    }
    let mut access = args.access.for_addresses([args.grpc, args.http])?;
    let tls = args.access.tls()?;
    if access.exposed && tls.is_none() {
        warn!("without --tls-cert, traces and tokens cross the network in the clear");
    }
    let mut listeners = vec![bind(args.grpc, "--grpc")?];
    if args.http != args.grpc || args.http.port() == 0 {
        listeners.push(bind(args.http, "--http")?);
    }
    let grpc = listeners[0].local_addr()?;
    let http = listeners[listeners.len() - 1].local_addr()?;
    let greeting = greeting(&args, grpc, http, &access, &config);
    use_all_file_descriptors();
    // Huge pages speed up a short command, but add half to a collector's memory and save it no time.
    #[cfg(target_os = "linux")]
    let _ = rustix::thread::disable_transparent_huge_pages(true);

    let store = args.privacy.open_store(&args.locations, &config)?;
    let service = Service::new(store.clone(), config.clone())?;
    service.check_alerts()?;
    let ingest = Arc::new(Ingest::live(&store, &config, args.spool_limit.as_u64())?);
    if !args.access.allow_anonymous {
        access.local_readers = Some(vec![store.owner()?, geteuid().as_raw()]);
    }
    let site = Arc::new(Site::new(ingest.clone(), access));
    site.answer_from(service.clone());
    let alerts = Watcher::start(service.clone());
    let server = Server::start(listeners, site.clone(), tls)?;
    let Args { locations, privacy, retain, .. } = args;
    let upkeep = Arc::new(Upkeep {
        locations,
        privacy,
        store,
        ingest: ingest.clone(),
        site,
        alerts: alerts.clone(),
        service: Mutex::new(service),
        updating_tables: Mutex::new(()),
    });
    let waited = server.wait_for_signal(|| {
        upkeep.start(settings_file, retain);
        output::print(&greeting)
    });
    info!("stopping");
    server.stop();
    let closed = ingest.close();
    alerts.stop();
    closed.and(waited)?;
    upkeep.finish();
    Ok(Exit::Success)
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
