//! The reasons for a run's risk, as short phrases about the run.

use std::borrow::Cow;

use super::wording::{clip, count, counted};
use crate::analysis::risk::{Comparison, Difference, Reason, Size, Trait, View};
use crate::detect::Detectors;
use crate::dialect::is_stand_in;

const NAME_CHARS: usize = 60;

pub(super) fn phrase(reason: Reason, detectors: &Detectors) -> String {
    match reason {
        Reason::Has(own) => of_trait(own, detectors),
        Reason::Differs(difference) => of_difference(difference),
        Reason::NeverCalled(tool) => format!("never called {}", short(tool)),
        Reason::NeverSaid(word) => format!("its last reply does not say “{word}”"),
    }
}

fn of_trait(own: Trait, detectors: &Detectors) -> String {
    match own {
        Trait::Hit(kind) => format!("has {}", detectors.about(kind).name),
        Trait::Unchecked(kind) => format!("could not be checked for {}", detectors.about(kind).name),
        Trait::Called(tool) => format!("called {}", short(tool)),
        Trait::FirstCall(tool) => format!("its first call was {}", short(tool)),
        Trait::CallsInTurn(first, second) if first == second => {
            format!("called {} twice in a row", short(first))
        }
        Trait::CallsInTurn(first, second) => format!("called {} right after {}", short(second), short(first)),
        Trait::LastCall(tool) => format!("its last call was {}", short(tool)),
        Trait::Error(tool, error) if error.is_empty() || is_stand_in(error) => {
            format!("{} failed", short(tool))
        }
        Trait::Error(tool, error) => format!("{} failed with “{}”", short(tool), short(error)),
        Trait::FoundNothing(tool) => format!("{} found nothing", short(tool)),
        Trait::LastCallFailed => "its last call failed".into(),
        Trait::LastCallFoundNothing => "its last call found nothing".into(),
        Trait::NoCalls => "called no tool".into(),
        Trait::NoChange => "no call is known to have changed anything".into(),
        Trait::AtLeast(size, least) => at_least(size, least),
        Trait::Unknown(size) => format!("its traces do not show {}", name_of(size)),
        Trait::Word(word) => format!("its last reply says “{word}”"),
        Trait::Differs(_) => "differs from other runs of its task".into(),
        Trait::NoOtherRuns => "there is no other run of its task to compare it with".into(),
    }
}

fn at_least(size: Size, least: u32) -> String {
    let (verb, noun) = match size {
        Size::ModelCalls => ("made", "model call"),
        Size::ToolCalls => ("made", "tool call"),
        Size::ToolErrors => ("had", "tool error"),
        Size::Changes => ("made", "change"),
        Size::InputTokens => ("used", "input token"),
        Size::OutputTokens => ("used", "output token"),
        Size::Seconds => ("took", "second"),
        Size::ReplyCharacters => ("its last reply has", "character"),
    };
    format!("{verb} at least {}", counted(least, noun))
}

fn name_of(size: Size) -> &'static str {
    match size {
        Size::ModelCalls => "its model calls",
        Size::ToolCalls | Size::Changes => "all its tool calls",
        Size::ToolErrors => "whether its calls failed",
        Size::InputTokens => "its input tokens",
        Size::OutputTokens => "its output tokens",
        Size::Seconds => "how long it took",
        Size::ReplyCharacters => "a last reply",
    }
}

fn of_difference(Difference { comparison, differing_runs, other_runs, tool }: Difference) -> String {
    let others = match other_runs {
        1 => "another run of its task".into(),
        _ if differing_runs == other_runs => format!("{} other runs of its task", count(other_runs)),
        _ => format!("{} of {} other runs of its task", count(differing_runs), count(other_runs)),
    };
    let tool = short(tool.unwrap_or_default());
    match comparison {
        Comparison::Whole(View::LastResult) | Comparison::Extra(View::LastResult) => {
            format!("{others} did not end on the same tool result")
        }
        Comparison::Whole(view) => format!("its {} differ from those of {others}", plural_of(view)),
        Comparison::Split(view) => format!("the other runs of its task differ in their {}", plural_of(view)),
        Comparison::Extra(View::Tools) => format!("called {tool}, unlike {others}"),
        Comparison::Extra(View::Calls) => format!("called {tool} with arguments that {others} did not use"),
        Comparison::Extra(View::ChangingTools) => format!("made a change with {tool}, unlike {others}"),
        Comparison::Extra(View::Changes) => format!("made a change with {tool} that {others} did not make"),
        Comparison::Extra(View::Results) => format!("got a result from {tool} that {others} did not get"),
        Comparison::Missing(View::Tools) => format!("never called {tool}, unlike {others}"),
        Comparison::Missing(View::Calls) => {
            format!("lacks a call of {tool} with the arguments that {others} used")
        }
        Comparison::Missing(View::ChangingTools) => format!("made no change with {tool}, unlike {others}"),
        Comparison::Missing(View::Changes) => {
            format!("lacks a change by {tool} with the arguments that {others} used")
        }
        Comparison::Missing(View::Results) => format!("lacks a result of {tool} that {others} got"),
        Comparison::Missing(View::LastResult) => {
            format!("did not end on the result of {tool} that {others} ended on")
        }
        Comparison::MoreCalls => format!("made more calls than {others}"),
        Comparison::FewerCalls => format!("made fewer calls than {others}"),
    }
}

fn plural_of(view: View) -> &'static str {
    match view {
        View::Tools => "tools",
        View::Calls => "calls",
        View::ChangingTools => "kinds of change",
        View::Changes => "changes",
        View::Results => "tool results",
        View::LastResult => "last tool results",
    }
}

fn short(text: &str) -> Cow<'_, str> {
    clip(text, NAME_CHARS)
}
