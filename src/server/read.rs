//! Everything that needs the reading token: the page, the JSON API and the gRPC query service.

use crate::query::Query;

pub fn routes(_query: Query) -> axum::Router {
    axum::Router::new()
}
