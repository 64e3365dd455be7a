//! Why a reader got no answer, and the status that says so.

use axum::http::StatusCode;
use tonic::Code;

use crate::query::Unanswerable;
use crate::render::terminal::clip;

/// A message may repeat what was asked, and gRPC carries it in a header.
const MESSAGE_CHARS: usize = 1_500;

/// The question is malformed, whatever the store holds. It travels inside `anyhow::Error`.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(pub String);

#[derive(Debug)]
pub struct Fault {
    pub status: StatusCode,
    pub message: String,
}

impl From<anyhow::Error> for Fault {
    fn from(error: anyhow::Error) -> Self {
        let status = match error.downcast_ref() {
            Some(Unanswerable::NotFound(_)) => StatusCode::NOT_FOUND,
            Some(Unanswerable::Ambiguous(_)) => StatusCode::BAD_REQUEST,
            None if error.is::<Invalid>() => StatusCode::BAD_REQUEST,
            None => StatusCode::INTERNAL_SERVER_ERROR,
        };
        let message = clip(&format!("{error:#}"), MESSAGE_CHARS).into_owned();
        if status.is_server_error() {
            tracing::warn!("a reader got no answer: {message:?}");
        }
        Self { status, message }
    }
}

impl From<Fault> for tonic::Status {
    fn from(fault: Fault) -> Self {
        let code = match fault.status {
            StatusCode::NOT_FOUND => Code::NotFound,
            StatusCode::BAD_REQUEST => Code::InvalidArgument,
            _ => Code::Internal,
        };
        Self::new(code, fault.message)
    }
}

/// Does blocking work off the async threads. The caller bounds how much runs at once.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> anyhow::Result<T> + Send + 'static,
) -> Result<T, Fault> {
    Ok(tokio::task::spawn_blocking(work).await.map_err(anyhow::Error::from)??)
}
