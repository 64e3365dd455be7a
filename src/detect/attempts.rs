//! The attempts at one task, and what most of the others do. An attempt is a run, or a conversation's runs together.
//!
//! ```text
//! attempt   called              changed
//! 1         get_order, refund   refund: 2001
//! 2         get_order, refund   refund: 2001
//! 3         get_order                            for 3, the usual change is refund, and its usual id 2001
//! ```
//!
//! Only attempts that look healthy are examples: three that gave up do not make the fourth one's refund unusual.
//! All attempts are counted once, and each then takes itself out of the counts. So a task costs no more than its runs.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use crate::dialect::Digest;
use crate::run::Actions;
use crate::text::Name;

/// What `explain` and `doctor` say that the kinds which compare attempts need.
pub const NEEDS_ATTEMPTS: &str =
    "Several ended runs with the same task id, of which some make a change or end on a question.";

/// One other attempt may as well be the wrong one.
const MIN_OTHERS: u32 = 2;
const MIN_OTHERS_THAT_FINISH: u32 = 3;

#[derive(Debug, Clone, Default)]
pub struct Attempt {
    pub(super) called: BTreeSet<Name>,
    /// The tools that made a change, each with the ids that it was used on.
    pub(super) changed: BTreeMap<Name, BTreeSet<Digest>>,
    pub(super) asks_user: Option<bool>,
    pub(super) health: Health,
}

/// How a run went, by all but the kinds that compare attempts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Health {
    #[default]
    Healthy,
    /// Its outcome shows that its way was a right one, so it gets no hit.
    Passed,
    /// It has no outcome, and a hit of class failure. Its changes still show what the task calls for.
    LooksFailed,
    Failed,
}

impl Attempt {
    /// Adds its next run.
    pub fn add(&mut self, called: impl IntoIterator<Item = Name>, actions: &Actions, health: Health) {
        self.called.extend(called);
        for change in &actions.changes {
            self.changed.entry(change.tool.clone()).or_default().extend(&change.ids);
        }
        self.asks_user = actions.can_read_reply.then_some(actions.asks_user);
        self.health = self.health.max(health);
    }

    fn is_example(&self) -> bool {
        matches!(self.health, Health::Healthy | Health::Passed)
    }
}

/// Counts of the attempts that set an example.
#[derive(Default)]
pub(super) struct Tally<'a> {
    attempts: u32,
    callers: HashMap<&'a Name, u32>,
    changers: BTreeMap<&'a Name, Changers>,
    /// Those whose last reply can be read, and those of them that ask.
    with_reply: u32,
    asking: u32,
    /// The attempts that only look failed, and how many of those made a change with each tool.
    doubtful: u32,
    doubtful_changers: BTreeMap<&'a Name, u32>,
}

/// The attempts that made a change with one tool.
#[derive(Default)]
struct Changers {
    attempts: u32,
    by_id: HashMap<Digest, u32>,
}

impl<'a> Tally<'a> {
    pub(super) fn of(attempts: &'a [Attempt]) -> Self {
        let mut tally = Self::default();
        for attempt in attempts.iter().filter(|attempt| attempt.health == Health::LooksFailed) {
            tally.doubtful += 1;
            for tool in attempt.changed.keys() {
                *tally.doubtful_changers.entry(tool).or_default() += 1;
            }
        }
        for attempt in attempts.iter().filter(|attempt| attempt.is_example()) {
            tally.attempts += 1;
            tally.with_reply += u32::from(attempt.asks_user.is_some());
            tally.asking += u32::from(attempt.asks_user == Some(true));
            for tool in &attempt.called {
                *tally.callers.entry(tool).or_default() += 1;
            }
            for (tool, ids) in &attempt.changed {
                let changers = tally.changers.entry(tool).or_default();
                changers.attempts += 1;
                ids.iter().for_each(|id| *changers.by_id.entry(*id).or_default() += 1);
            }
        }
        // What is too rare to be usual for any attempt goes, so that no attempt has to look through it.
        for changers in tally.changers.values_mut() {
            let others = changers.attempts - 1;
            changers.by_id.retain(|_, users| is_most(*users, others));
        }
        tally
    }

    pub(super) fn without(&'a self, own: &'a Attempt) -> OtherAttempts<'a> {
        OtherAttempts { all: self, own }
    }
}

pub struct OtherAttempts<'a> {
    all: &'a Tally<'a>,
    own: &'a Attempt,
}

impl OtherAttempts<'_> {
    /// The examples among them.
    pub fn count(&self) -> u32 {
        self.less_own(self.all.attempts, |_| true)
    }

    pub fn are_enough(&self) -> bool {
        let doubtful = self.all.doubtful - u32::from(self.own.health == Health::LooksFailed);
        self.count() + doubtful >= MIN_OTHERS
    }

    pub fn callers_of(&self, tool: &Name) -> u32 {
        self.less_own(self.all.callers.get(tool).copied().unwrap_or(0), |own| own.called.contains(tool))
    }

    /// The tools that most of them made a change with, and that the attempt itself never called.
    pub fn skipped_changes(&self) -> BTreeSet<&Name> {
        let is_usual = |tool: &&Name| {
            let doubtful = self.all.doubtful_changers.get(tool).copied().unwrap_or(0);
            is_most(self.changers_with(tool) + doubtful, self.count() + doubtful)
        };
        let tools = self.all.changers.keys().chain(self.all.doubtful_changers.keys()).copied();
        tools.filter(|tool| !self.own.called.contains(*tool)).filter(is_usual).collect()
    }

    /// The ids that most of those which made a change with the tool used it on.
    pub fn usual_ids(&self, tool: &Name) -> impl Iterator<Item = Digest> {
        let counts = self.all.changers.get(tool).into_iter().flat_map(|changers| &changers.by_id);
        counts.filter_map(move |(id, users)| {
            let users =
                self.less_own(*users, |own| own.changed.get(tool).is_some_and(|ids| ids.contains(id)));
            is_most(users, self.changers_with(tool)).then_some(*id)
        })
    }

    /// `None` when too few of their last replies can be read.
    pub fn mostly_end_without_asking(&self) -> Option<bool> {
        let with_reply = self.less_own(self.all.with_reply, |own| own.asks_user.is_some());
        let finishing = with_reply - self.less_own(self.all.asking, |own| own.asks_user == Some(true));
        (with_reply >= MIN_OTHERS_THAT_FINISH)
            .then(|| finishing >= MIN_OTHERS_THAT_FINISH && is_most(finishing, with_reply))
    }

    fn changers_with(&self, tool: &Name) -> u32 {
        let all = self.all.changers.get(tool).map_or(0, |changers| changers.attempts);
        self.less_own(all, |own| own.changed.contains_key(tool))
    }

    fn less_own(&self, count: u32, is_counted: impl Fn(&Attempt) -> bool) -> u32 {
        count - u32::from(self.own.is_example() && is_counted(self.own))
    }
}

fn is_most(some: u32, all: u32) -> bool {
    some >= MIN_OTHERS && some * 2 > all
}
