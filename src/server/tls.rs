//! TLS through rustls. A renewed certificate is picked up without a restart.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use rustls::ServerConfig;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::TlsAcceptor;
use tracing::{info, warn};

use crate::text::read_file;

pub struct Tls {
    files: Files,
    current: Mutex<(Stamps, TlsAcceptor)>,
}

struct Files {
    certificate: PathBuf,
    key: PathBuf,
}

/// When each file last changed.
type Stamps = [Option<SystemTime>; 2];

impl Tls {
    pub fn load(certificate: PathBuf, key: PathBuf) -> Result<Self> {
        let files = Files { certificate, key };
        let current = Mutex::new((files.stamps(), files.load()?));
        Ok(Self { files, current })
    }

    pub(super) fn acceptor(&self) -> TlsAcceptor {
        let stamps = self.files.stamps();
        let (seen, acceptor) = &mut *self.current.lock().unwrap_or_else(PoisonError::into_inner);
        if std::mem::replace(seen, stamps) != stamps {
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
    fn stamps(&self) -> Stamps {
        [&self.certificate, &self.key].map(|path| path.metadata().and_then(|file| file.modified()).ok())
    }

    fn load(&self) -> Result<TlsAcceptor> {
        let (certificate, key) = (self.certificate.display(), self.key.display());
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
