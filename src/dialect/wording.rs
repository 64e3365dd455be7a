//! What a span or log record says, as text for people.

use super::derive::{decoded, parts};
use super::ending::Ending;
use super::messages::{self, Part, Speaker};
use super::reading::Reading;
use super::{Digest, DigestKey, Role};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Wording {
    /// A tool's arguments; for a model, what came since it last spoke.
    pub input: Option<String>,
    /// A tool's result, or the reply.
    pub output: Option<String>,
    pub error: Option<String>,
    /// The user's last words in the input.
    pub question: Option<String>,
    /// The reply's last words, without its tool calls.
    pub answer: Option<String>,
    /// The tools on offer to a model.
    pub tool_schemas: Option<String>,
    /// The arguments and results in its messages, under the digests that facts know them by.
    pub mentions: Vec<(Digest, String)>,
}

impl Wording {
    pub(super) fn of(reading: &Reading, ending: &Ending, key: DigestKey) -> Self {
        let mut wording = match reading.role {
            Role::Tool | Role::Retrieval => Self {
                input: reading.arguments().map(|arguments| arguments.text().into_owned()),
                output: reading.result().map(|result| result.text().into_owned()),
                ..Self::default()
            },
            _ => Self::of_messages(reading, key),
        };
        if let Ending::Failed { kind, message } = ending {
            wording.error = match (*kind, *message) {
                ("", "") => None,
                (text, "") | ("" | "Exception", text) => Some(text.into()),
                _ if message.starts_with(kind) => Some(message.to_string()),
                _ => Some(format!("{kind}: {message}")),
            };
        }
        wording
    }

    fn of_messages(reading: &Reading, key: DigestKey) -> Self {
        let (input, output) = (decoded(&reading.input), decoded(&reading.output));
        let (given, reply) = (parts(&input, Speaker::User), parts(&output, Speaker::Model));
        let is_old =
            |part: &Part| matches!(part, Part::Request(_) | Part::Words(Speaker::Model | Speaker::System, _));
        let fresh = &given[given.iter().rposition(is_old).map_or(0, |at| at + 1)..];
        let contents = fresh.iter().chain(&reply).filter_map(|part| match part {
            Part::Request(call) => call.arguments(),
            Part::Answer(call) => call.result(),
            Part::Words(..) => None,
        });
        Self {
            input: lines(fresh),
            output: lines(&reply),
            error: None,
            tool_schemas: reading.tool_schemas.as_ref().map(|schemas| schemas.to_text().into_owned()),
            question: messages::last_words(&given, Speaker::User).map(Into::into),
            answer: messages::last_words(&reply, Speaker::Model).map(Into::into),
            mentions: contents.map(|content| (content.digest(key), content.text().into_owned())).collect(),
        }
    }
}

fn lines(parts: &[Part]) -> Option<String> {
    let line = |part: &Part| match part {
        Part::Words(_, words) => Some(words.to_string()),
        Part::Answer(call) => Some(call.result()?.text().into_owned()),
        Part::Request(call) => {
            let arguments = call.arguments().map(|arguments| arguments.text().into_owned());
            Some(format!("{}({})", call.tool?, arguments.unwrap_or_default()))
        }
    };
    let lines: Vec<_> = parts.iter().filter_map(line).collect();
    (!lines.is_empty()).then(|| lines.join("\n"))
}
