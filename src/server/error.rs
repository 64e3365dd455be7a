//! Why a reader got no answer, and the status that says so.

use axum::http::StatusCode;
use tonic::Code;

use crate::query::QueryError;
use crate::service::QuestionError;
use crate::service::wording::clip;

/// A message may repeat what was asked, and gRPC carries it in a header.
const MESSAGE_CHARS: usize = 1_500;

#[derive(Debug)]
pub struct ErrorResponse {
    pub status: StatusCode,
    pub message: String,
}

impl From<anyhow::Error> for ErrorResponse {
    fn from(error: anyhow::Error) -> Self {
        let status = match error.downcast_ref() {
            Some(QuestionError::NotFound(_)) => StatusCode::NOT_FOUND,
            Some(QuestionError::Invalid(_) | QuestionError::Ambiguous(_)) => StatusCode::BAD_REQUEST,
            Some(QuestionError::Cancelled) => StatusCode::REQUEST_TIMEOUT,
            None if error.is::<QueryError>() => StatusCode::BAD_REQUEST,
            None => StatusCode::INTERNAL_SERVER_ERROR,
        };
        let message = match error.downcast::<QueryError>() {
            // Only its first line can be long. The other two show the place, and must stay.
            Ok(mut fault) => {
                fault.message = clip(&fault.message, MESSAGE_CHARS).into_owned();
                fault.to_string()
            }
            Err(other) => clip(&naming_the_parameter(format!("{other:#}")), MESSAGE_CHARS).into_owned(),
        };
        if status.is_server_error() {
            tracing::warn!("a reader got no answer: {message:?}");
        }
        Self { status, message }
    }
}

/// The service's advice may end in a command's option: "choose one with --agent". A reader has a parameter for it.
fn naming_the_parameter(message: String) -> String {
    match message.rsplit_once(" --") {
        Some((advice, name @ ("agent" | "since"))) => format!("{advice} `{name}`"),
        _ => message,
    }
}

impl From<ErrorResponse> for tonic::Status {
    fn from(error: ErrorResponse) -> Self {
        let code = match error.status {
            StatusCode::NOT_FOUND => Code::NotFound,
            StatusCode::BAD_REQUEST => Code::InvalidArgument,
            StatusCode::REQUEST_TIMEOUT => Code::Cancelled,
            _ => Code::Internal,
        };
        Self::new(code, error.message)
    }
}

/// Does blocking work off the async threads. The caller bounds how much runs at once.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> anyhow::Result<T> + Send + 'static,
) -> Result<T, ErrorResponse> {
    match tokio::task::spawn_blocking(work).await {
        Ok(result) => result.map_err(ErrorResponse::from),
        Err(panic) => Err(anyhow::Error::from(panic).into()),
    }
}
