//! A shell command, and what it gave, out of the text that an agent puts around that.

use std::borrow::Cow;

use crate::json::Json;

const SEARCH_PROGRAMS: &[&str] =
    &["ack", "ag", "egrep", "fd", "fgrep", "find", "findstr", "grep", "rg", "Select-String"];
/// What a search's output may pass through and still be the search's.
const FILTERS: &[&str] = &["cat", "cut", "head", "sed", "sort", "tail", "uniq"];
const WRAPPERS: &[&str] = &["env", "nice", "sudo", "time", "timeout"];
const WITH_SUBCOMMANDS: &[&str] = &[
    "bun", "cargo", "docker", "dotnet", "gh", "git", "go", "kubectl", "make", "npm", "npx", "pip", "pnpm",
    "uv", "yarn",
];
/// The first line with one of these is taken for the reason why a command failed.
const ERROR_WORDS: &[&str] = &["error", "fail", "fatal", "cannot", "not found", "no such", "denied", "panic"];

pub struct CommandResult<'a> {
    pub exit_code: i64,
    pub output: Cow<'a, str>,
}

impl<'a> CommandResult<'a> {
    /// ```text
    /// Wall time: 0.1 seconds
    /// Process exited with code 1        or `Exit code: 1`; a process that still runs has none
    /// Output:
    /// cat: x: No such file or directory
    /// ```
    ///
    /// Older versions give JSON. `None` for any other text.
    pub fn of_codex(text: &'a str) -> Option<Self> {
        if let Some(json) = Json::parse(text) {
            let exit_code = json.find(&["exit_code"])?.as_number()? as i64;
            return Some(Self { exit_code, output: json.str("output")?.to_owned().into() });
        }
        let (header, output) = text.split_once("\nOutput:")?;
        let code_in = |line: &str| {
            let code =
                line.strip_prefix("Process exited with code ").or_else(|| line.strip_prefix("Exit code: "));
            code?.trim().parse().ok()
        };
        match header.lines().find_map(code_in) {
            Some(exit_code) => Some(Self { exit_code, output: output.into() }),
            // Its silence so far is no empty search.
            None => Some(Self { exit_code: 0, output: text.into() }),
        }
    }

    /// ```text
    /// Output: (empty)
    /// Exit Code: 1                      left out for 0
    /// Process Group PGID: 134
    /// ```
    pub fn of_gemini_cli(text: &'a str) -> Option<Self> {
        const LAST_LINES: &[&str] = &[
            "</untrusted_context>",
            "Background PIDs: ",
            "Error: (none)",
            "Exit Code: ",
            "Process Group PGID: ",
            "Signal: ",
        ];
        let mut output = text.split_once("Output: ")?.1.trim_end();
        let mut exit_code = 0;
        while let Some((before, last)) = output.rsplit_once('\n')
            && LAST_LINES.iter().any(|start| last.starts_with(start))
        {
            if let Some(code) = last.strip_prefix("Exit Code: ").and_then(|code| code.trim().parse().ok()) {
                exit_code = code;
            }
            output = before.trim_end();
        }
        Some(Self { exit_code, output: if output == "(empty)" { "" } else { output }.into() })
    }

    /// One line, since failures are grouped by their message and a program's whole output is never the same twice.
    pub fn error_message(&self) -> String {
        let lines = || self.output.lines().map(str::trim).filter(|line| !line.is_empty());
        let tells_why = |line: &&str| {
            let line = line.to_ascii_lowercase();
            ERROR_WORDS.iter().any(|word| line.contains(word))
        };
        match lines().find(tells_why).or_else(|| lines().next_back()) {
            Some(line) => line.to_owned(),
            None => format!("exit code {}", self.exit_code),
        }
    }
}

/// Whether a command's output and exit code are those of a search, as in `cd src && grep -rn retry . | head`.
pub fn is_search(command: &str) -> bool {
    let Some(words) = shlex::split(command) else { return false };
    let last_command = last_command(&words);
    // What follows `||` only hides the exit code.
    let pipeline = last_command.split(|word| word == "||").next().unwrap_or_default();
    let mut programs = pipeline.rsplit(|word| word == "|").filter_map(program_of);
    programs
        .find(|program| !FILTERS.contains(program))
        .is_some_and(|program| SEARCH_PROGRAMS.contains(&program))
}

