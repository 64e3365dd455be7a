//! What a transcript shows of a run's steps, with repeats folded.
//!
//! ```text
//! steps     0 chat   1 search   2 chat   3 search   4 chat   5 search   6 chat "Sorry"
//! entries            1 search, 3 times   [3 and 5 are folded]           6 "Sorry"
//! ```
//!
//! A model call that only asks for tools has nothing to read, and gets no entry.

use std::ops::Range;

use foldhash::HashSet;

use crate::render::page::steps::OpenSteps;
use crate::service::RunStep;

/// A loop may be of this many entries.
const LONGEST_CYCLE: usize = 6;
/// Twice is no loop yet.
const FEWEST_ROUNDS: usize = 3;

#[derive(Debug, PartialEq)]
pub enum Entry {
    Step {
        position: usize,
        /// Its `user_words` have not been shown before.
        has_user_words: bool,
        /// How often it comes in a loop that is folded after it; else 1.
        times: usize,
    },
    Folded(Fold),
}

/// The rounds of a loop that are not shown.
#[derive(Debug, PartialEq)]
pub struct Fold {
    /// From the first step to the last.
    pub steps: Range<usize>,
    pub rounds: usize,
    /// The entries in each.
    pub cycle: usize,
    /// Every round of the loop is known to have got the same results.
    pub has_same_results: bool,
}

/// A loop stays unfolded if `open` names one of its later steps.
pub fn entries(steps: &[RunStep], open: &OpenSteps) -> Vec<Entry> {
    let shown = shown_steps(steps, open);
    let entry =
        |&(position, has_user_words): &(usize, bool), times| Entry::Step { position, has_user_words, times };
    let mut entries = Vec::new();
    let mut rest = &shown[..];
    while !rest.is_empty() {
        let Some((cycle, rounds)) = loop_at_start(rest, steps) else {
            entries.push(entry(&rest[0], 1));
            rest = &rest[1..];
            continue;
        };
        let (whole, after) = rest.split_at(cycle * rounds);
        rest = after;
        let has_same_results =
            whole.iter().zip(&whole[cycle..]).all(|(a, b)| same_result(&steps[a.0], &steps[b.0]));
        // A poll's last round tells how it ended.
        let folded = &whole[cycle..whole.len() - if has_same_results { 0 } else { cycle }];
        if folded.iter().any(|(position, _)| open.keys.contains(&steps[*position].reading.key)) {
            entries.extend(whole.iter().map(|shown| entry(shown, 1)));
            continue;
        }
        entries.extend(whole[..cycle].iter().map(|shown| entry(shown, rounds)));
        let range = folded[0].0..folded[folded.len() - 1].0 + 1;
        entries.push(Entry::Folded(Fold {
            steps: range,
            rounds: folded.len() / cycle,
            cycle,
            has_same_results,
        }));
        entries.extend(whole[cycle + folded.len()..].iter().map(|shown| entry(shown, 1)));
    }
    entries
}

/// Each with whether it has new words of the user's.
fn shown_steps(steps: &[RunStep], open: &OpenSteps) -> Vec<(usize, bool)> {
    let first_call = steps.iter().position(|step| step.is_model_call() && step.reading.speaks_to_user);
    let request = first_call.and_then(|at| steps[at].reading.user_words.as_deref());
    // Without any words, the model calls are half of what there is to see.
    let shows_replies = steps.iter().any(|step| step.is_model_call() && step.result.is_some());
    let mut said = HashSet::default();
    let mut shown = Vec::new();
    for (position, step) in steps.iter().enumerate() {
        let reading = &step.reading;
        let mut has_user_words = false;
        if let Some(words) = reading.user_words.as_deref().filter(|_| reading.speaks_to_user) {
            let is_repeat = !said.insert(words);
            // The first call's words are the request, which the transcript opens with.
            has_user_words =
                Some(position) != first_call && is_from_user(words, is_repeat, &steps[position - 1], request);
        }
        let is_notable =
            !step.findings.is_empty() || step.status != Some("ok") || open.keys.contains(&reading.key);
        let has_words = has_user_words || reading.reply_words.is_some();
        if !step.is_model_call() || has_words || is_notable || !shows_replies {
            shown.push((position, has_user_words));
        }
    }
    shown
}

/// Frameworks speak in the user's role too: they send the request again, alone or with the history, and pass on what
/// a tool gave. A person repeats only after a reply.
fn is_from_user(words: &str, is_repeat: bool, before: &RunStep, request: Option<&str>) -> bool {
    /// A shorter text may be in another by chance.
    const TELLING_BYTES: usize = 12;
    let quotes = |text: Option<&str>| {
        text.map(str::trim).is_some_and(|text| text.len() >= TELLING_BYTES && words.contains(text))
    };
    if before.is_model_call() && before.reading.speaks_to_user && before.error.is_none() {
        return is_repeat || !quotes(request);
    }
    !is_repeat && !quotes(request) && !quotes(before.result.as_deref())
}

/// The length of its cycle, and its rounds.
fn loop_at_start(shown: &[(usize, bool)], steps: &[RunStep]) -> Option<(usize, usize)> {
    let user_words = |&(position, has_user_words): &(usize, bool)| {
        steps[position].reading.user_words.as_ref().filter(|_| has_user_words)
    };
    let is_repeat = |a: &(usize, bool), b: &(usize, bool)| {
        same_call(&steps[a.0], &steps[b.0]) && user_words(a) == user_words(b)
    };
    (1..=LONGEST_CYCLE.min(shown.len())).find_map(|cycle| {
        let repeats = shown.iter().zip(&shown[cycle..]).take_while(|(a, b)| is_repeat(a, b));
        let rounds = 1 + repeats.count() / cycle;
        // Model calls whose words are unknown may each have said something else.
        let is_known = |(position, _): &(usize, bool)| {
            !steps[*position].is_model_call()
                || steps[*position].reading.reply_words.is_some()
                || steps[*position].error.is_some()
        };
        (rounds >= FEWEST_ROUNDS && shown[..cycle].iter().any(is_known)).then_some((cycle, rounds))
    })
}

/// Calls whose arguments are unknown may well differ.
fn same_call(a: &RunStep, b: &RunStep) -> bool {
    let (one, other) = (&a.reading, &b.reading);
    let says_the_same = match a.is_model_call() {
        true => one.reply_words == other.reply_words,
        false => one.arguments_digest.is_some() && one.arguments_digest == other.arguments_digest,
    };
    a.kind == b.kind && a.name == b.name && a.status == b.status && says_the_same
}

fn same_result(a: &RunStep, b: &RunStep) -> bool {
    let digests = a.reading.result_digest.zip(b.reading.result_digest);
    a.is_model_call()
        || digests.is_some_and(|(one, other)| one == other)
        || (a.error.is_some() && a.error == b.error)
}
