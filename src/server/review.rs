//! The page's two forms that write: a review, and the sending token that a review takes.

use std::sync::Arc;

use anyhow::Result;
use axum::Extension;
use axum::body::Bytes;
use axum::http::{HeaderMap, Uri, header};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::MethodFilter;
use chrono::Utc;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::access::{Permission, REVIEW_COOKIE};
use super::admission::Admission;
use super::error::blocking;
use super::read::{bare_failure, is_secure};
use super::routes::RouteBuilder;
use crate::ingest::Ingest;
use crate::ingest::scores::GivenScore;
use crate::query::nanoseconds_of;
use crate::render::page::{Address, REVIEW_SCORE};
use crate::service::{QuestionError, RunQuestion, Service};

#[derive(Deserialize)]
struct ReviewForm {
    value: Verdict,
    #[serde(default)]
    comment: String,
    #[serde(default)]
    author: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Verdict {
    Good,
    Bad,
    /// Removes the run's reviews.
    None,
}

#[derive(Deserialize)]
struct UnlockForm {
    token: String,
}

/// Each form is sent to the address of its run's view, under another path.
pub fn add_routes(routes: &mut RouteBuilder, ingest: Arc<Ingest>, admission: Arc<Admission>) {
    let review = async move |Extension(service): Extension<Service>, uri: Uri, body: Bytes| {
        let run_view = Address::parse("/run", uri.query());
        let stored = blocking(move || review(&service, &ingest, &run_view, form(&body)?)).await;
        stored.map(|next| Redirect::to(&next.to_string())).map_err(bare_failure)
    };
    routes.add(Permission::Review, MethodFilter::POST, "/review", review);
    let unlock =
        async move |uri: Uri, headers: HeaderMap, body: Bytes| unlock(&admission, &uri, &headers, &body);
    routes.add(Permission::Read, MethodFilter::POST, "/unlock", unlock);
}

/// Stores the review, and gives the address to go to next.
fn review(service: &Service, ingest: &Ingest, run_view: &Address, form: ReviewForm) -> Result<Address> {
    let id = run_view.get("id").unwrap_or_default().into();
    let run = service.run(&RunQuestion { id, max_steps: Some(0), ..RunQuestion::default() })?.run;
    let (value, comment, author) = match form.value {
        Verdict::Good => (Some("good"), form.comment, form.author),
        Verdict::Bad => (Some("bad"), form.comment, form.author),
        Verdict::None => (None, String::new(), String::new()),
    };
    let fields = json!({
        "run_id": run.run_id,
        "name": REVIEW_SCORE,
        "value": value,
        "comment": comment.replace("\r\n", "\n"),
        "author": author,
        "source": "human",
    });
    let given = GivenScore::from_fields(&serde_json::from_value(fields)?);
    let given =
        given.map_err(|error| QuestionError::Invalid(format!("the review was not stored: {error}")))?;
    // With its own time, a review that goes back to an earlier verdict is no repeat.
    ingest.accept_scores(&[GivenScore {
        target: run.score_target(),
        at_ns: Some(nanoseconds_of(Utc::now())),
        ..given
    }])?;

    let next =
        run_view.to("/next").with_optional("at", run.cursor()).with_optional("view", run_view.get("view"));
    Ok(if value.is_some() { next.with("reviewed", &run.run_id) } else { run_view.clone() })
}

fn unlock(admission: &Admission, uri: &Uri, headers: &HeaderMap, body: &[u8]) -> Response {
    let run_view = Address::parse("/run", uri.query());
    let Some(pass) = form::<UnlockForm>(body).ok().and_then(|form| admission.access.review_pass(&form.token))
    else {
        return Redirect::to(&run_view.with("wrong_token", true).to_string()).into_response();
    };
    let secure = if is_secure(uri, headers) { "; Secure" } else { "" };
    let cookie = format!("{REVIEW_COOKIE}={pass}; Path=/; HttpOnly; SameSite=Strict{secure}");
    ([(header::SET_COOKIE, cookie)], Redirect::to(&run_view.to_string())).into_response()
}

fn form<T: DeserializeOwned>(body: &[u8]) -> Result<T, QuestionError> {
    serde_urlencoded::from_bytes(body).map_err(|error| QuestionError::Invalid(format!("bad form: {error}")))
}