/// What a command mainly runs, without its arguments: `npm test` for `cd web && timeout 60 npm test -- --watch=false`.
pub fn name_of(command: &str) -> Option<String> {
    let words = shlex::split(command)?;
    let is_prefix = |word: &&str| {
        WRAPPERS.contains(word)
            || word.contains('=')
            || word.starts_with(|it: char| it == '-' || it.is_ascii_digit())
    };
    let mut words = last_command(&words).iter().map(String::as_str).skip_while(is_prefix);
    // `python3.12` is `python`.
    let program =
        words.next()?.rsplit('/').next()?.trim_end_matches(|it: char| it.is_ascii_digit() || it == '.');
    let is_plain = |word: &&str| {
        word.starts_with(char::is_alphabetic)
            && word.bytes().all(|it| it.is_ascii_lowercase() || b":-".contains(&it))
    };
    let (second, third) = (words.next(), words.next().filter(is_plain));
    Some(match (second, third) {
        (Some("-m"), Some(module)) if program == "python" => module.into(),
        (Some("run"), Some(script)) if WITH_SUBCOMMANDS.contains(&program) => {
            format!("{program} run {script}")
        }
        (Some(second), _) if is_plain(&second) && WITH_SUBCOMMANDS.contains(&program) => {
            format!("{program} {second}")
        }
        _ => program.into(),
    })
}

fn last_command(words: &[String]) -> &[String] {
    let is_separator = |word: &String| word == "&&" || word.ends_with(';');
    words.rsplit(is_separator).find(|words| !words.is_empty()).unwrap_or_default()
}

/// `None` for a `find` that does more than find.
fn program_of(words: &[String]) -> Option<&str> {
    let is_prefix = |word: &&String| {
        word.contains('=') || word.starts_with('-') || ["git", "sudo", "xargs"].contains(&word.as_str())
    };
    let program = words.iter().find(|word| !is_prefix(word))?.rsplit('/').next()?;
    let acts = program == "find" && words.iter().any(|word| word == "-delete" || word.starts_with("-exec"));
    (!acts).then_some(program)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_search_is_known_by_the_program_that_gives_the_output() {
        let searches = [
            "grep -rn 'a|b && c' .",
            "cd src && rg retry | head -20",
            "cd src; /usr/bin/grep -r x . || true",
            "git grep -n retry",
            "find . -name '*.py' | xargs -0 grep -l retry",
            "LC_ALL=C grep x log | sort | uniq",
        ];
        for command in searches {
            assert!(is_search(command), "{command}");
        }
        let others =
            ["ls build/out", "grep -q x f && make", "echo grep", "find . -delete", "git status", "grep 'x"];
        for command in others {
            assert!(!is_search(command), "{command}");
        }
    }

    #[test]
    fn a_commands_name_holds_no_argument() {
        let commands = [
            "cd web && CI=1 npm test -- -u",
            "/bin/ls secret",
            "git -C x log",
            "timeout 5 npm run lint",
            "python3 -m pytest a.py",
        ];
        assert_eq!(
            commands.map(|command| name_of(command).unwrap()),
            ["npm test", "ls", "git", "npm run lint", "pytest"]
        );
    }

    #[test]
    fn the_exit_code_is_never_taken_from_the_commands_own_output() {
        let codex =
            "Wall time: 0.1 seconds\nProcess exited with code 0\nOutput:\nProcess exited with code 7\n";
        assert_eq!(CommandResult::of_codex(codex).unwrap().exit_code, 0);
        let gemini =
            "<untrusted_context>\nOutput: Exit Code: 7\ndone\nProcess Group PGID: 9\n</untrusted_context>";
        assert_eq!(CommandResult::of_gemini_cli(gemini).unwrap().exit_code, 0);
    }

    #[test]
    fn a_failure_is_named_by_its_most_telling_line() {
        let message = |text| CommandResult::of_gemini_cli(text).unwrap().error_message();
        assert_eq!(
            message("Output: Compiling x\nerror[E0308]: types\n  at 3\nExit Code: 101"),
            "error[E0308]: types"
        );
        assert_eq!(message("Output: one\ntwo\nExit Code: 1"), "two");
        assert_eq!(message("Output: (empty)\nExit Code: 3"), "exit code 3");
    }
}
