//! A model input far larger than the agent usually needs.

use crate::config::Thresholds;
use crate::detect::detector::{Check, Detector};
use crate::detect::hit::{Detection, Waste};
use crate::detect::kind::{Class, RequiredData};
use crate::detect::norms::Norms;
use crate::run::Totals;

pub const DETECTOR: Detector = Detector {
    name: "context-growth",
    class: Class::Waste,
    finds: "A model call's input grows far past what the runs of its agent, or of its earlier versions, usually reach.",
    matters: "Every later call pays for the same tokens again, and models follow instructions less well in \
        a long context.",
    wrong_when: "The agent serves both small and large jobs, and this was a large one; or a new version sends more on purpose.",
    needs: "Input token counts, in this run and in at least five ended runs of the agent.",
    reads: RequiredData::Calls,
    advice: "Shorten or page the largest tool results, and drop or summarise old turns.",
    check: Check::AgainstNorms(check),
};

fn check(totals: &Totals, norms: &Norms, thresholds: &Thresholds) -> Option<Vec<Detection>> {
    let peak = totals.peak_input_tokens?;
    let usual = norms.peak_input_tokens?;
    let limits = &thresholds.context_growth;
    let extra = peak.saturating_sub(usual);
    let grew = peak as f64 > usual as f64 * limits.factor && extra >= limits.min_extra_tokens;
    if !grew {
        return Some(Vec::new());
    }
    let waste = Waste { tokens: Some(extra), ..Waste::default() };
    Some(vec![Detection { subject: None, steps: Vec::new(), waste }])
}

#[cfg(test)]
mod tests {
    use crate::detect::testing::{run, seen_among};

    const KIND: &str = super::DETECTOR.name;

    fn seen(peak: Option<u64>, usual: u64, others: usize) -> String {
        let peaking = |peak| {
            let mut run = run("");
            run.totals.peak_input_tokens = peak;
            run
        };
        seen_among(KIND, &peaking(peak), &vec![peaking(Some(usual)); others])
    }

    #[test]
    fn fires_only_far_past_the_usual_in_both_ratio_and_tokens() {
        assert_eq!(seen(Some(20_000), 4000, 10), "- []");
        assert_eq!(seen(Some(11_000), 4000, 10), "quiet");
        assert_eq!(seen(Some(900), 100, 10), "quiet");
    }

    #[test]
    fn needs_tokens_and_enough_runs() {
        assert_eq!(seen(None, 4000, 10), "not eligible");
        assert_eq!(seen(Some(20_000), 4000, 3), "not eligible");
    }
}
