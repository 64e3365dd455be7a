//! `tracemend init --seed`: tasks made of stored conversations.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use foldhash::{HashMap, HashSet};
use serde_json::json;

use super::conversations::{Effects, Exchange, MAX_MESSAGES, Obstacle, Replay, usual_opening};
use super::task_files::TaskFiles;
use crate::config::Config;
use crate::detect::Detectors;
use crate::improve::edit::FindingSelector;
use crate::improve::harness::Task;
use crate::improve::traces::TraceReader;
use crate::ingest::TextMasker;
use crate::query::Filter;
use crate::service::wording::{counted, listed};
use crate::service::{RunWithText, Service};
use crate::store::TraceId;
use crate::tables::{Summary, Wanted, values_of};
use crate::text::Name;

/// Enough conversations to tell how they usually open.
const LEAST_PASS: usize = 64;
/// Room for runs that go on after an approval, and for one more that shows the conversation to be too long.
const MAX_RUNS: usize = 2 * MAX_MESSAGES + 1;

/// New tasks, and the files that they will join.
pub struct SeededTasks {
    files: TaskFiles,
    new: Vec<(Task, Effects)>,
    /// By normalised input: the position in `new`, or `None` for a task of the files.
    positions: HashMap<String, Option<usize>>,
    ids: HashSet<String>,
    /// How many conversations gave no task, and how many gave only their start.
    skipped: BTreeMap<Obstacle, usize>,
    cut: BTreeMap<Obstacle, usize>,
}

impl SeededTasks {
    /// Takes up to `count` conversations that are no task yet, by their newest selected run.
    pub fn gather(
        folder: &Path,
        store: &str,
        config: Config,
        filter: &Filter,
        finding: Option<&str>,
        count: usize,
    ) -> Result<Self> {
        let traces = TraceReader::open(store, config.clone())?;
        let mut seeds = Self::joining(TaskFiles::read(folder, &config)?);
        let selector = FindingSelector::parse(finding, Some(store), &config)?;
        let mut runs = traces.runs(filter)?;
        runs.retain(|run| shows(run, &selector, traces.detectors()));
        ensure!(!runs.is_empty(), "no run of {store} is selected, so there is nothing to make tasks of");
        let selected: HashSet<TraceId> = runs.iter().filter_map(own_trace).collect();
        let conversations = traces.conversations_of(&runs)?;

        let service = Service::open(store, config)?;
        let masker = TextMasker::new(&service.config().privacy, service.store()?.key())?;
        let read = |stored: RunWithText| {
            let is_selected = stored.run.totals.trace_ids.iter().any(|id| selected.contains(id));
            Exchange::of(stored, is_selected, &masker)
        };
        // Ever larger passes, so that a few tasks read little of the store, and many repeats take few passes.
        let (mut rest, mut pass_size) = (conversations.as_slice(), count.max(LEAST_PASS));
        while seeds.new.len() < count && !rest.is_empty() {
            let (pass, later) = rest.split_at(pass_size.min(rest.len()));
            let exchanges = service.map_run_texts(&pass.iter().flatten().copied().collect(), read)?;
            let opening =
                usual_opening(&Vec::from_iter(pass.iter().filter_map(|ids| exchanges.get(ids.first()?))));
            for ids in pass {
                if seeds.new.len() < count {
                    seeds.add(&Vec::from_iter(ids.iter().map(|id| exchanges.get(id))), opening)?;
                }
            }
            (rest, pass_size) = (later, pass_size.saturating_mul(4));
        }
        ensure!(!seeds.new.is_empty(), "{}", seeds.why_none(conversations.len()));
        Ok(seeds)
    }

    fn joining(files: TaskFiles) -> Self {
        Self {
            positions: files.existing().map(|task| (task.normalised_input(), None)).collect(),
            ids: files.existing().map(|task| task.id.clone()).collect(),
            files,
            new: Vec::new(),
            skipped: BTreeMap::new(),
            cut: BTreeMap::new(),
        }
    }

    fn add(&mut self, runs: &[Option<&Exchange>], opening: Option<&str>) -> Result<()> {
        // A conversation that has gone on since it was seeded must not land in the other set too.
        if runs.iter().flatten().any(|run| self.ids.contains(&task_id(&run.run_id))) {
            return Ok(());
        }
        let replay = match Replay::of(runs, opening) {
            Ok(replay) => replay,
            Err(obstacle) => {
                *self.skipped.entry(obstacle).or_default() += 1;
                return Ok(());
            }
        };
        let id = task_id(&replay.run_id).replace(char::is_control, " ");
        let line = match replay.messages.as_slice() {
            [input] => json!({"id": id, "input": input, "contains": []}),
            turns => json!({"id": id, "turns": turns, "contains": []}),
        };
        let task = Task::parse(&line.to_string(), false)?;
        match self.positions.get(&task.normalised_input()) {
            // The same words may write in one conversation and not in another.
            Some(Some(position)) => self.new[*position].1.add(&replay.effects),
            Some(None) => {}
            None => {
                if let Some(obstacle) = replay.cut {
                    *self.cut.entry(obstacle).or_default() += 1;
                }
                self.positions.insert(task.normalised_input(), Some(self.new.len()));
                self.ids.insert(task.id.clone());
                self.new.push((task, replay.effects));
            }
        }
        Ok(())
    }

