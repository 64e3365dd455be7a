//! How a call of one of the agents' own tools went.
//!
//! The usual rules judge a result by its words. But these tools return files and the output of programs, which may say
//! anything: a log that starts with "Error:" was read all right. So here only the exit code and the tool count.

use super::shell::{CommandResult, is_search};
use crate::classify::ResultShape;
use crate::dialect::fields::SpanFields;
use crate::json::Json;

pub enum Verdict {
    Gave(ResultShape),
    Failed(String),
}

/// These count as a success whenever their command could be started.
const CODEX_SHELLS: &[&str] =
    &["exec_command", "shell", "shell_command", "local_shell", "write_stdin", "apply_patch"];
const GEMINI_SHELL: &str = "run_shell_command";

/// For a tool call whose fields are otherwise complete.
pub fn judged(mut fields: SpanFields<'_>) -> SpanFields<'_> {
    if fields.is_rejected {
        return SpanFields { error: None, ..fields };
    }
    let is_silent_shell = |tool: &str| tool == GEMINI_SHELL || CODEX_SHELLS.contains(&tool);
    fields.hides_exit_code = fields.output.is_none() && fields.tool.as_deref().is_some_and(is_silent_shell);
    let (Some(tool), Some(output)) = (&fields.tool, fields.output.as_ref().and_then(Json::as_str)) else {
        return fields;
    };
    let arguments = fields.input.as_ref().map(|arguments| arguments.reborrow().decoded());
    let verdict = verdict(tool, arguments.as_ref(), output);
    match verdict {
        Some(Verdict::Failed(message)) => fields.error = Some(message.into()),
        // Some versions of Codex call every exit code but 0 a failure, that of an empty search too.
        Some(Verdict::Gave(ResultShape::Empty)) if fields.error.as_deref() == Some(output) => {
            (fields.error, fields.shape) = (None, Some(ResultShape::Empty));
        }
        Some(Verdict::Gave(shape)) => fields.shape = Some(shape),
        None => {}
    }
    fields
}

/// A call that never ran. The user's no is no fault of the agent's tools; that of a setting or a hook is the harness's.
pub fn not_allowed(fields: SpanFields<'_>, is_by_user: bool) -> SpanFields<'_> {
    let error = (!is_by_user).then(|| "permission denied by a setting or a hook".into());
    SpanFields { is_rejected: is_by_user, error, ..fields }
}

/// `None` where the usual rules hold, as for an MCP server's tools.
pub fn verdict(tool: &str, arguments: Option<&Json>, output: &str) -> Option<Verdict> {
    let result = match tool {
        "Bash" | "PowerShell" => CommandResult { exit_code: 0, output: output.into() },
        _ if CODEX_SHELLS.contains(&tool) => CommandResult::of_codex(output)?,
        GEMINI_SHELL => CommandResult::of_gemini_cli(output)?,
        "Grep" | "Glob" | "grep_search" | "search_file_content" | "glob" | "grep_files" => {
            let says_none =
                ["No matches found", "No files found"].iter().any(|words| output.starts_with(words));
            let is_empty = says_none || output.trim().is_empty();
            return Some(Verdict::Gave(if is_empty { ResultShape::Empty } else { ResultShape::List }));
        }
        "Read" | "Write" | "Edit" | "read_file" | "read_many_files" => {
            return Some(Verdict::Gave(ResultShape::Value));
        }
        "exec" if output.starts_with("Script failed") => {
            let error = output.split_once("Script error:").map_or(output, |(_, error)| error.trim());
            return Some(Verdict::Failed(error.into()));
        }
        _ => return None,
    };
    let searches = arguments.and_then(command_in).is_some_and(is_search);
    Some(match result.exit_code {
        // `grep` and its like exit with 1 when nothing matches, and with 2 when something went wrong.
        0 | 1 if searches && result.output.trim().is_empty() => Verdict::Gave(ResultShape::Empty),
        0 if searches => Verdict::Gave(ResultShape::List),
        0 => Verdict::Gave(ResultShape::Value),
        _ => Verdict::Failed(result.error_message()),
    })
}

/// Codex may give a list such as `["bash", "-lc", "grep -r x ."]`.
fn command_in<'a>(arguments: &'a Json) -> Option<&'a str> {
    let command = arguments.any(&["command", "cmd"])?;
    match command.items() {
        [_, flag, script] if matches!(flag.as_str(), Some("-c" | "-lc" | "-Command")) => script.as_str(),
        [program, ..] => program.as_str(),
        [] => command.as_str(),
    }
}
