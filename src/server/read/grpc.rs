//! The gRPC query service.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::routing::post;
use serde::de::DeserializeOwned;
use tonic::codec::CompressionEncoding;
use tonic::{Request, Response, Status};
use tower::ServiceExt;

use crate::query::Query;
use crate::server::fault::blocking;
use crate::server::proto::query_server::{self, QueryServer};
use crate::server::proto::*;
use crate::server::question::Question;

const MAX_QUESTION_BYTES: usize = 64 << 10;
/// A caller that never finishes its question would keep other readers waiting.
const QUESTION_TIMEOUT: Duration = Duration::from_secs(5);

struct Service(Arc<Query>);

type Answer<T> = Result<Response<T>, Status>;

pub fn routes(query: Arc<Query>) -> Router<Arc<Query>> {
    let service = QueryServer::new(Service(query))
        .accept_compressed(CompressionEncoding::Gzip)
        .send_compressed(CompressionEncoding::Gzip)
        .max_decoding_message_size(MAX_QUESTION_BYTES);
    let call = async move |request: axum::extract::Request| {
        let (head, body) = request.into_parts();
        match tokio::time::timeout(QUESTION_TIMEOUT, to_bytes(body, MAX_QUESTION_BYTES)).await {
            Ok(Ok(body)) => service.oneshot(axum::extract::Request::from_parts(head, Body::from(body))).await,
            Ok(Err(_)) => Ok(Status::invalid_argument("the request is cut off, or over 64 KiB").into_http()),
            Err(_) => Ok(Status::deadline_exceeded("the request took too long to arrive").into_http()),
        }
    };
    Router::new().route(&format!("/{}/{{method}}", query_server::SERVICE_NAME), post(call))
}

impl Service {
    async fn ask<A: DeserializeOwned + Send + 'static>(&self, request: Request<impl Question>) -> Answer<A> {
        let (query, question) = (self.0.clone(), request.into_inner());
        Ok(Response::new(blocking(move || Ok(serde_json::from_value(question.answer(&query)?)?)).await?))
    }
}

#[tonic::async_trait]
impl query_server::Query for Service {
    async fn list_findings(&self, request: Request<ListFindingsRequest>) -> Answer<FindingList> {
        self.ask(request).await
    }

    async fn get_finding(&self, request: Request<GetFindingRequest>) -> Answer<FindingList> {
        self.ask(request).await
    }

    async fn list_runs(&self, request: Request<ListRunsRequest>) -> Answer<RunList> {
        self.ask(request).await
    }

    async fn get_run(&self, request: Request<GetRunRequest>) -> Answer<RunDetail> {
        self.ask(request).await
    }

    async fn list_versions(&self, request: Request<ListVersionsRequest>) -> Answer<VersionList> {
        self.ask(request).await
    }

    async fn compare(&self, request: Request<CompareRequest>) -> Answer<Comparison> {
        self.ask(request).await
    }

    async fn get_report(&self, request: Request<GetReportRequest>) -> Answer<Report> {
        self.ask(request).await
    }

    async fn diagnose(&self, request: Request<DiagnoseRequest>) -> Answer<Diagnosis> {
        self.ask(request).await
    }
}
