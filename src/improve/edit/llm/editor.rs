//! One edit by the model: ask, apply the reply, and ask once more if it could not be used.

use anyhow::{Context, Result, bail};
use tracing::{info, warn};

use super::blocks::read_reply;
use super::files::ShownFiles;
use super::model::Model;
use super::prompt::{Correction, PromptParts, least_prompt_bytes};
use crate::config::Llm;
use crate::improve::edit::brief::Brief;
use crate::improve::edit::editor::{Edit, EditFailure, EditRequest, Editor, EditorReply};
use crate::improve::edit::leaks::check_for_leaks;
use crate::improve::evidence::{AttemptStatus, SearchMode};
use crate::improve::exec::Supervisor;
use crate::improve::harness::{Harness, HarnessVersion, TestSuite};
use crate::improve::traces::TraceReader;
use crate::llm::{ChatError, Reply};
use crate::service::wording::{clip, count};

const MAX_SUMMARY_CHARS: usize = 200;

const NO_MODEL: &str = "--editor llm needs a model, and none is set. Add this to tracemend.toml:\n\n\
    [llm]\nurl = \"https://api.openai.com/v1\"   # or any server with that API\nmodel = \"gpt-4o\"\n\
    key_env = \"OPENAI_API_KEY\"          # leave it out if the server needs no key";

pub struct LlmEditor<'a> {
    harness: &'a Harness,
    suite: &'a TestSuite,
    traces: &'a TraceReader,
    mode: SearchMode,
    /// How many edits will be asked for.
    edits: usize,
    settings: Llm,
    model: Model<'a>,
}

impl<'a> LlmEditor<'a> {
    /// Fails if the files cannot be sent or the model does not answer, so that no baseline is run in vain.
    pub fn new(
        harness: &'a Harness,
        suite: &'a TestSuite,
        supervisor: &'a Supervisor,
        traces: &'a TraceReader,
        mode: SearchMode,
        edits: usize,
    ) -> Result<Self> {
        let settings = harness.config.llm.as_ref().context(NO_MODEL)?.for_edits();
        let files = ShownFiles::of(harness, &harness.baseline);
        for path in &files.not_text {
            warn!("{} is not UTF-8 text, so the model cannot edit it.", path.display());
        }
        check_files(&files, &settings)?;
        let model = Model::new(&harness.config, &settings, supervisor.is_interrupted())?;
        model.check_that_it_answers().context("--editor llm cannot use the model of [llm]")?;
        info!(
            "The editable files and some visible runs will go, masked, to {} at {}.",
            settings.model,
            settings.address()
        );
        Ok(Self { harness, suite, traces, mode, edits, settings, model })
    }
}

fn check_files(files: &ShownFiles, settings: &Llm) -> Result<()> {
    let Some((largest, text)) = files.texts().max_by_key(|(_, text)| text.len()) else {
        bail!(
            "`editable` matches no UTF-8 text file of the harness, so the model would have nothing to edit"
        );
    };
    let needed = least_prompt_bytes(files);
    if needed > settings.max_prompt_bytes {
        bail!(
            "the editable files do not fit in the model's prompt: it would take {} bytes, and `max_prompt_bytes` of \
             [llm] is {}. Narrow `editable`, or raise that. The largest file is {}, with {} bytes",
            count(needed),
            count(settings.max_prompt_bytes),
            largest.display(),
            count(text.len())
        );
    }
    Ok(())
}

impl Editor for LlmEditor<'_> {
    /// A request that gets no reply says nothing about any edit, so it is no attempt.
    fn edit(&self, request: &EditRequest) -> Result<EditorReply> {
        let brief = Brief::new(request, self.mode, self.harness, &self.suite.visible, self.traces)?;
        info!("Asking {} for edit {} of {}.", self.settings.model, request.number, self.edits);
        let reply = self.ask_for_edit(request, &brief);
        info!("{}", self.model.describe_use());
        let one_has_helped =
            request.attempts_of_this_search().iter().any(|attempt| attempt.status == AttemptStatus::Helped);
        match reply {
            Ok(reply) => Ok(reply),
            Err(error) if matches!(error.downcast_ref(), Some(ChatError::Cancelled)) => {
                bail!("interrupted; no decision was made")
            }
            Err(error) if one_has_helped => {
                warn!("The model gave no edit {}, so the best so far goes on: {error:#}", request.number);
                Ok(EditorReply::NoMoreEdits)
            }
            Err(error) => {
                Err(error
                    .context(format!("the model gave no edit {}, so no decision was made", request.number)))
            }
        }
    }
}

