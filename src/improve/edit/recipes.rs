//! The built-in editor: each recipe turns one of the harness's surfaces.

use anyhow::{Context, Result, bail, ensure};

use super::editor::{Edit, EditRequest, Editor, EditorReply};
use crate::config::{Surface, Surfaces};
use crate::improve::gate::tool_of;
use crate::improve::harness::{Harness, SurfaceFile, newline, relative};

/// Every edit starts from the baseline, since a recipe's edits are alternatives to each other.
pub struct RecipeEditor<'a> {
    pub harness: &'a Harness,
}

impl Editor for RecipeEditor<'_> {
    fn edit(&self, request: &EditRequest) -> Result<EditorReply> {
        let target = request.target;
        let recipe =
            Recipe::for_finding(&self.harness.config.surfaces, &target.kind, target.subject.as_deref())?;
        match recipe.edit(self.harness, request.number)? {
            Some(edit) => Ok(EditorReply::Edit(edit)),
            None => Ok(EditorReply::NoMoreEdits),
        }
    }
}

pub struct Recipe<'a> {
    adjustment: Adjustment,
    surface: &'a Surface,
    tool: Option<String>,
}

#[derive(Clone, Copy)]
enum Adjustment {
    Cap,
    Timeout,
    /// Wordings to try in turn. They hold nothing that TOML, YAML or JSON would need escaped.
    StopRule(&'static [&'static str]),
}

const AFTER_EMPTY: &[&str] = &[
    "If {tool} comes back empty twice then stop searching and say that you found nothing.",
    "Rephrase an empty search with {tool} at most once. Do not retry it after that but say that no source answers.",
];
const AFTER_LOOP: &[&str] = &[
    "Never repeat a call to {tool} with the same arguments. Stop and answer with what you have.",
    "If {tool} returns the same result twice then stop calling it. Try another way or say what is missing.",
];
const AFTER_ERRORS: &[&str] = &[
    "If {tool} fails twice then stop calling it and report the error.",
    "Do not repeat a failed call to {tool} unchanged. Correct the arguments once or stop and report the error.",
];
const AFTER_REFUSAL: &[&str] = &[
    "If {tool} refuses access then stop. Do not try again and say that access was denied.",
    "A refusal of access from {tool} is final. Never retry it or work around it. Say who could grant access.",
];
const AFTER_HANDOFFS: &[&str] =
    &["Never hand work back to the agent that handed it to you. Stop and say what is missing."];

/// The turns that address a kind of finding, best first, each with the name of the surface that it needs.
fn turns(kind: &str) -> &'static [(Adjustment, &'static str)] {
    match kind {
        "repeated-empty-retrieval" => {
            &[(Adjustment::Cap, "max_empty_retrievals"), (Adjustment::StopRule(AFTER_EMPTY), "instructions")]
        }
        "tool-timeout" => &[(Adjustment::Timeout, "tool_timeout")],
        "call-loop" => &[(Adjustment::StopRule(AFTER_LOOP), "instructions")],
        "tool-error" | "unrecovered-error" => &[(Adjustment::StopRule(AFTER_ERRORS), "instructions")],
        "access-denied-retry" => &[(Adjustment::StopRule(AFTER_REFUSAL), "instructions")],
        "handoff-loop" => &[(Adjustment::StopRule(AFTER_HANDOFFS), "instructions")],
        _ => &[],
    }
}

impl<'a> Recipe<'a> {
    /// An error says what would make an edit possible.
    pub fn for_finding(surfaces: &'a Surfaces, kind: &str, subject: Option<&str>) -> Result<Self> {
        for &(adjustment, _) in turns(kind) {
            let surface = match adjustment {
                Adjustment::Cap => &surfaces.max_empty_retrievals,
                Adjustment::Timeout => &surfaces.tool_timeout,
                Adjustment::StopRule(_) => &surfaces.instructions,
            };
            if let Some(surface) = surface {
                return Ok(Self { adjustment, surface, tool: tool_of(subject).map(str::to_owned) });
            }
        }
        match turns(kind).first() {
            Some((_, name)) => {
                bail!("the recipe for {kind} needs `{name}` under [surfaces]; add it, or use --editor")
            }
            None => {
                bail!("no built-in recipe addresses {kind}; name a script or a coding agent with --editor")
            }
        }
    }

    /// The one edit to suggest when none can be tried. A cap should leave one retry, unless it does so already.
    pub fn suggestion(&self, harness: &Harness) -> Result<Option<Edit>> {
        let numbers = if matches!(self.adjustment, Adjustment::Cap) { [2, 1] } else { [1, 2] };
        let edits =
            numbers.into_iter().map(|number| self.edit(harness, number)).collect::<Result<Vec<_>>>()?;
        Ok(edits.into_iter().flatten().find(|edit| edit.files != harness.baseline))
    }

    /// The recipe's edit of the baseline with this number, from 1; `None` when it has no more.
    pub fn edit(&self, harness: &Harness, number: usize) -> Result<Option<Edit>> {
        let file = relative(&self.surface.file)?;
        let edit = || {
            let content = harness.baseline.content(&file);
            let content =
                content.context("it is missing, git-ignored or a link; name a file of the harness")?;
            ensure!(harness.may_edit(&file), "it is not editable; add it to `editable`");
            self.rewrite(std::str::from_utf8(content).context("it is not UTF-8; save it as that")?, number)
        };
        let edit =
            edit().with_context(|| format!("cannot edit {}, named under [surfaces]", file.display()))?;
        Ok(edit.map(|(summary, text)| {
            let mut version = harness.baseline.clone();
            version.set(&file, text.as_bytes());
            Edit { summary, files: version }
        }))
    }

    fn rewrite(&self, text: &str, number: usize) -> Result<Option<(String, String)>> {
        let key = self.surface.key_for(self.tool.as_deref());
        let settings = || SurfaceFile::parse(&self.surface.file, text);
        let Adjustment::StopRule(wordings) = self.adjustment else {
            let key = key.context("its surface needs a `key`")?;
            let mut value = number as f64;
            let text = settings()?.with_number(&key, |old| {
                if matches!(self.adjustment, Adjustment::Timeout) {
                    let old =
                        old.filter(|old| *old > 0.0).with_context(|| format!("{key} sets no timeout"))?;
                    value = old * value.min(32.0).exp2();
                }
                Ok(value)
            })?;
            return Ok(Some((format!("{key} = {value}"), text)));
        };
        let Some(wording) = wordings.get(number - 1) else { return Ok(None) };
        let rule = wording.replace("{tool}", self.tool.as_deref().unwrap_or("a tool"));
        let text = match key {
            _ if text.contains(&rule) => text.to_owned(),
            Some(key) => settings()?.with_sentence(&key, &rule)?,
            None => {
                let end = self.surface.file.extension().unwrap_or_default();
                let is_structured =
                    ["toml", "yaml", "yml", "json", "py", "js", "ts"].iter().any(|e| end == *e);
                ensure!(!is_structured, "its surface needs the `key` of the instructions");
                let newline = newline(text);
                let gap = if text.is_empty() || text.ends_with('\n') { 1 } else { 2 };
                format!("{text}{}{rule}{newline}", newline.repeat(gap))
            }
        };
        Ok(Some((format!("add the rule: {rule}"), text)))
    }
}
