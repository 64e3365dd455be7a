//! How the agent in a folder is run, as far as its code says so plainly.

use std::path::Path;

use toml_edit::{Array, InlineTable, Table, value};

use super::sources::{Route, Source, WebApp, pattern, read_sources};
use super::{node, python};
use crate::service::wording::listed;

/// Each list has the likeliest first. Names are compared without case and underscores.
const INPUT_FIELDS: [&str; 12] = [
    "message",
    "usermessage",
    "input",
    "userinput",
    "question",
    "query",
    "prompt",
    "text",
    "content",
    "msg",
    "q",
    "messages",
];
const ANSWER_FIELDS: [&str; 8] =
    ["reply", "answer", "response", "output", "text", "content", "result", "message"];
const CONVERSATION_WORDS: [&str; 4] = ["conversation", "session", "thread", "chatid"];
const CHAT_PATH_WORDS: [&str; 6] = ["chat", "message", "ask", "agent", "invoke", "query"];
const READY_PATH_ENDS: [&str; 6] = ["/readyz", "/ready", "/healthz", "/health", "/healthcheck", "/ping"];
const SCRIPT_NAMES: [&str; 5] = ["agent", "main", "cli", "app", "index"];

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum AgentKind {
    /// It reads one input on stdin, and answers on stdout
    Command,
    /// It answers over HTTP
    Service,
}

/// What a folder's files show.
pub struct Detection {
    app: Option<WebApp>,
    /// The command of the likeliest script.
    script: Option<Vec<String>>,
    /// If there is any, `script` is one of them.
    scripts_reading_stdin: usize,
    /// What the agent needs, and git usually ignores.
    pub links: Vec<&'static str>,
}

/// The settings that say how to run the agent.
pub struct Guess {
    /// `run = …`, or the keys of `[service]`.
    pub settings: Table,
    /// What the user should check, each a sentence.
    pub checks: Vec<String>,
}

impl Detection {
    pub fn of(folder: &Path) -> Self {
        let environment =
            [".venv", "venv"].into_iter().find(|name| folder.join(name).join("pyvenv.cfg").exists());
        let python = environment.map(|name| format!("{name}/bin/python"));
        let others = ["node_modules", ".env"].into_iter().filter(|name| folder.join(name).exists());

        let sources = read_sources(folder);
        let stdin = pattern(r"\bstdin\b|[^\w.]input\(|readFileSync\(0");
        let reads_stdin = |source: &Source| stdin.is_match(&source.code);
        let rank = |source: &Source| SCRIPT_NAMES.iter().position(|name| source.stem() == *name);
        let scripts = sources.iter().filter(|source| reads_stdin(source) || rank(source).is_some());
        let script = scripts.min_by_key(|source| (!reads_stdin(source), rank(source).unwrap_or(usize::MAX)));
        let command = |script: &Source| {
            if script.is_python() {
                python::command_for(script, &sources, python.as_deref().unwrap_or("python3"))
            } else {
                node::command_for(script)
            }
        };
        Self {
            app: python::find_app(&sources, python.as_deref()).or_else(|| node::find_app(&sources)),
            script: script.map(command),
            scripts_reading_stdin: sources.iter().filter(|source| reads_stdin(source)).count(),
            links: environment.into_iter().chain(others).collect(),
        }
    }

    /// A script's web app that takes no POST is only its dashboard.
    pub fn kind(&self) -> AgentKind {
        match &self.app {
            Some(app) if chat_route(app).is_some() || self.scripts_reading_stdin == 0 => AgentKind::Service,
            _ => AgentKind::Command,
        }
    }

    /// Such as "Found a FastAPI app in app.py."
    pub fn describe(&self) -> String {
        match (&self.app, self.script.as_ref().and_then(|command| command.last())) {
            (Some(app), _) if self.kind() == AgentKind::Service => {
                let article = if app.framework.starts_with('E') { "an" } else { "a" };
                format!("Found {article} {} app in {}.", app.framework, app.file.display())
            }
            (_, Some(script)) => match self.scripts_reading_stdin {
                0 => format!("Found {script}, and no web app."),
                1 => format!("Found {script}, which reads stdin."),
                several => format!("Found {several} scripts that read stdin, of which {script} is one."),
            },
            (_, None) => "Found no web app or script in Python, JavaScript or TypeScript.".into(),
        }
    }

    pub fn guess(&self, kind: AgentKind) -> Guess {
        let mut guess = Guess { settings: Table::new(), checks: Vec::new() };
        match kind {
            AgentKind::Command => {
                let example = ["python3", "agent.py"].map(String::from);
                guess.settings["run"] = value(Array::from_iter(self.script.as_deref().unwrap_or(&example)));
                guess.check(match self.script {
                    Some(_) => "`run` must read one input on stdin, print the answer, and exit.",
                    None => "`run` is only an example. Give the command that reads one input on stdin.",
                });
            }
            AgentKind::Service => {
                guess.add_start(self.app.as_ref());
                guess.add_route(self.app.as_ref().and_then(chat_route));
            }
        }
        guess
    }
}

