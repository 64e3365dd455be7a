//! The routes that take scores: our own, and the two that Langfuse's SDKs post to.
//!
//! They take any `Content-Type`, so that `curl -d` works. A web page's post is stopped by its `Origin`, in `access`.

use std::sync::Arc;

use axum::Json;
use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::MethodFilter;
use serde_json::json;

use super::access::Permission;
use super::routes::RouteBuilder;
use crate::collector::{Collector, Reason, Refusal};
use crate::ingest::Ingest;
use crate::ingest::scores::{RequestError, ScoreApi, ScoreRequest};
use crate::render::document;

const PATHS: [(&str, ScoreApi); 3] = [
    ("/api/v1/scores", ScoreApi::Own),
    ("/api/public/scores", ScoreApi::Langfuse),
    ("/api/public/ingestion", ScoreApi::LangfuseEvents),
];

/// How many of a request's bad scores its error names.
const NAMED_PROBLEMS: usize = 10;

#[derive(Clone)]
pub struct ScoreRoutes {
    pub ingest: Arc<Ingest>,
    /// It counts and logs refusals.
    pub collector: Arc<Collector>,
}

impl ScoreRoutes {
    pub fn add_to(self, routes: &mut RouteBuilder) {
        for (path, api) in PATHS {
            let this = self.clone();
            let handler = move |headers: HeaderMap, body: Bytes| this.answer(api, headers, body);
            routes.add(Permission::Write, MethodFilter::POST, path, handler);
        }
    }

    async fn answer(self, api: ScoreApi, headers: HeaderMap, body: Bytes) -> Response {
        let collector = self.collector.clone();
        let stored = tokio::task::spawn_blocking(move || self.store(api, &headers, &body)).await;
        match stored.unwrap_or_else(|panic| Err(Refusal::unwritable(&panic.into()))) {
            Ok(request) => success(api, &request),
            Err(refusal) => {
                collector.count_refusal(&refusal);
                failure(&refusal)
            }
        }
    }

    fn store(&self, api: ScoreApi, headers: &HeaderMap, body: &[u8]) -> Result<ScoreRequest, Refusal> {
        if headers.get(header::CONTENT_ENCODING).is_some_and(|encoding| encoding != "identity") {
            return Err(Refusal::new(Reason::Unsupported, "send scores without compression"));
        }
        let request = ScoreRequest::parse(api, body).map_err(|error| match error {
            RequestError::TooMany(_) => Refusal::new(Reason::TooLarge, error.to_string()),
            _ => Refusal::new(Reason::Malformed, error.to_string()),
        })?;
        // Langfuse's SDKs batch unrelated scores and never send a refused one again, so there the good ones are kept.
        let problems = request.problems();
        if matches!(api, ScoreApi::Own) && !problems.is_empty() {
            let mut message = problems[..problems.len().min(NAMED_PROBLEMS)].join(". ");
            if problems.len() > NAMED_PROBLEMS {
                message += &format!(". {} scores are bad in all", problems.len());
            }
            return Err(Refusal::new(Reason::Malformed, message + ". Nothing was stored"));
        }
        self.ingest.accept_scores(&request.scores).map_err(|error| Refusal::unwritable(&error))?;
        Ok(request)
    }
}

fn success(api: ScoreApi, request: &ScoreRequest) -> Response {
    let accepted = request.scores.len();
    let problems = request.problems();
    match api {
        ScoreApi::Own => Json(document(json!({"accepted": accepted}))).into_response(),
        ScoreApi::Langfuse if problems.is_empty() => {
            (StatusCode::ACCEPTED, Json(json!({"message": "Accepted"}))).into_response()
        }
        ScoreApi::Langfuse => {
            let errors: Vec<_> = problems.iter().map(|problem| json!({"message": problem})).collect();
            let reply = json!({"accepted": accepted, "rejected": errors.len(), "errors": errors});
            (StatusCode::MULTI_STATUS, Json(reply)).into_response()
        }
        ScoreApi::LangfuseEvents => {
            let mut successes = Vec::new();
            let mut errors = Vec::new();
            for item in &request.items {
                match &item.problem {
                    None => successes.push(json!({"id": item.id, "status": 201})),
                    Some(problem) => errors.push(json!({"id": item.id, "status": 400, "message": problem})),
                }
            }
            (StatusCode::MULTI_STATUS, Json(json!({"successes": successes, "errors": errors})))
                .into_response()
        }
    }
}

fn failure(refusal: &Refusal) -> Response {
    let (_, status, _) = refusal.reason.status();
    let retry = (refusal.reason == Reason::Unwritable).then_some([(header::RETRY_AFTER, "1")]);
    (status, retry, Json(document(json!({"error": refusal.message})))).into_response()
}
