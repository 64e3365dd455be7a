//! An answer without a tool call, from an agent that nearly always makes one.

use crate::config::Thresholds;
use crate::detect::detector::{Check, Detector};
use crate::detect::hit::Detection;
use crate::detect::kind::{Class, RequiredData};
use crate::detect::norms::{NormInputs, Norms};
use crate::detect::scan::whole_run;
use crate::run::Totals;

pub const DETECTOR: Detector = Detector {
    name: "no-tool-use",
    class: Class::Failure,
    finds: "A run makes no tool call, though most runs of its agent, or of its earlier versions, do.",
    matters: "The agent answered from memory, refused, or wrote a call that the harness did not recognise.",
    wrong_when: "The request needed no tool, such as a question of general knowledge, or small talk that the \
        rules do not know.",
    needs: "Model calls, five ended runs of the agent, and no reply in a language that the rules lack. Small talk, \
        questions to the user, and follow-ups to a run that called a tool are left out.",
    reads: RequiredData::Calls,
    advice: "Check that the tools reach the model and that its calls are parsed. Then tell it to look \
        things up before it answers.",
    check: Check::AgainstNorms(check),
};

fn check(totals: &Totals, norms: &Norms, thresholds: &Thresholds) -> Option<Vec<Detection>> {
    let used_tools = NormInputs::of(totals)?.used_tools?;
    let share = norms.tool_share?;
    let is_odd = !used_tools && share >= thresholds.no_tool_use.min_share;
    if is_odd { Some(vec![whole_run(None, totals)]) } else { Some(Vec::new()) }
}

#[cfg(test)]
mod tests {
    use crate::detect::testing::{run, seen_among};

    const KIND: &str = super::DETECTOR.name;

    #[test]
    fn fires_from_four_runs_in_five() {
        let with_tools = vec![run("get(1) fine"); 4];
        assert_eq!(seen_among(KIND, &run(""), &with_tools), "- []");
        assert_eq!(seen_among(KIND, &run("get(1) fine"), &with_tools), "quiet");
        assert_eq!(seen_among(KIND, &run(""), &[with_tools.clone(), vec![run("")]].concat()), "quiet");
        assert_eq!(seen_among(KIND, &run(""), &with_tools[1..]), "not eligible");
    }

    #[test]
    fn a_run_that_needed_no_tool_is_not_judged_and_does_not_lower_the_share() {
        let mut thanks = run("");
        thanks.totals.needs_no_tool = true;
        let others = [vec![run("get(1) fine"); 5], vec![thanks.clone(); 5]].concat();
        assert_eq!(seen_among(KIND, &thanks, &others), "not eligible");
        assert_eq!(seen_among(KIND, &run(""), &others), "- []");
    }

    #[test]
    fn a_run_in_a_language_that_we_lack_is_not_judged_with_or_without_a_call() {
        for script in ["", "get(1) fine"] {
            let mut foreign = run(script);
            foreign.totals.telemetry.has_unknown_language = true;
            assert_eq!(seen_among(KIND, &foreign, &vec![run("get(1) fine"); 5]), "not eligible");
        }
    }
}
