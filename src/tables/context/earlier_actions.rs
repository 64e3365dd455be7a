//! The follow-ups that rest on what earlier runs were given and what they did.
//!
//! ```text
//! conversation c9   run 1  "It is about order 2001"
//!                   run 2  "Please refund it"    refund(2001)          on its own, an invented id
//!                   run 3  "Is that done?"       "I have refunded it"  on its own, an unbacked claim
//! ```
//!
//! Run 2 is clean, since run 1 has the id. Run 3 is not eligible, since run 2 may have made it true.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::follow_ups::{ConversationRun, FollowUp, FollowUpRow};
use crate::classify::{Claim, Deed};
use crate::detect::{CLAIM_KIND, INVENTED_KIND};
use crate::dialect::Digest;
use crate::run::Actions;
use crate::store::TraceKey;
use crate::tables::actions::actions_at;
use crate::tables::columns::{Row, values_of};
use crate::tables::part::Part;
use crate::tables::schema::kind_column;

/// A run of a conversation that has a hit of either kind.
struct RunInConversation {
    part: u64,
    conversation: u64,
    start_ns: u64,
    run_key: TraceKey,
    has_unbacked_claim: bool,
    has_invented_id: bool,
    actions: Actions,
}

/// The follow-ups in the `wanted` parts. `all` are the parts in which earlier runs may lie.
pub fn find_cleared_actions(
    wanted: &[&Part],
    all: &[Part],
    folder: Option<&Path>,
) -> Result<Vec<FollowUpRow>> {
    let with_hits = wanted.par_iter().map(|part| runs_in(part, folder, |_, has_hit| has_hit));
    let with_hits: Vec<_> = with_hits.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
    let conversations: HashSet<u64> = with_hits.iter().map(|run| run.conversation).collect();
    let Some(latest_ns) = with_hits.iter().map(|run| run.start_ns).max() else { return Ok(Vec::new()) };

    let parts = all.par_iter().filter(|part| part.has_conversations && part.first_start_ns <= latest_ns);
    let runs =
        parts.map(|part| runs_in(part, folder, |conversation, _| conversations.contains(&conversation)));
    let mut runs: Vec<_> = runs.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
    runs.sort_by_key(|run| (run.conversation, run.start_ns, run.run_key));

    let wanted: HashSet<u64> = wanted.iter().map(|part| part.id).collect();
    let mut rows = Vec::new();
    for of_conversation in runs.chunk_by(|a, b| a.conversation == b.conversation) {
        let mut earlier = EarlierRuns::default();
        for run in of_conversation {
            if wanted.contains(&run.part) {
                let follow_ups = earlier.clear_ids(run).into_iter().chain(earlier.clear_claim(run));
                rows.extend(follow_ups.map(|follow_up| FollowUpRow { part: run.part, follow_up }));
            }
            earlier.add(run);
        }
    }
    Ok(rows)
}

/// Each field holds the key of the first run that showed it.
#[derive(Default)]
struct EarlierRuns {
    given_ids: HashMap<Digest, TraceKey>,
    hides_ids: Option<TraceKey>,
    backed_claims: HashMap<Claim, TraceKey>,
}

impl EarlierRuns {
    fn add(&mut self, run: &RunInConversation) {
        match &run.actions.given_ids {
            Some(ids) => ids.iter().for_each(|id| _ = self.given_ids.entry(*id).or_insert(run.run_key)),
            None => _ = self.hides_ids.get_or_insert(run.run_key),
        }
        let claims =
            Deed::ALL.into_iter().flat_map(|deed| [true, false].map(|is_own| Claim { deed, is_own }));
        for claim in claims.filter(|claim| run.actions.may_back(*claim)) {
            self.backed_claims.entry(claim).or_insert(run.run_key);
        }
    }

    fn clear_claim(&self, run: &RunInConversation) -> Option<FollowUp> {
        let claim = run.actions.claim.filter(|_| run.has_unbacked_claim)?;
        Some(FollowUp::not_eligible(run.run_key, CLAIM_KIND, *self.backed_claims.get(&claim)?))
    }

    /// A tool's hit goes if earlier runs gave all of its ids.
    fn clear_ids(&self, run: &RunInConversation) -> Vec<FollowUp> {
        let changes =
            run.actions.changes.iter().filter(|it| run.has_invented_id && !it.ungiven_ids.is_empty());
        let mut givers = Vec::new();
        let mut tools_with_hit = BTreeSet::new();
        for change in changes {
            match change.ungiven_ids.iter().map(|id| self.given_ids.get(id)).collect::<Option<Vec<_>>>() {
                Some(keys) => givers.extend(keys.into_iter().map(|key| (&change.tool, *key))),
                None => _ = tools_with_hit.insert(&change.tool),
            }
        }
        if let Some(earlier_key) = self.hides_ids.filter(|_| !tools_with_hit.is_empty()) {
            return vec![FollowUp::not_eligible(run.run_key, INVENTED_KIND, earlier_key)];
        }
        givers.retain(|(tool, _)| !tools_with_hit.contains(tool));
        givers.sort_unstable();
        givers.dedup();
        givers
            .into_iter()
            .map(|(tool, key)| FollowUp::without_hit(run.run_key, INVENTED_KIND, tool, key))
            .collect()
    }
}

/// `is_wanted` gets a run's conversation, and whether it has a hit of either kind.
fn runs_in(
    part: &Part,
    folder: Option<&Path>,
    is_wanted: impl Fn(u64, bool) -> bool,
) -> Result<Vec<RunInConversation>> {
    let kinds = [CLAIM_KIND, INVENTED_KIND].map(kind_column);
    let names = [ConversationRun::column_names(), kinds.to_vec()].concat();
    let table = part.columns(folder, &Vec::from_iter(names.iter().map(String::as_str)))?;
    let claims = values_of::<Option<u32>>(&table, &kinds[0])?;
    let invented = values_of::<Option<u32>>(&table, &kinds[1])?;

    let mut runs = Vec::new();
    let mut rows = Vec::new();
    for (row, run) in ConversationRun::from_frame(&table)?.into_iter().enumerate() {
        let (has_unbacked_claim, has_invented_id) = (claims[row] > Some(0), invented[row] > Some(0));
        if let Some(conversation) = run.conversation
            && is_wanted(conversation, has_unbacked_claim || has_invented_id)
        {
            rows.push(row);
            runs.push(RunInConversation {
                part: part.id,
                conversation,
                start_ns: run.start_ns,
                run_key: run.run_key,
                has_unbacked_claim,
                has_invented_id,
                actions: Actions::default(),
            });
        }
    }
    if !runs.is_empty() {
        let actions = part.actions.read_table(folder)?;
        for (run, row) in runs.iter_mut().zip(rows) {
            run.actions = actions_at(&actions, row)?.unwrap_or_default();
        }
    }
    Ok(runs)
}
