//! How a span ended, from its status, its exception and its convention's own marks.

use super::control::{Control, closes_a_generator};
use super::fields::{SpanFields, SpanView};
use super::labels::Role;

pub enum SpanEnding<'a> {
    Normal,
    /// By an exception that is the framework's way to pause or to hand over.
    Steered(Control),
    Failed {
        error_type: &'a str,
        message: &'a str,
    },
}

const STATUS_UNSET: i32 = 0;
const STATUS_ERROR: i32 = 2;

impl<'a> SpanEnding<'a> {
    /// By the convention's own mark alone. A coding agent's span and event then give a call the same failure.
    pub fn as_marked(fields: &'a SpanFields) -> Self {
        fields.error.as_deref().map_or(Self::Normal, |message| Self::Failed { error_type: "", message })
    }

    pub fn of(view: &SpanView<'a>, fields: &'a SpanFields) -> Self {
        let (code, status_message) = match &view.span.status {
            Some(status) => (status.code, status.message.as_str()),
            None => (STATUS_UNSET, ""),
        };
        let exception = view.event("exception");
        let said = |key| exception.and_then(|event| event.text(key)).or_else(|| view.attributes.text(key));
        let stated_type = view.attributes.text("error.type");
        let error_type = said("exception.type").or(stated_type).unwrap_or_default();
        let messages =
            [said("exception.message"), fields.error.as_deref(), Some(status_message), said("error.message")];
        let message = messages.into_iter().flatten().find(|text| !text.is_empty()).unwrap_or_default();

        // A span may record an exception that was handled. It counts only if it is marked as escaped, or if the
        // call gave no output.
        let gave_nothing = fields.role.is_step() && fields.output.is_none() && fields.usage.output.is_none();
        let escaped = exception.is_some_and(|event| event.is_true("exception.escaped") || gave_nothing);
        let failed = code == STATUS_ERROR
            || fields.error.is_some()
            || (code == STATUS_UNSET && (stated_type.is_some() || escaped));
        // A model's span that stays open while its tools run also catches their errors.
        let had_replied =
            fields.role == Role::Model && fields.outlasts_reply && fields.usage.output.is_some();
        if (failed || exception.is_some())
            && let Some(control) = Control::of_exception(error_type, message)
        {
            Self::Steered(control)
        } else if failed && !had_replied && !closes_a_generator(error_type, message) {
            Self::Failed { error_type, message }
        } else {
            Self::Normal
        }
    }
}
