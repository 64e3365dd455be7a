//! The outermost spans of some kind, and how much of a run they hold.

use super::tree::{Node, Tree};
use crate::dialect::Role;

pub struct Subtrees {
    pub spans: Vec<usize>,
    pub models: usize,
    steps: usize,
    /// Without the lone model spans that copy another trace's.
    all_steps: usize,
}

impl Subtrees {
    pub fn new(tree: &Tree, fits: impl Fn(&Node) -> bool) -> Self {
        let mut subtrees = Self { spans: Vec::new(), models: 0, steps: 0, all_steps: 0 };
        let mut empty = Vec::new();
        let mut root: Option<usize> = None;
        for (at, node) in tree.nodes.iter().enumerate() {
            // A span's descendants follow it without a gap.
            if root.is_none_or(|root| node.parent.is_none_or(|parent| parent < root)) {
                root = fits(node).then_some(at);
                // A framework's span that holds no step, such as a guardrail's, is beside the run.
                if node.role() == Role::Agent { &mut subtrees.spans } else { &mut empty }.extend(root);
            }
            if !node.role().is_step() {
                continue;
            }
            subtrees.all_steps += usize::from(root.is_some() || node.labels().reply_link.is_none());
            subtrees.steps += usize::from(root.is_some());
            subtrees.models += usize::from(root.is_some() && node.role() == Role::Model);
            subtrees.spans.extend(empty.pop_if(|last| Some(*last) == root));
        }
        if subtrees.spans.is_empty() {
            subtrees.spans = empty;
        }
        subtrees
    }

    pub fn holds_all_steps(&self) -> bool {
        self.steps == self.all_steps
    }
}
