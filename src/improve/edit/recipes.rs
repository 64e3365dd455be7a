//! The built-in editor: each recipe changes one of the settings that `[surfaces]` names.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::editor::{Edit, EditRequest, Editor, EditorReply};
use crate::config::{Surface, Surfaces};
use crate::improve::gate::tool_of;
use crate::improve::harness::{Harness, SurfaceFile, line_ending, relative};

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
    /// Edit N allows N empty retrievals.
    Cap,
    /// Each edit doubles the timeout once more.
    Timeout,
    /// Edit N adds the Nth of these sentences to the instructions. They hold nothing that TOML, YAML or JSON would need escaped.
    Rule(&'static [&'static str]),
}

/// Keeps a timeout finite, however large `--k` is.
const MAX_DOUBLINGS: usize = 32;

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
const AGAINST_INVENTING: &[&str] = &[
    "Never make up an id or an address for {tool}. If you were not given it then ask the user for it.",
    "Never guess an id or an address for {tool}. Look it up first and use only a value that the user or a tool gave you.",
];

/// The adjustments that address a kind of finding, best first, each with the name of the surface that it needs.
fn adjustments(kind: &str) -> &'static [(Adjustment, &'static str)] {
    match kind {
        "repeated-empty-retrieval" => {
            &[(Adjustment::Cap, "max_empty_retrievals"), (Adjustment::Rule(AFTER_EMPTY), "instructions")]
        }
        "tool-timeout" => &[(Adjustment::Timeout, "tool_timeout")],
        "call-loop" => &[(Adjustment::Rule(AFTER_LOOP), "instructions")],
        "tool-error" | "unrecovered-error" => &[(Adjustment::Rule(AFTER_ERRORS), "instructions")],
        "access-denied-retry" => &[(Adjustment::Rule(AFTER_REFUSAL), "instructions")],
        "handoff-loop" => &[(Adjustment::Rule(AFTER_HANDOFFS), "instructions")],
        "invented-argument" => &[(Adjustment::Rule(AGAINST_INVENTING), "instructions")],
        _ => &[],
    }
}

impl<'a> Recipe<'a> {
    /// An error says what would make an edit possible.
    pub fn for_finding(surfaces: &'a Surfaces, kind: &str, subject: Option<&str>) -> Result<Self> {
        for &(adjustment, _) in adjustments(kind) {
            let surface = match adjustment {
                Adjustment::Cap => &surfaces.max_empty_retrievals,
                Adjustment::Timeout => &surfaces.tool_timeout,
                Adjustment::Rule(_) => &surfaces.instructions,
            };
            if let Some(surface) = surface {
                return Ok(Self { adjustment, surface, tool: tool_of(subject).map(str::to_owned) });
            }
        }
        match adjustments(kind).first() {
            Some((_, name)) => {
                bail!("the recipe for {kind} needs `{name}` under [surfaces]; add it, or use --editor")
            }
            None => {
                bail!(
                    "no built-in recipe addresses {kind}; name a script or a coding agent with --editor, or use --editor llm"
                )
            }
        }
    }

    /// The one edit to suggest when none can be tried; `None` when the harness has them already. For a cap it is 2,
    /// which leaves one retry, or 1 where the cap is 2 already.
    pub fn suggestion(&self, harness: &Harness) -> Result<Option<Edit>> {
        let numbers = if matches!(self.adjustment, Adjustment::Cap) { [2, 1] } else { [1, 2] };
        let mut edits = Vec::new();
        for number in numbers {
            edits.extend(self.edit(harness, number)?);
        }
        Ok(edits.into_iter().find(|edit| edit.files != harness.baseline))
    }

    /// The recipe's edit of the baseline with this number, from 1; `None` when it has no more.
    fn edit(&self, harness: &Harness, number: usize) -> Result<Option<Edit>> {
        let file = relative(&self.surface.file)?;
        self.edit_file(harness, &file, number)
            .with_context(|| format!("cannot edit {}, named under [surfaces]", file.display()))
    }

    fn edit_file(&self, harness: &Harness, file: &Path, number: usize) -> Result<Option<Edit>> {
        let content = harness.baseline.content(file);
        let content = content.context("it is missing, git-ignored or a link; name a file of the harness")?;
        ensure!(harness.may_edit(file), "it is not editable; add it to `editable`");
        let text = std::str::from_utf8(content).context("it is not UTF-8; save it as that")?;
        let (summary, text) = match self.adjustment {
            Adjustment::Cap => self.set_number(text, |_, _| Ok(number as f64))?,
            Adjustment::Timeout => self.set_number(text, |key, old| {
                let old = old.filter(|old| *old > 0.0).with_context(|| format!("{key} sets no timeout"))?;
                Ok(old * (number.min(MAX_DOUBLINGS) as f64).exp2())
            })?,
            Adjustment::Rule(wordings) => {
                let Some(wording) = wordings.get(number - 1) else { return Ok(None) };
                let rule = wording.replace("{tool}", self.tool.as_deref().unwrap_or("a tool"));
                (format!("add the rule: {rule}"), self.add_rule(text, &rule)?)
            }
        };
        let mut files = harness.baseline.clone();
        files.set(file, text.as_bytes());
        Ok(Some(Edit { summary, files }))
    }

    /// Gives the edit's summary and the new text. `choose` gets the key and its old number.
    fn set_number(
        &self,
        text: &str,
        choose: impl FnOnce(&str, Option<f64>) -> Result<f64>,
    ) -> Result<(String, String)> {
        let key = self.surface.key_for(self.tool.as_deref()).context("its surface needs a `key`")?;
        let mut chosen = 0.0;
        let text = SurfaceFile::parse(&self.surface.file, text)?.with_number(&key, |old| {
            chosen = choose(&key, old)?;
            Ok(chosen)
        })?;
        Ok((format!("{key} = {chosen}"), text))
    }

    /// Adds the rule to the string at the surface's key. Without a key, it is a new paragraph at the file's end.
    fn add_rule(&self, text: &str, rule: &str) -> Result<String> {
        if text.contains(rule) {
            return Ok(text.to_owned());
        }
        if let Some(key) = self.surface.key_for(self.tool.as_deref()) {
            return SurfaceFile::parse(&self.surface.file, text)?.with_sentence(&key, rule);
        }
        let extension = self.surface.file.extension().unwrap_or_default();
        let is_structured =
            ["toml", "yaml", "yml", "json", "py", "js", "ts"].iter().any(|known| extension == *known);
        ensure!(!is_structured, "its surface needs the `key` of the instructions");
        let ending = line_ending(text);
        let line_breaks = if text.is_empty() || text.ends_with('\n') { 1 } else { 2 };
        Ok(format!("{text}{}{rule}{ending}", ending.repeat(line_breaks)))
    }
}