impl LlmEditor<'_> {
    fn ask_for_edit(&self, request: &EditRequest, brief: &Brief) -> Result<EditorReply> {
        let files = ShownFiles::of(self.harness, &request.start.version.files);
        // In sequential mode the files have grown since they were last checked.
        check_files(&files, &self.settings)?;
        let mut parts = PromptParts {
            brief,
            files: &files,
            secrets: &self.harness.secrets,
            max_edit_bytes: self.settings.max_edit_bytes,
            correction: None,
        };
        let first = self.ask(&parts)?;
        let problem = match self.edit_from(&first, &files, request) {
            Ok(edit) => match repeated_attempt(&edit, request) {
                Some(number) => format!("made the same edit as attempt {number}"),
                None => return Ok(EditorReply::Edit(edit)),
            },
            Err(EditFailure::Failed(problem)) => problem,
            Err(invalid) => return Ok(EditorReply::Failure(invalid)),
        };

        info!("The model {problem}. Asking once more.");
        parts.correction = Some(Correction { reply: &first.text, problem: &problem });
        let second = self.ask(&parts)?;
        Ok(match self.edit_from(&second, &files, request) {
            Ok(edit) => EditorReply::Edit(edit),
            Err(failure) => EditorReply::Failure(failure),
        })
    }

    /// Cuts the prompt further for as long as the server says that it is too long.
    fn ask(&self, parts: &PromptParts) -> Result<Reply> {
        let mut fitted = parts.fit(self.settings.max_prompt_bytes);
        loop {
            if let Some(left_out) = &fitted.left_out {
                info!("To fit the prompt, {left_out}.");
            }
            let cause = match self.model.ask(&fitted.prompt) {
                Err(ChatError::TooLong(cause)) => cause,
                result => return Ok(result?),
            };
            let shorter = parts.fit(fitted.prompt.bytes() * 2 / 3);
            if shorter.prompt.bytes() >= fitted.prompt.bytes() {
                bail!(
                    "{cause}; narrow `editable`, lower `max_tokens` of [llm], or use a model with a larger context"
                );
            }
            fitted = shorter;
        }
    }

    fn edit_from(
        &self,
        reply: &Reply,
        files: &ShownFiles,
        request: &EditRequest,
    ) -> Result<Edit, EditFailure> {
        // Its whole blocks may be only half of an edit.
        if reply.is_cut_off {
            return Err(EditFailure::Failed(format!(
                "was cut off at {} tokens, the `max_tokens` of [llm]",
                count(self.settings.max_tokens)
            )));
        }
        let secrets = &self.harness.secrets;
        let failed = |problem: String| EditFailure::Failed(secrets.hide(&problem));
        let proposed = read_reply(&reply.text).map_err(failed)?;
        let edited = files.edited(&proposed.blocks, self.settings.max_edit_bytes).map_err(failed)?;
        check_for_leaks(self.harness, self.suite, &request.start.version.files, &edited)?;
        let summary = secrets.hide(&proposed.summary).replace(char::is_control, " ");
        Ok(Edit { summary: clip(&summary, MAX_SUMMARY_CHARS).into_owned(), files: edited })
    }
}

/// The number of the attempt that gave the same files.
fn repeated_attempt(edit: &Edit, request: &EditRequest) -> Option<usize> {
    let version = Some(HarnessVersion::new(edit.files.clone()).id);
    let same = request.attempts_of_this_search().iter().find(|attempt| attempt.harness_version == version)?;
    Some(same.number)
}
