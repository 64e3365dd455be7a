//! Finds the outermost spans that pass a test, and counts the steps under them.
//!
//! A trace's root is often not the agent: it may be a web server's span. To choose the spans that stand for the
//! run, `top_spans` tries several tests, and asks of each how much of the run its spans hold. With the test
//! "is an agent or a chain":
//!
//! ```text
//! POST /chat
//!   guardrail (chain)      passes, but holds no step: left out
//!   triage (agent)         chosen; it holds 1 model call
//!     lookup (agent)       passes, but lies under a chosen span
//!       chat
//!   chat                   under no chosen span, so not all steps are held
//! ```
//!
//! - No chosen span lies under another.
//! - An agent's span is chosen even if it holds no step. Any other such span is chosen only if nothing else is.

use super::tree::{SpanNode, Tree};
use crate::dialect::Role;

#[derive(Default)]
pub struct Subtrees {
    /// The chosen spans, as positions in [`Tree::nodes`].
    pub roots: Vec<usize>,
    /// The model spans that are, or lie under, a chosen span.
    pub model_spans: usize,
    has_step_outside: bool,
}

impl Subtrees {
    pub fn new(tree: &Tree, passes: impl Fn(&SpanNode) -> bool) -> Self {
        let mut found = Self::default();
        // Outermost spans that pass, are no agents, and have shown no step so far.
        let mut stepless = Vec::new();
        // The outermost passing span that the walk is under.
        let mut root: Option<usize> = None;
        for (at, node) in tree.nodes.iter().enumerate() {
            // A span's descendants follow it without a gap, so the first span whose parent comes before it is outside.
            let is_under_root = root.is_some_and(|root| node.parent.is_some_and(|parent| parent >= root));
            if !is_under_root {
                root = passes(node).then_some(at);
                match root {
                    Some(root) if node.role() == Role::Agent => found.roots.push(root),
                    Some(root) => stepless.push(root),
                    None => {}
                }
            }
            if !node.role().is_step() {
                continue;
            }
            let Some(root) = root else {
                // A model span alone in its trace may only be a second recording of a call that is held.
                found.has_step_outside |= node.labels().reply_link.is_none();
                continue;
            };
            if node.role() == Role::Model {
                found.model_spans += 1;
            }
            if stepless.last() == Some(&root) {
                stepless.pop();
                found.roots.push(root);
            }
        }
        if found.roots.is_empty() {
            found.roots = stepless;
        }
        found
    }

    pub fn hold_all_steps(&self) -> bool {
        !self.has_step_outside
    }
}
