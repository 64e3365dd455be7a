//! Why a request is refused, and the status that says so on each transport.
//!
//! The status decides whether a sender tries again or drops its batch. There is no 500: senders drop on it.

use axum::http::StatusCode;
use tonic::Code;

use super::limits::MAX_REQUEST_BYTES;
use crate::otlp;
use crate::store::RefusalCause;

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    pub reason: Reason,
    /// For the sender.
    pub message: String,
    /// For the operator alone: it may name files.
    pub cause: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Reason {
    Malformed,
    Unauthenticated,
    Forbidden,
    WrongMethod,
    TooLarge,
    Unsupported,
    TooSlow,
    Busy,
    Unwritable,
}

impl Reason {
    pub const ALL: [Self; 9] = [
        Self::Malformed,
        Self::Unauthenticated,
        Self::Forbidden,
        Self::WrongMethod,
        Self::TooLarge,
        Self::Unsupported,
        Self::TooSlow,
        Self::Busy,
        Self::Unwritable,
    ];

    /// Why the data is lost for good. `None` when the sender tries again, or sent no telemetry.
    pub fn lasting_cause(self) -> Option<RefusalCause> {
        match self {
            Self::Malformed => Some(RefusalCause::Malformed),
            Self::Unauthenticated => Some(RefusalCause::Unauthenticated),
            Self::Forbidden => Some(RefusalCause::Forbidden),
            Self::TooLarge => Some(RefusalCause::TooLarge),
            Self::Unsupported => Some(RefusalCause::Unsupported),
            Self::WrongMethod | Self::TooSlow | Self::Busy | Self::Unwritable => None,
        }
    }

    /// Its label in the metrics, its HTTP status and its gRPC code.
    pub fn status(self) -> (&'static str, StatusCode, Code) {
        match self {
            Self::Malformed => ("malformed", StatusCode::BAD_REQUEST, Code::InvalidArgument),
            Self::Unauthenticated => ("unauthenticated", StatusCode::UNAUTHORIZED, Code::Unauthenticated),
            Self::Forbidden => ("forbidden", StatusCode::FORBIDDEN, Code::PermissionDenied),
            Self::WrongMethod => ("wrong_method", StatusCode::METHOD_NOT_ALLOWED, Code::Unimplemented),
            Self::TooLarge => ("too_large", StatusCode::PAYLOAD_TOO_LARGE, Code::ResourceExhausted),
            Self::Unsupported => ("unsupported", StatusCode::UNSUPPORTED_MEDIA_TYPE, Code::Unimplemented),
            Self::TooSlow => ("too_slow", StatusCode::SERVICE_UNAVAILABLE, Code::Unavailable),
            Self::Busy => ("busy", StatusCode::SERVICE_UNAVAILABLE, Code::Unavailable),
            Self::Unwritable => ("unwritable", StatusCode::SERVICE_UNAVAILABLE, Code::Unavailable),
        }
    }
}

impl Refusal {
    pub fn new(reason: Reason, message: impl Into<String>) -> Self {
        Self { reason, message: message.into(), cause: None }
    }

    pub(super) fn too_large() -> Self {
        let limit = MAX_REQUEST_BYTES >> 30;
        Self::new(
            Reason::TooLarge,
            format!("a request may be {limit} GiB, also once inflated; send smaller batches"),
        )
    }

    pub(super) fn not_one_message() -> Self {
        Self::new(Reason::Malformed, "the call must hold one whole gRPC message")
    }

    /// For an error of `Ingest`, which is the store's fault unless it says otherwise.
    pub(super) fn of_staging(error: anyhow::Error) -> Self {
        match error.downcast::<otlp::Error>() {
            Ok(senders_fault) => senders_fault.into(),
            Err(error) => error.downcast().unwrap_or_else(|error| Self::unwritable(&error)),
        }
    }

    pub fn too_slow() -> Self {
        Self::new(Reason::TooSlow, "the body came too slowly; send it again")
    }

    pub(super) fn busy() -> Self {
        Self::new(Reason::Busy, "the collector is busy; send it again")
    }

    pub fn unwritable(cause: &anyhow::Error) -> Self {
        let refusal = Self::new(Reason::Unwritable, "the collector cannot write to its store; send it again");
        Self { cause: Some(format!("cannot write to the store: {cause:#}")), ..refusal }
    }
}

impl From<otlp::Error> for Refusal {
    fn from(error: otlp::Error) -> Self {
        match error {
            otlp::Error::TooManyParts | otlp::Error::RecordTooLarge | otlp::Error::OriginAfterRecords => {
                Self::new(Reason::TooLarge, error.to_string())
            }
            otlp::Error::Protobuf(_) | otlp::Error::Json { .. } => {
                Self::new(Reason::Malformed, error.to_string())
            }
        }
    }
}