/// The POST route that most looks as if it took a user's message.
fn chat_route(app: &WebApp) -> Option<&Route> {
    app.routes.iter().filter(|route| route.is_post && route.path.starts_with('/')).min_by_key(|route| {
        let takes_input = likeliest(&route.request_fields, &INPUT_FIELDS).is_some();
        let word = CHAT_PATH_WORDS.iter().position(|word| route.path.contains(word));
        (route.path.contains("stream"), !takes_input, word.unwrap_or(usize::MAX), route.path.len())
    })
}

impl Guess {
    fn check(&mut self, sentence: impl Into<String>) {
        self.checks.push(sentence.into());
    }

    fn add_start(&mut self, app: Option<&WebApp>) {
        let Some(app) = app else {
            self.settings["start"] = value(Array::from_iter(["uvicorn", "app:app", "--port", "{port}"]));
            return self
                .check("`start` is only an example. Give the command that listens on {port}, or on PORT.");
        };
        self.settings["start"] = value(Array::from_iter(&app.start));
        if !app.takes_port {
            self.check(
                "The service must listen on the port in the variable PORT, and no use of that was found.",
            );
        }
        let is_ready = |route: &&Route, end: &str| {
            !route.is_post
                && route.path.starts_with('/')
                && !route.path.contains('{')
                && route.path.ends_with(end)
        };
        let ready =
            READY_PATH_ENDS.iter().find_map(|end| app.routes.iter().find(|route| is_ready(route, end)));
        if let Some(route) = ready {
            self.settings["ready"] = value(&route.path);
        }
    }

    fn add_route(&mut self, route: Option<&Route>) {
        let Some(route) = route else {
            self.settings["path"] = value("/chat");
            self.add_example_body();
            self.settings["answer"] = value("/reply");
            return self
                .check("`path`, `body` and `answer` are only examples, since no POST route was found.");
        };
        let path = self.path_with_conversation(&route.path);
        self.settings["path"] = value(&path);
        self.add_body(&route.request_fields, path.contains("{conversation}"));
        let fields: Vec<String> =
            route.response_fields.iter().filter(|field| *field != "error").cloned().collect();
        match likeliest(&fields, &ANSWER_FIELDS).or(only(&fields)) {
            Some(field) => self.settings["answer"] = value(format!("/{field}")),
            None => self.check(
                "The whole response counts as the answer. To take one field, add answer = \"/FIELD\".",
            ),
        }
    }

    fn add_example_body(&mut self) {
        self.settings["body"] =
            value(InlineTable::from_iter([("session", "{conversation}"), ("message", "{input}")]));
    }

    /// A parameter is `{id}`, `<id>` or `:id`.
    fn path_with_conversation(&mut self, path: &str) -> String {
        let mut parts: Vec<String> = Vec::new();
        for part in path.split('/') {
            if !part.starts_with(['{', '<', ':']) {
                parts.push(part.into());
            } else if names_a_conversation(part)
                || parts.last().is_some_and(|last| names_a_conversation(last))
            {
                parts.push("{conversation}".into());
            } else {
                // In braces, it would be refused as a misspelt placeholder.
                let name = part.trim_matches(['{', '}', '<', '>', ':']).to_uppercase();
                self.check(format!("Put a value in place of {name} in `path`."));
                parts.push(name);
            }
        }
        parts.join("/")
    }

    fn add_body(&mut self, fields: &[String], path_has_conversation: bool) {
        let conversation = fields.iter().find(|field| names_a_conversation(field));
        let others: Vec<String> =
            fields.iter().filter(|field| Some(*field) != conversation).cloned().collect();
        let Some(input) = likeliest(&others, &INPUT_FIELDS).or(only(&others)) else {
            self.add_example_body();
            return self
                .check("`body` is only an example, since the field for the user's message was not found.");
        };
        let takes_history = input == "messages";
        let mut body = InlineTable::new();
        if let Some(field) = conversation {
            body.insert(field, "{conversation}".into());
        } else if !path_has_conversation && !takes_history {
            self.check("No field for the conversation's id was found. Tasks with `turns` need {conversation} in one.");
        }
        body.insert(input, if takes_history { "{messages}" } else { "{input}" }.into());
        self.settings["body"] = value(body);

        let unset =
            Vec::from_iter(others.iter().filter(|field| *field != input).map(|field| format!("`{field}`")));
        if !unset.is_empty() {
            self.check(format!("The route also reads {}. Add to `body` what it needs.", listed(unset)));
        }
    }
}

fn plain(name: &str) -> String {
    name.to_lowercase().replace('_', "")
}

fn names_a_conversation(name: &str) -> bool {
    let name = plain(name);
    CONVERSATION_WORDS.iter().any(|word| name.contains(word)) && !name.contains("history")
}

fn likeliest<'a>(fields: &'a [String], names: &[&str]) -> Option<&'a String> {
    names.iter().find_map(|name| fields.iter().find(|field| plain(field) == *name))
}

fn only(fields: &[String]) -> Option<&String> {
    fields.first().filter(|first| fields.iter().all(|field| field == *first))
}
