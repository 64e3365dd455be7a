//! One sentence standing in for the results of different tools.

use crate::detect::detector::{Check, Detector};
use crate::detect::hit::Detection;
use crate::detect::kind::{Class, RequiredData};
use crate::detect::scan::{IndexedStep, RunScan, if_eligible};

pub const DETECTOR: Detector = Detector {
    name: "placeholder-result",
    class: Class::Risk,
    finds: "Different tools return the very same sentence.",
    matters: "A filter, a stub or a proxy is answering for the tools, so the agent works without the real \
        data and no error shows.",
    wrong_when: "The tools share a harmless stock reply. Sentences that report success or finding nothing are \
        not counted.",
    needs: "Tool results.",
    reads: RequiredData::ToolContent,
    advice: "Find the layer that writes this sentence. Narrow what it replaces, or have it raise an error \
        that the agent can act on.",
    check: Check::Run(check),
};

fn check(scan: &RunScan) -> Option<Vec<Detection>> {
    let mut sentences: Vec<IndexedStep> = scan
        .calls
        .iter()
        .filter(|call| !call.failed() && call.outcome.sentence.is_some() && call.result.is_some())
        .copied()
        .collect();
    sentences.sort_by_key(|call| call.result);
    let shared = sentences
        .chunk_by(|a, b| a.result == b.result)
        .filter(|same| same.iter().any(|call| call.name != same[0].name));
    let found =
        scan.by_subject(shared.flatten().filter_map(|call| Some((call.outcome.sentence.clone()?, *call))));
    if_eligible(scan.shows_results(), found)
}

#[cfg(test)]
mod tests {
    use crate::detect::testing::check;

    const KIND: &str = super::DETECTOR.name;

    #[test]
    fn fires_on_one_sentence_from_two_tools() {
        check(KIND, "a(1) Hidden by rule 4; c() fine; b(2) Hidden by rule 4", "Hidden by rule <*> [1, 5]");
    }

    #[test]
    fn one_tool_or_stock_replies_are_no_placeholder() {
        check(KIND, "a(1) Hidden by rule 4; a(2) Hidden by rule 4", "quiet");
        check(KIND, "a(1) The total is 4; b(2) The total is 5", "quiet");
        check(KIND, "a(1) No results were found; b(2) No results were found", "quiet");
        check(KIND, "a(1) Operation completed successfully; b(2) Operation completed successfully", "quiet");
        check(KIND, "a(1) ?; b(2) ?", "not eligible");
    }
}