    fn why_none(&self, conversations: usize) -> String {
        let known = conversations - self.skipped.values().sum::<usize>();
        let mut message = "the selected runs give no new task.".to_owned();
        if known > 0 {
            message += &format!(" Left out as tasks already: {}.", counted(known, "conversation"));
        }
        for note in self.notes_on_obstacles() {
            message += &format!(" {note}");
        }
        if self.skipped.contains_key(&Obstacle::MissingMessage) {
            message += " `tracemend doctor` says whether the traces carry content.";
        }
        message
    }

    fn notes_on_obstacles(&self) -> Vec<String> {
        let reason = |obstacle: &Obstacle| match obstacle {
            Obstacle::MissingMessage => "for a message that the store lacks".to_owned(),
            Obstacle::TooLong => format!("for having over {MAX_MESSAGES} messages"),
            Obstacle::OnlySmallTalk => "for being only small talk".to_owned(),
        };
        let mut notes = Vec::new();
        for (what, counts) in [("Left out", &self.skipped), ("Cut short", &self.cut)] {
            for (obstacle, number) in counts {
                notes.push(format!("{what} {}: {}.", reason(obstacle), counted(*number, "conversation")));
            }
        }
        notes
    }

    /// What was left out, cut or set apart, and why. Each is a sentence or a few.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = self.notes_on_obstacles();
        let mut all = Effects::default();
        let (mut writing, mut unknown, mut unseen) = (0, 0, 0);
        for (_, effects) in &self.new {
            all.add(effects);
            if !effects.writing_tools.is_empty() {
                writing += 1;
            } else if !effects.unknown_tools.is_empty() {
                unknown += 1;
            } else if effects.has_unseen_calls {
                unseen += 1;
            }
        }
        if writing > 0 {
            let (tasks, tools) = (counted(writing, "task"), names(&all.writing_tools));
            notes.push(format!("Set apart for calling a tool that writes ({tools}): {tasks}."));
        }
        if unknown > 0 {
            let (tasks, tools) = (counted(unknown, "task"), names(&all.unknown_tools));
            notes.push(format!(
                "Set apart for calling a tool of unknown effect ({tools}): {tasks}. List the tools that only read \
                 under `reads` in [tools]."
            ));
        }
        if unseen > 0 {
            notes.push(format!(
                "Set apart because the traces may not show every call: {}.",
                counted(unseen, "task")
            ));
        }
        if all.may_write() {
            notes.push(self.files.advice_on_moving());
        }
        notes
    }

    /// Gives each file that grew, with the number of tasks added to it.
    pub fn write(mut self) -> Result<Vec<(PathBuf, usize)>> {
        for (task, effects) in self.new {
            self.files.add(task, &effects)?;
        }
        self.files.write()
    }
}

fn task_id(run_id: &str) -> String {
    format!("run-{run_id}")
}

/// A tool's name comes from a trace, and may hold anything.
fn names<'a>(tools: impl IntoIterator<Item = &'a Name>) -> String {
    listed(tools.into_iter().map(|tool| tool.escape_debug()))
}

fn own_trace(run: &Summary) -> Option<TraceId> {
    run.totals.trace_ids.first().copied()
}

impl TraceReader {
    /// The first runs of each conversation that has one of `selected`, by the newest of those. A run without a
    /// conversation stands alone.
    fn conversations_of(&self, selected: &[Summary]) -> Result<Vec<Vec<TraceId>>> {
        let wanted = Wanted::only_facts(&["conversation_id", "trace_id"]);
        let all = self.tables.select(&Filter::default())?.load(&wanted)?.runs;
        let names = values_of::<Option<Name>>(&all, "conversation_id")?;
        let mut runs_by_name = HashMap::<Name, Vec<TraceId>>::default();
        for (name, id) in names.into_iter().zip(all.column("trace_id")?.str()?.iter()) {
            let (Some(name), Some(id)) = (name, id.and_then(TraceId::from_hex)) else { continue };
            let runs = runs_by_name.entry(name).or_default();
            if runs.len() < MAX_RUNS {
                runs.push(id);
            }
        }
        let conversation_of = |run: &Summary| match &run.totals.conversation_id {
            Some(name) => runs_by_name.remove(name),
            None => own_trace(run).map(|id| vec![id]),
        };
        Ok(selected.iter().rev().filter_map(conversation_of).collect())
    }
}

/// Whether the run shows the finding that was named. When none was, every run will do.
fn shows(run: &Summary, selector: &FindingSelector, detectors: &Detectors) -> bool {
    let kind = selector.kind().and_then(|kind| detectors.kind_named(kind));
    let mut hits = run.hits.iter().filter(|hit| Some(hit.kind) == kind);
    match selector {
        FindingSelector::Costliest => true,
        FindingSelector::Kind(_) => hits.next().is_some(),
        FindingSelector::ById(finding) => {
            run.totals.agent == finding.agent && hits.any(|hit| hit.subject == finding.subject)
        }
    }
}
