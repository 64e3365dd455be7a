//! The outermost spans of some kind, and how much of a run they hold.

use super::tree::{Node, Tree};
use crate::dialect::Role;

pub struct Cover {
    pub spans: Vec<usize>,
    pub models: usize,
    steps: usize,
    /// Without the lone model spans that copy another trace's.
    all_steps: usize,
}

impl Cover {
    pub fn new(tree: &Tree, fits: impl Fn(&Node) -> bool) -> Self {
        let mut cover = Self { spans: Vec::new(), models: 0, steps: 0, all_steps: 0 };
        let mut empty = Vec::new();
        let mut top: Option<usize> = None;
        for (at, node) in tree.nodes.iter().enumerate() {
            // A span's descendants follow it without a gap.
            if top.is_none_or(|top| node.parent.is_none_or(|parent| parent < top)) {
                top = fits(node).then_some(at);
                // A framework's span that holds no step, such as a guardrail's, is beside the run.
                if node.role() == Role::Agent { &mut cover.spans } else { &mut empty }.extend(top);
            }
            if !node.role().is_step() {
                continue;
            }
            cover.all_steps += usize::from(top.is_some() || node.labels().seeks.is_none());
            cover.steps += usize::from(top.is_some());
            cover.models += usize::from(top.is_some() && node.role() == Role::Model);
            cover.spans.extend(empty.pop_if(|last| Some(*last) == top));
        }
        if cover.spans.is_empty() {
            cover.spans = empty;
        }
        cover
    }

    pub fn holds_all_steps(&self) -> bool {
        self.steps == self.all_steps
    }
}
