//! Answers, in the encoding of the request.

use axum::body::Body;
use axum::http::{HeaderValue, header};
use axum::response::{IntoResponse, Response};
use opentelemetry_proto::tonic::collector::trace::v1::{
    ExportTracePartialSuccess, ExportTraceServiceResponse,
};
use prost::Message;
use serde_json::json;
use tonic::codec::{BufferSettings, EncodeBody, SingleMessageCompressionOverride};
use tonic_prost::ProstEncoder;

use super::inflate;
use super::request::Encoding;
use super::status::{Reason, Refusal};
use crate::ingest::Receipt;

/// Python's SDK drops a batch at once if this exceeds what is left of its 10 s.
const RETRY_AFTER_SECONDS: &str = "1";

/// Only spans can be refused one by one, and an empty response is the same for every signal.
pub fn success(encoding: Encoding, receipt: &Receipt) -> Response {
    let partial_success = (receipt.refused_spans > 0).then(|| ExportTracePartialSuccess {
        rejected_spans: receipt.refused_spans as i64,
        error_message: receipt.refusal.clone().unwrap_or_default(),
    });
    match (encoding, partial_success) {
        (Encoding::Json, None) => axum::Json(json!({})).into_response(),
        (Encoding::Json, Some(partial)) => axum::Json(json!({"partialSuccess": {
            "rejectedSpans": partial.rejected_spans.to_string(),
            "errorMessage": partial.error_message,
        }}))
        .into_response(),
        (Encoding::Protobuf, partial_success) => protobuf(&ExportTraceServiceResponse { partial_success }),
        (Encoding::Grpc, partial_success) => grpc(ExportTraceServiceResponse { partial_success }),
    }
}

pub fn failure(encoding: Encoding, refusal: &Refusal) -> Response {
    let (_, status, code) = refusal.reason.status();
    let message = refusal.message.clone();
    let mut response = match encoding {
        Encoding::Grpc => {
            let mut response = tonic::Status::new(code, message).into_http();
            response
                .headers_mut()
                .insert("grpc-accept-encoding", HeaderValue::from_static(inflate::ACCEPTED));
            return response;
        }
        Encoding::Protobuf => protobuf(&RpcStatus { code: code as i32, message }),
        Encoding::Json => axum::Json(json!({"code": code as i32, "message": message})).into_response(),
    };
    *response.status_mut() = status;
    let advice = match refusal.reason {
        Reason::TooSlow | Reason::Busy | Reason::Unwritable => {
            Some((header::RETRY_AFTER, RETRY_AFTER_SECONDS))
        }
        Reason::Unauthenticated => {
            Some((header::WWW_AUTHENTICATE, r#"Basic realm="tracemend", charset="UTF-8""#))
        }
        Reason::WrongMethod => Some((header::ALLOW, "POST")),
        Reason::Unsupported => Some((header::ACCEPT_ENCODING, inflate::ACCEPTED)),
        Reason::Malformed | Reason::Forbidden | Reason::TooLarge => None,
    };
    if let Some((name, value)) = advice {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

/// `google.rpc.Status`, the body of an error over HTTP.
#[derive(Message)]
struct RpcStatus {
    #[prost(int32, tag = "1")]
    code: i32,
    #[prost(string, tag = "2")]
    message: String,
}

fn protobuf(message: &impl Message) -> Response {
    ([(header::CONTENT_TYPE, "application/x-protobuf")], message.encode_to_vec()).into_response()
}

fn grpc(message: ExportTraceServiceResponse) -> Response {
    let encoder = ProstEncoder::new(BufferSettings::new(256, 32 << 10));
    let messages = futures::stream::iter([Ok(message)]);
    let body =
        EncodeBody::new_server(encoder, messages, None, SingleMessageCompressionOverride::default(), None);
    let headers = [("content-type", "application/grpc"), ("grpc-accept-encoding", inflate::ACCEPTED)];
    (headers, Body::new(body)).into_response()
}
