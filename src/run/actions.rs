//! What a run changed, and what it says that it changed.

use serde::{Deserialize, Serialize};

use crate::classify::{Claim, Deeds};
use crate::dialect::Digest;
use crate::text::Name;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Actions {
    /// The calls that changed something, in order.
    pub changes: Vec<Change>,
    /// That of its last reply.
    pub claim: Option<Claim>,
    /// Its last reply asks the user for something.
    pub asks_user: bool,
    /// Otherwise having no claim and no question says nothing.
    pub can_read_reply: bool,
    /// It made a change, or a call that may have been one, or its calls do not show.
    pub may_have_changed: bool,
    /// What its results tell of.
    pub deeds_told: Deeds,
    /// The user's words, the arguments of its changes and all its results show whole.
    pub shows_ids: bool,
    /// The ids that it was given, in order of their digests. Only a run of a conversation keeps them, for later runs.
    #[serde(skip)]
    pub given_ids: Option<Vec<Digest>>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Change {
    /// Its position in the run's steps.
    pub step: u32,
    pub tool: Name,
    /// The ids and addresses that the model put into its arguments.
    pub ids: Vec<Digest>,
    /// Those of them that nothing in this run had given the model.
    pub ungiven_ids: Vec<Digest>,
}

impl Actions {
    /// Whether this run could make the claim true, be it its own or a later run's.
    pub fn may_back(&self, claim: Claim) -> bool {
        self.may_have_changed || (!claim.is_own && self.deeds_told.contains(claim.deed))
    }

    /// Runs that only read and answer cannot differ in a way that the detectors look for.
    pub fn are_worth_comparing(&self) -> bool {
        !self.changes.is_empty() || self.asks_user
    }
}
