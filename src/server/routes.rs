//! The table of routes. Each says whether it reads or writes, and who may call it follows from that.
//!
//! The `Router` is private to this file, and every handler goes into it behind [`Admission::admit`]. So there is no
//! way to add a route without a [`Permission`].

use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::handler::Handler;
use axum::middleware::{Next, from_fn};
use axum::response::Response;
use axum::routing::{MethodFilter, on};
use tower::ServiceExt;

use super::access::Permission;
use super::admission::Admission;
use crate::service::Service;

/// A handler gets the service as `Extension<Service>`, if there is one.
pub struct RouteBuilder {
    router: Router,
    admission: Arc<Admission>,
    service: Option<Service>,
}

/// The default has no routes.
#[derive(Clone, Default)]
pub struct Routes(Router);

impl RouteBuilder {
    pub fn new(admission: Arc<Admission>, service: Option<Service>) -> Self {
        Self { router: Router::new(), admission, service }
    }

    /// One path may be added for several methods, each with a permission of its own.
    pub fn add<T: 'static>(
        &mut self,
        permission: Permission,
        method: MethodFilter,
        path: &str,
        handler: impl Handler<T, ()>,
    ) {
        let handler = self.behind_admission(permission, handler);
        self.router = std::mem::take(&mut self.router).route(path, on(method, handler));
    }

    /// The two handlers answer what no route does. They tell which routes exist, so they count as reading.
    pub fn finish<A: 'static, B: 'static>(
        self,
        unknown_path: impl Handler<A, ()>,
        wrong_method: impl Handler<B, ()>,
    ) -> Routes {
        let unknown_path = self.behind_admission(Permission::Read, unknown_path);
        let wrong_method = self.behind_admission(Permission::Read, wrong_method);
        Routes(self.router.fallback(unknown_path).method_not_allowed_fallback(wrong_method))
    }

    fn behind_admission<T: 'static, H: Handler<T, ()>>(
        &self,
        permission: Permission,
        handler: H,
    ) -> impl Handler<T, ()> + use<T, H> {
        let admission = self.admission.clone();
        let service = self.service.clone();
        handler.layer(from_fn(move |request: Request, handler: Next| {
            admission.clone().admit(permission, service.clone(), request, handler)
        }))
    }
}

impl Routes {
    pub async fn answer(self, request: Request) -> Response {
        let Ok(response) = self.0.oneshot(request).await;
        response
    }
}
