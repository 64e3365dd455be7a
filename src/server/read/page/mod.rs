//! The page: its routes, and what each view asks the service.

mod comparisons;
mod problems;
mod rankings;
mod request;
mod routes;
mod runs;
mod search;
mod summaries;

pub use self::routes::{add_routes, bare_failure, is_secure, not_found};
