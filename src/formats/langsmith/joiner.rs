//! Puts together the halves of LangSmith's runs.
//!
//! An SDK posts a run when it starts, and patches it when it ends. The two may be in different batches or files, and
//! are read in any order:
//!
//! ```text
//! {"post":  [{"id": "a", "start_time": …, "inputs": …}]}
//! {"patch": [{"id": "a", "end_time": …, "outputs": …}]}      one span
//! ```
//!
//! A half waits only until its other half comes. Those that are left at the end are read as they stand.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};

use hex::FromHex;
use serde_json::Value;

use super::run;
use crate::formats::ids;
use crate::formats::reading::{HalfRun, Position, Reading, record_name};
use crate::formats::record::Record;

/// A half that finds this much waiting is read as it stands.
const MAX_WAITING_BYTES: usize = 256 << 20;

type SpanId = [u8; 8];

/// `F` tells the file that a half came from.
pub struct RunJoiner<F> {
    waiting: HashMap<SpanId, Waiting<F>>,
    waiting_bytes: usize,
    /// The trace of each run that has been read.
    traces: HashMap<SpanId, [u8; 16]>,
    /// A hash of each half, so that a batch which was sent or saved twice counts once.
    met: HashSet<u64>,
    hasher: RandomState,
}

struct Waiting<F> {
    /// As text, which takes a fraction of a tree's memory.
    json: String,
    is_patch: bool,
    file: F,
    position: Position,
}

impl<F> Default for RunJoiner<F> {
    fn default() -> Self {
        Self {
            waiting: HashMap::new(),
            waiting_bytes: 0,
            traces: HashMap::new(),
            met: HashSet::new(),
            hasher: RandomState::new(),
        }
    }
}

impl<F: Copy> RunJoiner<F> {
    /// Takes the reading's halves, and adds to it the runs that they complete.
    pub fn join(&mut self, reading: &mut Reading, file: F) {
        let mut halves = std::mem::take(&mut reading.halves);
        // So a post that has ended still gets the patch beside it.
        halves.sort_by_key(|half| !half.is_patch);
        for half in halves {
            self.add(half, file, reading);
        }
        self.traces.extend(reading.traces_of_runs.drain(..));
    }

    fn add(&mut self, half: HalfRun, file: F, reading: &mut Reading) {
        let HalfRun { mut record, mut is_patch, position } = half;
        let id = ids::span_id(&run::id_of(&record).unwrap_or_default());
        let mut json = as_text(&record);
        if !self.met.insert(self.hasher.hash_one((is_patch, &json))) {
            return;
        }
        if let Some(other) = self.waiting.remove(&id) {
            self.waiting_bytes -= other.json.len();
            let earlier = parsed(&other.json);
            record =
                if other.is_patch && !is_patch { patched(record, earlier) } else { patched(earlier, record) };
            is_patch &= other.is_patch;
            json = as_text(&record);
        }
        reading.position = position;
        if !is_patch && record.get("end_time").is_some() {
            run::read(&record, reading);
        } else if self.waiting_bytes + json.len() > MAX_WAITING_BYTES {
            self.read_alone(id, &record, is_patch, reading);
        } else {
            self.waiting_bytes += json.len();
            self.waiting.insert(id, Waiting { json, is_patch, file, position });
        }
    }

    /// Reads the halves that still wait, one at a time.
    pub fn finish(&mut self) -> impl Iterator<Item = (F, Reading)> {
        std::mem::take(&mut self.waiting).into_iter().map(|(id, half)| {
            let mut reading = Reading::at(half.position);
            self.read_alone(id, &parsed(&half.json), half.is_patch, &mut reading);
            self.traces.extend(reading.traces_of_runs.drain(..));
            (half.file, reading)
        })
    }

    fn read_alone(&self, id: SpanId, record: &Record, is_patch: bool, reading: &mut Reading) {
        let name = || record_name("the patch of run", run::id_of(record).as_deref());
        let stands_alone = record.get("run_type").is_some() && record.get("start_time").is_some();
        match (is_patch, self.traces.contains_key(&id)) {
            (false, false) => run::read(record, reading),
            // An earlier export of a run whose end is known by now.
            (false, true) => {}
            (true, true) => {
                reading.refuse(name(), "the run was read without it; export the run from LangSmith")
            }
            (true, false) if stands_alone => {
                reading.seen.lone_patches += 1;
                run::read(record, reading);
            }
            (true, false) => reading.refuse(name(), "its post is missing; import both files in one command"),
        }
    }

    /// The trace of a run that has been read. Both ids are in hex.
    pub fn trace_of(&self, span_id: &str) -> Option<String> {
        self.traces.get(&SpanId::from_hex(span_id).ok()?).map(hex::encode)
    }
}

fn as_text(record: &Record) -> String {
    serde_json::to_string(&record.0).unwrap_or_default()
}

/// The text was written from a tree that had been parsed, so it parses.
fn parsed(json: &str) -> Record {
    Record(serde_json::from_str(json).unwrap_or_default())
}

/// A patch has null, or an empty object, for what it leaves as it is. Its `extra` adds to the post's.
fn patched(mut run: Record, patch: Record) -> Record {
    for (key, value) in patch.0 {
        match (run.0.get_mut(&key), value) {
            (Some(extra), more) if key == "extra" => merge(extra, more),
            (Some(_), Value::Null) => {}
            (Some(_), Value::Object(fields)) if fields.is_empty() => {}
            (_, value) => drop(run.0.insert(key, value)),
        }
    }
    run
}

fn merge(value: &mut Value, more: Value) {
    match (value, more) {
        (Value::Object(fields), Value::Object(more)) => {
            for (key, more) in more {
                merge(fields.entry(key).or_insert(Value::Null), more);
            }
        }
        (_, Value::Null) => {}
        (value, more) => *value = more,
    }
}
