//! Runs `--editor` in a fresh copy, and checks that it kept to the rules.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use tracing::{info, warn};

use super::brief::write_brief;
use super::changes::read_edited_copy;
use super::editor::{Edit, EditFailure, EditRequest, Editor, EditorReply};
use super::leaks::check_for_leaks;
use crate::improve::confine::{Confinement, Occupant, Role};
use crate::improve::evidence::SearchMode;
use crate::improve::exec::{ProcessFailure, ProcessOutput, Supervisor, describe_failure, stdout_excerpt};
use crate::improve::harness::{Harness, HarnessFiles, TestSuite, digest};
use crate::improve::traces::TraceReader;

const MAX_SUMMARY_CHARS: usize = 200;
/// A linked file of this size or more, such as a database, is not read to see whether the editor changed it.
const MAX_WATCHED_LINK_BYTES: u64 = 1 << 20;
/// What shells, Python and Node say of a missing file.
const LACKS_A_FILE: [&str; 4] = [": not found", "No such file", "No module named", "Cannot find module"];

pub struct CommandEditor<'a> {
    pub line: &'a str,
    pub timeout: Duration,
    pub harness: &'a Harness,
    pub suite: &'a TestSuite,
    pub supervisor: &'a Supervisor,
    pub confinement: &'a Confinement,
    pub traces: &'a TraceReader,
    pub mode: SearchMode,
    /// How many edits will be asked for.
    pub edits: usize,
}

impl Editor for CommandEditor<'_> {
    fn edit(&self, request: &EditRequest) -> Result<EditorReply> {
        let brief = write_brief(request, self.mode, self.harness, &self.suite.visible, self.traces)?;
        info!("Asking the editor for edit {} of {}.", request.number, self.edits);
        let start = &request.start.version.files;
        let words = ["sh", "-c", self.line].map(String::from);
        let occupant = Occupant { role: Role::Editor, words: &words, link_targets: &[] };
        let enclosure = self.confinement.enclose(self.harness, &occupant)?;
        start.write(&enclosure.copy)?;
        let originals = self.digests_of_originals();
        let command = enclosure.command(words.iter().map(Into::into).collect());
        let output = self.supervisor.run(command, brief.as_bytes(), self.timeout)?;
        match self.collect_edit(start, &enclosure.copy, &originals, &output) {
            Ok(edit) => Ok(EditorReply::Edit(edit)),
            Err(failure) => Ok(EditorReply::Failure(failure)),
        }
    }
}

impl CommandEditor<'_> {
    /// A broken rule is reported before a crash, so that an editor cannot hide the one behind the other.
    fn collect_edit(
        &self,
        start: &HarnessFiles,
        copy: &Path,
        originals: &[(PathBuf, String)],
        output: &ProcessOutput,
    ) -> Result<Edit, EditFailure> {
        self.check_originals(originals)?;
        let files = read_edited_copy(self.harness, start, copy);
        if let Err(invalid @ EditFailure::Invalid(_)) = files {
            return Err(invalid);
        }
        if let Some(why) = describe_failure(output, &self.harness.secrets) {
            if matches!(output.failure, Some(ProcessFailure::Timeout(_))) {
                return Err(EditFailure::Failed(format!(
                    "needs a longer --editor-timeout, or hung: it {why}"
                )));
            }
            if self.confinement.is_active() && LACKS_A_FILE.iter().any(|words| why.contains(words)) {
                warn!(
                    "the editor runs in a copy without git-ignored files; in your own folder it can read only virtual \
                     environments, and the files that --editor names by an absolute path"
                );
            }
            return Err(EditFailure::Failed(why));
        }
        let files = files?;
        check_for_leaks(self.harness, self.suite, start, &files)?;
        let stdout = stdout_excerpt(&output.stdout, &self.harness.secrets);
        let last_line = stdout.lines().last().unwrap_or_default();
        Ok(Edit { summary: last_line.chars().take(MAX_SUMMARY_CHARS).collect(), files })
    }

    /// The user's own files, which the editor must leave alone, with their digests. A file that has already changed
    /// since `improve` started, such as a log, is left out.
    fn digests_of_originals(&self) -> Vec<(PathBuf, String)> {
        // A confined editor cannot reach them, so a change is the user's own.
        if self.confinement.is_active() {
            return Vec::new();
        }
        let Harness { root, baseline, links, .. } = self.harness;
        let is_small_file = |link: &&Path| {
            fs::metadata(root.join(link))
                .is_ok_and(|file| file.is_file() && file.len() < MAX_WATCHED_LINK_BYTES)
        };
        let linked_files = links.iter().map(PathBuf::as_path).filter(is_small_file);
        let mut originals = Vec::new();
        for path in baseline.files().chain(linked_files) {
            let Ok(content) = fs::read(root.join(path)) else { continue };
            if baseline.content(path).is_none_or(|at_start| at_start == content) {
                originals.push((path.to_owned(), digest(content)));
            }
        }
        originals
    }

    fn check_originals(&self, originals: &[(PathBuf, String)]) -> Result<(), EditFailure> {
        for (path, digest_before) in originals {
            let content = fs::read(self.harness.root.join(path));
            if !content.is_ok_and(|content| digest(content) == *digest_before) {
                return Err(EditFailure::Invalid(format!(
                    "changed the original {}, which is outside its copy and so outside `editable`",
                    path.display()
                )));
            }
        }
        Ok(())
    }
}
