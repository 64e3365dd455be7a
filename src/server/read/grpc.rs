//! The gRPC query service.

use axum::routing::MethodFilter;
use tonic::codec::CompressionEncoding;
use tonic::{Request, Response, Status};
use tower::ServiceExt;

use crate::server::access::Permission;
use crate::server::error::blocking;
use crate::server::proto::query_server::{self, QueryServer};
use crate::server::proto::{
    CompareRequest, Comparison, DiagnoseRequest, Diagnosis, FindingList, GetFindingRequest, GetReportRequest,
    GetRunRequest, GetStatsRequest, ListFindingsRequest, ListRunsRequest, ListVersionsRequest, Report,
    RunDetail, RunList, Stats, VersionList,
};
use crate::server::requests::ApiRequest;
use crate::server::routes::RouteBuilder;
use crate::service::Service;

/// Each method is a route of its own, so a new one in the schema is unreachable until it is given a permission here.
const METHODS: [(&str, Permission); 9] = [
    ("ListFindings", Permission::Read),
    ("GetFinding", Permission::Read),
    ("ListRuns", Permission::Read),
    ("GetRun", Permission::Read),
    ("ListVersions", Permission::Read),
    ("GetStats", Permission::Read),
    ("Compare", Permission::Read),
    ("GetReport", Permission::Read),
    ("Diagnose", Permission::Read),
];

struct QueryMethods;

type GrpcResult<T> = Result<Response<T>, Status>;

pub fn add_routes(routes: &mut RouteBuilder) {
    let server = QueryServer::new(QueryMethods)
        .accept_compressed(CompressionEncoding::Gzip)
        .send_compressed(CompressionEncoding::Gzip);
    for (method, permission) in METHODS {
        let path = format!("/{}/{method}", query_server::SERVICE_NAME);
        let server = server.clone();
        routes.add(permission, MethodFilter::POST, &path, move |request: axum::extract::Request| {
            server.oneshot(request)
        });
    }
}

async fn ask<R: ApiRequest, M: From<R::Answer> + Send + 'static>(request: Request<R>) -> GrpcResult<M> {
    let (_, mut extensions, message) = request.into_parts();
    let service: Service = extensions.remove().ok_or_else(|| Status::internal("the route has no service"))?;
    Ok(Response::new(blocking(move || message.ask(&service).map(M::from)).await?))
}

#[tonic::async_trait]
impl query_server::Query for QueryMethods {
    async fn list_findings(&self, request: Request<ListFindingsRequest>) -> GrpcResult<FindingList> {
        ask(request).await
    }

    async fn get_finding(&self, request: Request<GetFindingRequest>) -> GrpcResult<FindingList> {
        ask(request).await
    }

    async fn list_runs(&self, request: Request<ListRunsRequest>) -> GrpcResult<RunList> {
        ask(request).await
    }

    async fn get_run(&self, request: Request<GetRunRequest>) -> GrpcResult<RunDetail> {
        ask(request).await
    }

    async fn list_versions(&self, request: Request<ListVersionsRequest>) -> GrpcResult<VersionList> {
        ask(request).await
    }

    async fn get_stats(&self, request: Request<GetStatsRequest>) -> GrpcResult<Stats> {
        ask(request).await
    }

    async fn compare(&self, request: Request<CompareRequest>) -> GrpcResult<Comparison> {
        ask(request).await
    }

    async fn get_report(&self, request: Request<GetReportRequest>) -> GrpcResult<Report> {
        ask(request).await
    }

    async fn diagnose(&self, request: Request<DiagnoseRequest>) -> GrpcResult<Diagnosis> {
        ask(request).await
    }
}
