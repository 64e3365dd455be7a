//! TLS through rustls. A renewed certificate is picked up without a restart.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use rustls::ServerConfig;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::TlsAcceptor;
use tracing::{info, warn};

use crate::text::read_file;

pub struct Tls {
    files: Files,
    current: Mutex<(ModifiedTimes, TlsAcceptor)>,
}

struct Files {
    certificate: PathBuf,
    key: PathBuf,
}

/// When each file last changed.
type ModifiedTimes = [Option<SystemTime>; 2];

impl Tls {
    pub fn load(certificate: PathBuf, key: PathBuf) -> Result<Self> {
        let files = Files { certificate, key };
        let current = Mutex::new((files.modified_times(), files.load()?));
        Ok(Self { files, current })
    }

    pub(super) fn acceptor(&self) -> TlsAcceptor {
        let modified_times = self.files.modified_times();
        let (seen, acceptor) = &mut *self.current.lock();
        if *seen != modified_times {
            *seen = modified_times;
            match self.files.load() {
                Ok(renewed) => {
                    *acceptor = renewed;
                    info!("loaded a new TLS certificate");
                }
                Err(error) => warn!("keeping the old TLS certificate: {error:#}"),
            }
        }
        acceptor.clone()
    }
}

impl Files {
    fn modified_times(&self) -> ModifiedTimes {
        [&self.certificate, &self.key].map(|path| path.metadata().and_then(|file| file.modified()).ok())
    }

    fn load(&self) -> Result<TlsAcceptor> {
        let certificate = self.certificate.display();
        let key = self.key.display();
        let chain = CertificateDer::pem_slice_iter(read_file(&self.certificate)?.as_bytes())
            .collect::<Result<Vec<_>, _>>()
            .with_context(|| format!("{certificate} is not valid PEM"))?;
        ensure!(!chain.is_empty(), "{certificate} holds no certificate; give --tls-cert a PEM chain");
        let private_key = PrivateKeyDer::from_pem_slice(read_file(&self.key)?.as_bytes())
            .with_context(|| format!("{key} holds no private key; give --tls-key an unencrypted PEM key"))?;
        let provider = CryptoProvider::get_default().context("no TLS provider is installed")?;
        let mut config = ServerConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain, private_key)
            .with_context(|| format!("the key {key} does not go with the certificate {certificate}"))?;
        config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
        Ok(Arc::new(config).into())
    }
}
