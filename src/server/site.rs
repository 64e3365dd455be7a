//! Sends each request to the collector or to a route.

use std::sync::Arc;

use axum::extract::Request;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use parking_lot::RwLock;

use super::access::{Access, Permission};
use super::admission::Admission;
use super::connections::Connections;
use super::health::{self, CollectorHealth};
use super::peer::Peer;
use super::routes::{RouteBuilder, Routes};
use super::scores::ScoreRoutes;
use super::{read, review};
use crate::collector::{Collector, Endpoint, is_grpc};
use crate::ingest::Ingest;
use crate::service::Service;

pub struct Site {
    pub(super) connections: Arc<Connections>,
    ingest: Arc<Ingest>,
    collector: Arc<Collector>,
    pub(super) admission: Arc<Admission>,
    pub(super) routes: RwLock<Routes>,
}

impl Site {
    /// It only collects, until it is given a service.
    pub fn new(ingest: Arc<Ingest>, access: Access) -> Self {
        let collector = Arc::new(Collector::new(ingest.clone()));
        Self {
            connections: Arc::new(Connections::new()),
            admission: Arc::new(Admission::new(access, collector.clone())),
            collector,
            ingest,
            routes: RwLock::default(),
        }
    }

    /// Answers readers from this service, in place of any earlier one.
    pub fn answer_from(&self, service: Service) {
        let mut routes = RouteBuilder::new(self.admission.clone(), Some(service));
        let health = CollectorHealth {
            ingest: self.ingest.clone(),
            collector: self.collector.clone(),
            connections: self.connections.clone(),
        };
        health::add_routes(&mut routes, health);
        ScoreRoutes { ingest: self.ingest.clone(), collector: self.collector.clone() }.add_to(&mut routes);
        review::add_routes(&mut routes, self.ingest.clone(), self.admission.clone());
        read::add_routes(&mut routes);
        *self.routes.write() = routes.finish(read::unknown_path, read::wrong_method);
    }

    /// Takes scores besides spans, and still answers no reader.
    pub fn take_scores(&self) {
        let mut routes = RouteBuilder::new(self.admission.clone(), None);
        ScoreRoutes { ingest: self.ingest.clone(), collector: self.collector.clone() }.add_to(&mut routes);
        let no_route = async || StatusCode::NOT_FOUND;
        *self.routes.write() = routes.finish(no_route, no_route);
    }

    pub(super) async fn answer(&self, mut request: Request, peer: Arc<Peer>) -> Response {
        if request.uri().path() == "/healthz" {
            return health::readiness(&self.ingest).into_response();
        }
        // OTLP has limits and queues of its own, so it is not one of the routes.
        if let Some(endpoint) = Endpoint::of(&request) {
            return match self.admission.access.check(Permission::Write, &request) {
                Ok(()) => self.collector.export(endpoint, request).await,
                Err(refusal) => self.collector.refuse_export(endpoint, request, refusal),
            };
        }
        let by_grpc = is_grpc(request.headers());
        request.extensions_mut().insert(peer);
        let routes = self.routes.read().clone();
        let response = routes.answer(request).await;
        if by_grpc && response.status() == StatusCode::NOT_FOUND {
            return tonic::Status::unimplemented("there is no such service").into_http();
        }
        response
    }
}
