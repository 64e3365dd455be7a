//! `--editor llm`: the model of `[llm]` edits the harness.

use anyhow::Result;

use super::editor::{EditRequest, Editor, EditorReply};
use crate::improve::evidence::SearchMode;
use crate::improve::exec::Supervisor;
use crate::improve::harness::{Harness, TestSuite};
use crate::improve::traces::TraceReader;

pub struct LlmEditor;

impl LlmEditor {
    pub fn new(
        _: &Harness,
        _: &TestSuite,
        _: &Supervisor,
        _: &TraceReader,
        _: SearchMode,
        _edits: usize,
    ) -> Result<Self> {
        Ok(Self)
    }
}

impl Editor for LlmEditor {
    fn edit(&self, _: &EditRequest) -> Result<EditorReply> {
        Ok(EditorReply::NoMoreEdits)
    }
}
