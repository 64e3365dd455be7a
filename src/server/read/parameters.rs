//! Reads a request from the parameters of an address.

use serde::de::DeserializeOwned;
use url::form_urlencoded;

use crate::render::page::Address;
use crate::service::QuestionError;

/// An error names the parameter at fault, as in `min_runs: invalid digit found in string`.
pub fn parse<R: DeserializeOwned>(address: &Address) -> Result<R, QuestionError> {
    let query_string = address.query_string();
    let parameters = serde_urlencoded::Deserializer::new(form_urlencoded::parse(query_string.as_bytes()));
    serde_path_to_error::deserialize(parameters)
        .map_err(|error| QuestionError::Invalid(format!("bad parameters: {error}")))
}
