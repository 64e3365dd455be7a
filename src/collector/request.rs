//! What a request's path and headers say about its body.

use axum::body::HttpBody;
use axum::extract::Request;
use axum::http::{HeaderMap, Method, header};

use super::inflate::Compression;
use super::limits::{MAX_HELD_BYTES, MAX_REQUEST_BYTES};
use super::status::{Reason, Refusal};
use crate::otlp::Signal;

/// A flag for compression and four bytes of length.
const GRPC_PREFIX_BYTES: usize = 5;

/// A path that takes telemetry.
#[derive(Debug, Clone, Copy)]
pub struct Endpoint {
    /// `None` at a bare address, where the body must tell.
    pub(super) signal: Option<Signal>,
}

impl Endpoint {
    /// Any prefix may stand before `/v1/…`: Langfuse's SDKs add `/api/public/otel`, LangSmith's `/otel`.
    pub fn of(request: &Request) -> Option<Self> {
        let path = request.uri().path().trim_end_matches('/');
        let signal = match path.strip_prefix("/opentelemetry.proto.collector.") {
            Some("trace.v1.TraceService/Export") => Signal::Traces,
            Some("logs.v1.LogsService/Export") => Signal::Logs,
            Some("metrics.v1.MetricsService/Export") => Signal::Metrics,
            _ if request.method() == Method::POST && matches!(path, "" | "/api/public/otel") => {
                return Some(Self { signal: None });
            }
            _ => match path.rsplit_once("/v1/")?.1 {
                "traces" => Signal::Traces,
                "logs" => Signal::Logs,
                "metrics" => Signal::Metrics,
                _ => return None,
            },
        };
        // A route of the reading API, such as `/api/v1/metrics`, may end in the same words.
        let is_read = request.method() == Method::GET && path.starts_with("/api/");
        (!is_read).then_some(Self { signal: Some(signal) })
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Encoding {
    Grpc,
    Protobuf,
    Json,
}

impl Encoding {
    /// None of these is a type that a browser may post to another site without asking first.
    pub fn of(headers: &HeaderMap) -> Option<Self> {
        let media_type = headers.get(header::CONTENT_TYPE)?.to_str().ok()?.split(';').next()?;
        match &*media_type.trim().to_ascii_lowercase() {
            "application/grpc" | "application/grpc+proto" => Some(Self::Grpc),
            "application/x-protobuf" | "application/protobuf" => Some(Self::Protobuf),
            "application/json" => Some(Self::Json),
            _ => None,
        }
    }
}

pub fn is_grpc(headers: &HeaderMap) -> bool {
    Encoding::of(headers) == Some(Encoding::Grpc)
}

/// How to read the body of an export request.
#[derive(Debug, Clone, Copy)]
pub struct RequestFormat {
    pub signal: Option<Signal>,
    pub encoding: Encoding,
    compression: Compression,
}

/// Where the export request lies in a body, and how it is compressed.
pub struct MessageHead {
    pub compression: Compression,
    pub start: usize,
    /// Only gRPC says; else it is all the rest.
    pub bytes: Option<u64>,
}

impl RequestFormat {
    pub fn new(endpoint: Endpoint, request: &Request) -> Result<Self, Refusal> {
        if request.method() != Method::POST {
            return Err(Refusal::new(Reason::WrongMethod, "this path takes OTLP by POST"));
        }
        let encoding = Encoding::of(request.headers()).ok_or_else(|| {
            Refusal::new(
                Reason::Unsupported,
                "set Content-Type to application/x-protobuf or application/json",
            )
        })?;
        let named_in = if encoding == Encoding::Grpc { "grpc-encoding" } else { "content-encoding" };
        let compression =
            Compression::named(request.headers().get(named_in).map_or(b"", |name| name.as_bytes()))?;
        let format = Self { signal: endpoint.signal, encoding, compression };
        if request.body().size_hint().lower() > format.max_body_bytes() {
            return Err(Refusal::too_large());
        }
        Ok(format)
    }

    pub fn max_body_bytes(&self) -> u64 {
        MAX_REQUEST_BYTES + if self.encoding == Encoding::Grpc { GRPC_PREFIX_BYTES as u64 } else { 0 }
    }

    /// Whether a body that starts so, and has at least this much to come, is too large to hold.
    pub fn is_large(&self, start: &[u8], bytes_to_come: u64) -> bool {
        let announced = match (self.encoding, start.first_chunk::<GRPC_PREFIX_BYTES>()) {
            (Encoding::Grpc, None) => return false,
            (Encoding::Grpc, Some([_, length @ ..])) => {
                u64::from(u32::from_be_bytes(*length)).max((start.len() - GRPC_PREFIX_BYTES) as u64)
            }
            _ => start.len() as u64 + bytes_to_come,
        };
        // Compression is told by the first two bytes.
        announced > MAX_HELD_BYTES as u64 && start.len() >= GRPC_PREFIX_BYTES + 2
    }

    /// The export request inside a whole body, and how it is compressed.
    pub fn message<'a>(&self, body: &'a [u8]) -> Result<(Compression, &'a [u8]), Refusal> {
        let head = self.message_head(body)?;
        let message = &body[head.start..];
        if head.bytes.is_some_and(|bytes| bytes != message.len() as u64) {
            return Err(Refusal::not_one_message());
        }
        Ok((head.compression, message))
    }

    pub fn message_head(&self, body: &[u8]) -> Result<MessageHead, Refusal> {
        if self.encoding != Encoding::Grpc {
            return Ok(MessageHead { compression: self.compression, start: 0, bytes: None });
        }
        let malformed = |what| Err(Refusal::new(Reason::Malformed, what));
        let Some([compressed, length @ ..]) = body.first_chunk::<GRPC_PREFIX_BYTES>() else {
            return malformed("the call holds no gRPC message");
        };
        let bytes = u64::from(u32::from_be_bytes(*length));
        if bytes > MAX_REQUEST_BYTES {
            return Err(Refusal::too_large());
        }
        let compression = match compressed {
            0 => Compression::None,
            1 if self.compression != Compression::None => self.compression,
            _ => return malformed("the message is marked as compressed, but grpc-encoding does not say how"),
        };
        Ok(MessageHead { compression, start: GRPC_PREFIX_BYTES, bytes: Some(bytes) })
    }
}
