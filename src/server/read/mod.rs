//! Everything that needs the reading token: the page, the JSON API and the gRPC query service.
//!
//! `Site` lets only a few of these requests run at once.

mod api;
mod grpc;
mod page;
mod views;

use std::sync::Arc;

use anyhow::Result;
use axum::Router;
use axum::extract::Request;
use axum::http::Uri;

use super::fault::Invalid;
use super::question::Question;
use crate::query::Query;
use crate::render::page::Address;

pub fn routes(query: Query) -> Router {
    let not_found = async |request: Request| match request.uri().path().split('/').nth(1) {
        Some("api") => api::not_found(),
        _ => page::not_found(),
    };
    let query = Arc::new(query);
    api::routes()
        .merge(page::routes())
        .merge(grpc::routes(query.clone()))
        .fallback(not_found)
        .with_state(query)
}

/// Reads a question from an address's parameters, and refuses one that it does not know.
fn question<Q: Question>(address: &Address) -> Result<Q> {
    let uri: Uri = address.to_string().parse().map_err(|_| Invalid("the address is too long".into()))?;
    let read = axum::extract::Query::try_from_uri(&uri).map_err(|refusal| {
        let text = refusal.body_text();
        Invalid(format!("bad parameters: {}", text.split_once(": ").map_or(&*text, |(_, why)| why)))
    });
    Ok(read?.0)
}
