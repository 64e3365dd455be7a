//! Why a model stopped, in the words of OpenAI, Anthropic, Gemini, Bedrock, Mistral and the frameworks over them.

use serde::{Deserialize, Serialize};

use super::attributes::letters_of;
use crate::json::Json;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FinishReason {
    Done,
    ToolCalls,
    TokenLimit,
    ContextFull,
    Filtered,
    Refused,
    /// The provider broke off, or the model wrote a call that cannot be parsed.
    Error,
}

impl FinishReason {
    /// From one reason or a list of them, which may be a JSON string.
    pub(super) fn of(reason: &Json) -> Option<Self> {
        let text = reason.items().first().unwrap_or(reason).as_str()?;
        // `["STOP", "STOP"]` and `FinishReason.STOP` are both `stop`.
        let word = letters_of(text.split(',').next()?.rsplit('.').next()?);
        Some(match word.as_str() {
            "" | "unknown" | "none" | "null" | "finishreasonunspecified" => return None,
            "toolcalls" | "toolcall" | "tooluse" | "functioncall" => Self::ToolCalls,
            "length" | "maxtokens" | "maxoutputtokens" | "incomplete" => Self::TokenLimit,
            "modelcontextwindowexceeded" | "contextlengthexceeded" | "modellength" | "errorlimit" => {
                Self::ContextFull
            }
            "contentfilter"
            | "contentfiltered"
            | "guardrailintervened"
            | "blocklist"
            | "spii"
            | "modelarmor" => Self::Filtered,
            "safety" | "sensitive" | "errortoxic" | "recitation" | "prohibitedcontent" => Self::Filtered,
            "imagesafety" | "imagerecitation" | "imageprohibitedcontent" => Self::Filtered,
            "refusal" => Self::Refused,
            "insufficientsystemresource" | "timeout" => Self::Error,
            "failed" | "servertimeout" | "unexpectedtoolcall" | "toomanytoolcalls" => Self::Error,
            _ if word.starts_with("malformed") || word.contains("error") => Self::Error,
            _ => Self::Done,
        })
    }

    /// From wherever a provider's response keeps it.
    pub(super) fn inside(response: &Json) -> Option<Self> {
        let cut_short = response.at(&["incomplete_details", "reason"]);
        let reason = cut_short
            .or_else(|| response.find(&["finish_reason", "stop_reason", "finishReason", "stopReason"]));
        Self::of(reason?)
    }

    /// Combines two accounts of one call. Trouble goes before `Done`, because frameworks turn the reasons that
    /// they do not know into `stop`.
    pub fn worse_of(first: Option<Self>, second: Option<Self>) -> Option<Self> {
        let is_trouble = |finish: &Self| !matches!(finish, Self::Done | Self::ToolCalls);
        first.filter(is_trouble).or(second.filter(is_trouble)).or(first).or(second)
    }

    pub fn is_cut_short(self) -> bool {
        matches!(self, Self::TokenLimit | Self::ContextFull)
    }

    /// What went wrong, where the call gave no usable reply although it raised no error.
    pub fn failure(self) -> Option<&'static str> {
        match self {
            Self::Filtered => Some("a content filter stopped the reply"),
            Self::Refused => Some("the model refused to reply"),
            Self::Error => Some("the reply ended in an error"),
            Self::Done | Self::ToolCalls | Self::TokenLimit | Self::ContextFull => None,
        }
    }
}
