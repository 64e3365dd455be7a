//! The search form: where what it sends leads, and what could be typed next.

use anyhow::Result;
use serde::Serialize;

use super::request::{ViewRequest, ViewResponse, as_understood, filter_of};
use crate::query::{
    Field, ValueType, field_names, nearest, parse_field, parse_query, quoted_if_needed, term_for,
};
use crate::render::number::counted;
use crate::render::page::Address;
use crate::service::{Identified, Service, VersionList};

/// A search from any other view leads to the runs.
const VIEWS_OF_A_SELECTION: [&str; 7] =
    ["/", "/finding", "/runs", "/stats", "/compare", "/report", "/doctor"];
const FORM_FIELDS: [&str; 9] =
    ["where", "agent", "harness_version", "from", "to", "by", "chart", "baseline", "candidate"];
const MOST_SUGGESTIONS: usize = 12;

/// Leads to the view that the form was on, with the new selection. An id leads to what it names.
pub fn search(request: &ViewRequest) -> Result<ViewResponse> {
    let form = request.here;
    let before = view_before(form.get("on").unwrap_or("/runs"));
    let mut after = before.without(&["after", "page", "step"]);
    // A field that is sent empty means "any". One that the form does not have keeps its value.
    for name in FORM_FIELDS.into_iter().filter(|name| form.has(name)) {
        after = after.with_optional(name, form.get(name));
    }
    let typed = form.get("where").map(str::trim).filter(|typed| !typed.is_empty());
    let mut after =
        without_contradictions(&as_understood(&after.with_optional("where", typed)), request.versions);

    if let Some(typed) = typed.filter(|typed| Some(*typed) != before.get("where")) {
        if let Some(identified) = request.service.identify(typed)? {
            let from = after.with_optional("where", before.get("where"));
            return Ok(ViewResponse::Redirect(address_of(&from, identified)));
        }
        let query = if is_pasted_text(typed) { quoted_if_needed(typed) } else { typed.into() };
        after = after.with("where", &query);
        // Whoever types words is looking for the runs that have them.
        let has_words = parse_query(&query).is_ok_and(|query| query.is_some_and(|query| query.has_text()));
        if has_words && ["/", "/finding", "/doctor"].contains(&after.path()) {
            after = after.to("/runs");
        }
    }
    Ok(ViewResponse::Redirect(after))
}

/// It is no query, and was not meant as one: no word of it is a field with a value, or nearly so. Such as `Error: no`.
fn is_pasted_text(typed: &str) -> bool {
    let is_like_a_term = |word: &str| {
        let term = word.trim_start_matches(['-', '(']).split_once([':', '=', '<', '>']);
        term.is_some_and(|(name, value)| {
            !value.is_empty() && (parse_field(name).is_ok() || nearest(name, field_names()).is_some())
        })
    };
    parse_query(typed).is_err() && !typed.split_whitespace().any(is_like_a_term)
}

fn view_before(address: &str) -> Address {
    let (path, query) = address.split_once('?').unwrap_or((address, ""));
    match VIEWS_OF_A_SELECTION.into_iter().find(|view| *view == path) {
        Some(view) => Address::parse(view, Some(query)),
        None => Address::parse("/runs", Some(query)).to("/runs"),
    }
}

/// The form's versions are those of the agent that was chosen before.
fn without_contradictions(address: &Address, versions: &VersionList) -> Address {
    let is_foreign = |name: &&str| {
        let mut of_agent = versions.of_agent(address.get("agent"));
        address.get(name).is_some_and(|version| !of_agent.any(|it| it.harness_version == version))
    };
    let mut address_left = address.clone();
    if is_foreign(&"harness_version") {
        address_left = address_left.without(&["harness_version"]);
    }
    if address.compared_field().is_none() && ["baseline", "candidate"].iter().any(is_foreign) {
        address_left = address_left.without(&["baseline", "candidate"]);
    }
    address_left
}

pub fn address_of(here: &Address, identified: Identified) -> Address {
    match (identified, here.get("beside")) {
        (Identified::Run(id), Some(left)) => here.to("/pair").with("left", left).with("right", id),
        (Identified::Run(id), None) => here.run(id),
        (Identified::Conversation(id), _) => here.run(id).with("conversation", true),
        (Identified::Finding(id), _) => here.finding(&id),
        (Identified::Runs(query), beside) => {
            here.to("/runs").with("where", query).with_optional("beside", beside)
        }
    }
}

#[derive(Serialize)]
pub struct Suggestion {
    /// It takes the place of the word that is being typed.
    text: String,
    hint: String,
}

/// Fields for the start of a term, and values once it has its colon. `typed` is that term, without a leading `-`.
pub fn suggestions(service: &Service, here: &Address) -> Result<Vec<Suggestion>> {
    let filter = filter_of(&here.without(&["where"]))?;
    let typed = here.get("typed").unwrap_or_default();
    let Some((name, part)) = typed.split_once(':') else {
        let typed = typed.to_lowercase();
        let fields = field_names().map(String::from).chain(service.own_fields(&filter)?);
        let mut fields = Vec::from_iter(fields.filter(|field| field.to_lowercase().contains(&typed)));
        fields.sort_by_key(|field| !field.starts_with(&typed));
        let suggestion = |field: &String| Suggestion {
            text: format!("{}:", quoted_if_needed(field)),
            hint: "field".into(),
        };
        return Ok(fields.iter().take(MOST_SUGGESTIONS).map(suggestion).collect());
    };
    let has_few_values = |field: &Field| !matches!(field.value_type(), ValueType::Number | ValueType::Time);
    let Some(field) = parse_field(name).ok().filter(has_few_values) else { return Ok(Vec::new()) };
    let values =
        service.commonest_values(&filter, &field, part.trim_matches(['"', '*']), MOST_SUGGESTIONS)?;
    let name = name.replace('"', "");
    Ok(values
        .iter()
        .map(|it| Suggestion { text: term_for(&name, &it.value), hint: counted(it.runs, "run") })
        .collect())
}
