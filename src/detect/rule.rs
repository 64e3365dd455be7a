//! A team's own rules, from `[[rule]]` in the settings.

use anyhow::{Context, Result, ensure};
use globset::{Glob, GlobMatcher};
use regex::Regex;

use super::hit::{Detection, Waste};
use super::kind::{Class, KindInfo, RequiredData};
use super::scan::{IndexedStep, RunScan, if_eligible, whole_run};
use crate::classify::FailureCause;
use crate::config::{CallResult, Rule, RuleClass};
use crate::dialect::is_stand_in;
use crate::query::{Field, Query, Term, parse_query};
use crate::run::Totals;

#[derive(Clone)]
pub struct OwnRule {
    rule: Rule,
    tool: Option<GlobMatcher>,
    without_earlier: Option<GlobMatcher>,
    error_matches: Option<Regex>,
    pub query: Option<Query>,
}

impl OwnRule {
    pub fn new(rule: &Rule) -> Result<Self> {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
        ensure!(
            (1..=64).contains(&rule.name.len()) && rule.name.bytes().all(is_plain),
            "a name is up to 64 letters, digits, - and _, such as \"slow-search\""
        );
        ensure!(rule.min_calls != Some(0), "min_calls must be 1 or more");
        for (key, ms) in [("slower_than_ms", rule.slower_than_ms), ("max_duration_ms", rule.max_duration_ms)]
        {
            ensure!(ms.is_none_or(|ms| ms >= 0.0), "{key} must be 0 or more");
        }
        let glob = |text: &Option<String>| {
            text.as_deref().map(|text| Glob::new(text).map(|glob| glob.compile_matcher()))
        };
        let own = Self {
            rule: rule.clone(),
            tool: glob(&rule.tool).transpose().context("tool")?,
            without_earlier: glob(&rule.without_earlier).transpose().context("without_earlier")?,
            error_matches: rule
                .error_matches
                .as_deref()
                .map(Regex::new)
                .transpose()
                .context("error_matches")?,
            query: query_of(rule).context("where")?,
        };
        ensure!(
            own.query.is_some() || own.reads_the_run(),
            "it has no condition; give one such as where, tool or max_tool_calls"
        );
        Ok(own)
    }

    pub fn about(&self) -> KindInfo {
        let mut conditions = toml::Table::try_from(&self.rule).unwrap_or_default();
        conditions.retain(|key, _| !["name", "class", "description", "advice"].contains(&key));
        let conditions: Vec<String> =
            conditions.iter().map(|(key, value)| format!("{key} = {value}")).collect();
        KindInfo {
            name: self.rule.name.clone(),
            class: match self.rule.class {
                RuleClass::Failure => Class::Failure,
                RuleClass::Waste => Class::Waste,
                RuleClass::Risk => Class::Risk,
            },
            finds: format!("Your own rule: {}.", conditions.join(", ")),
            matters: self.rule.description.clone().unwrap_or("Your team chose to watch for it.".into()),
            wrong_when: "Its conditions also hold in healthy runs.".into(),
            needs: "The figures that its conditions name.".into(),
            reads: RequiredData::Calls,
            advice: self.rule.advice.clone().unwrap_or("Read the example runs.".into()),
        }
    }

    pub fn check(&self, scan: &RunScan) -> Option<Vec<Detection>> {
        let totals = &scan.run.totals;
        if !self.reads_the_run() || !self.is_for(&totals.agent) {
            return None;
        }
        for is_over in self.limits(totals) {
            match is_over {
                Some(true) => {}
                // One limit that the run keeps to clears it.
                Some(false) => return Some(Vec::new()),
                None => return None,
            }
        }
        if self.is_about_calls() { self.check_calls(scan) } else { Some(vec![self.excess(totals)]) }
    }

    pub fn is_for(&self, agent: &str) -> bool {
        self.rule.agent.as_ref().is_none_or(|only| only == agent)
    }

    /// Whether it has a condition besides `where`.
    pub fn reads_the_run(&self) -> bool {
        self.is_about_calls() || self.limits(&Totals::default()).next().is_some()
    }

    /// Its settings, less the query, which is applied on reading. `None` if that leaves no condition.
    pub fn without_query(&self) -> Option<Rule> {
        self.reads_the_run().then(|| Rule { query: None, ..self.rule.clone() })
    }

    /// The hit of a rule that has nothing but a query. That names no step, so only a failure is known to have wasted
    /// anything: the whole run.
    pub fn detection_by_query(&self, totals: &Totals) -> Detection {
        let whole_run = whole_run(None, totals);
        match self.rule.class {
            RuleClass::Failure => whole_run,
            RuleClass::Waste | RuleClass::Risk => Detection { waste: Waste::default(), ..whole_run },
        }
    }

    pub fn without_earlier(&self) -> Option<&GlobMatcher> {
        self.without_earlier.as_ref()
    }

    fn is_about_calls(&self) -> bool {
        let Rule { tool, result, error_matches, slower_than_ms, without_earlier, min_calls, .. } = &self.rule;
        tool.is_some()
            || error_matches.is_some()
            || without_earlier.is_some()
            || result.is_some()
            || slower_than_ms.is_some()
            || min_calls.is_some()
    }

    /// For each limit that the rule sets, whether the run is over it; `None` where the figure is unknown.
    fn limits(&self, totals: &Totals) -> impl Iterator<Item = Option<bool>> + use<> {
        fn over<T: PartialOrd>(limit: Option<T>, value: Option<T>) -> Option<Option<bool>> {
            limit.map(|limit| value.map(|value| value > limit))
        }
        [
            over(self.rule.max_llm_calls, totals.llm_calls),
            over(self.rule.max_tool_calls, totals.tool_calls),
            over(self.rule.max_input_tokens, totals.input_tokens),
            over(self.rule.max_duration_ms, totals.duration_ms),
        ]
        .into_iter()
        .flatten()
    }

    /// What the run spent beyond its limits.
    fn excess(&self, totals: &Totals) -> Detection {
        let calls = |value: Option<u32>, limit| {
            value.zip(limit).map_or(0, |(value, limit): (u32, u32)| value - limit)
        };
        let waste = Waste {
            calls: calls(totals.llm_calls, self.rule.max_llm_calls)
                + calls(totals.tool_calls, self.rule.max_tool_calls),
            tokens: totals.input_tokens.zip(self.rule.max_input_tokens).map(|(value, limit)| value - limit),
            duration_ms: totals
                .duration_ms
                .zip(self.rule.max_duration_ms)
                .map(|(value, limit)| value - limit),
            cost: None,
        };
        Detection { subject: None, steps: Vec::new(), waste }
    }

    fn check_calls(&self, scan: &RunScan) -> Option<Vec<Detection>> {
        // With `without_earlier`, the calls after the turn in which that tool first succeeded are in order.
        let allowed_after = self.without_earlier.as_ref().and_then(|earlier| {
            let successes = scan.calls.iter().filter(|call| !call.failed() && earlier.is_match(call.label()));
            successes.map(|call| call.turn).min()
        });
        let mut found = Vec::new();
        let mut eligible = scan.shows_calls();
        for calls in scan.tools() {
            if self.tool.as_ref().is_some_and(|tool| !tool.is_match(calls[0].label())) {
                continue;
            }
            eligible &= calls.iter().all(|call| self.matches(scan, call).is_some());
            let early = calls.iter().filter(|call| allowed_after.is_none_or(|turn| call.turn <= turn));
            let matching: Vec<IndexedStep> =
                early.filter(|call| self.matches(scan, call) == Some(true)).copied().collect();
            if matching.len() >= self.rule.min_calls.unwrap_or(1) {
                found.push(scan.detection(calls[0].label(), &matching, &matching));
            }
        }
        if_eligible(eligible, found)
    }

    /// `None` when the trace does not show what the rule asks about.
    fn matches(&self, scan: &RunScan, call: &IndexedStep) -> Option<bool> {
        let result = match self.rule.result {
            None => true,
            Some(CallResult::Ok | CallResult::Empty) if !scan.can_read(call) => return None,
            Some(CallResult::Ok) => !call.gave_nothing(),
            Some(CallResult::Empty) => call.is_empty(),
            Some(CallResult::Error) => call.failed(),
            Some(CallResult::Timeout) => call.cause() == Some(FailureCause::Timeout),
            Some(CallResult::Denied) => call.cause() == Some(FailureCause::Denied),
        };
        let slow = match self.rule.slower_than_ms {
            Some(limit) => call.duration_ms? > limit,
            None => true,
        };
        if !result || !slow {
            return Some(false);
        }
        let Some(words) = &self.error_matches else { return Some(true) };
        let Some(failure) = &call.outcome.failure else { return Some(false) };
        let is_match = words.is_match(&failure.template);
        // Under `--content none` the error's words are gone, so it might have matched.
        if !is_match && is_stand_in(&failure.template) { None } else { Some(is_match) }
    }
}

fn query_of(rule: &Rule) -> Result<Option<Query>> {
    let Some(text) = &rule.query else { return Ok(None) };
    let query = parse_query(text)?.context("the query is empty")?;
    for (position, term) in query.terms().iter().enumerate() {
        let why_not = match term {
            Term::Text(_) => "a rule cannot look for text, since each answer would have to read all content",
            Term::Field(Field::Finding, _) => "a rule cannot depend on other findings",
            Term::Field(..) => continue,
        };
        return Err(query.error_at(position, why_not.into()).into());
    }
    Ok(Some(query))
}

#[cfg(test)]
mod tests {
    use crate::detect::testing::{detectors, of_kind, run, told};

    #[track_caller]
    fn check(conditions: &str, script: &str, expected: &str) {
        let detectors = detectors(&format!("rule = [{{ name = 'own', {conditions} }}]")).unwrap();
        assert_eq!(
            told(of_kind(&detectors, "own", detectors.inspect(&run(script)))),
            expected,
            "{conditions}"
        );
    }

    #[test]
    fn calls_must_meet_every_condition() {
        let script = "find_a(1) []; find_a(2) [1]; find_b(3) Error: quota 7 used up; pay(4) paid";
        check("tool = 'find_*'", script, "find_a [1, 3], find_b [5]");
        check("tool = 'find_*', result = 'empty'", script, "find_a [1]");
        check("result = 'ok'", script, "find_a [3], pay [7]");
        check("min_calls = 2", script, "find_a [1, 3]");
        check("error_matches = 'quota'", script, "find_b [5]");
        check("result = 'timeout'", script, "quiet");
        check("tool = 'pay', slower_than_ms = 999", script, "pay [7]");
        check("tool = 'pay', slower_than_ms = 1000", script, "quiet");
    }

    #[test]
    fn an_earlier_call_counts_only_if_it_worked_and_its_result_could_be_read_first() {
        let rule = "tool = 'pay', without_earlier = 'verify'";
        check(rule, "verify(1) yes; pay(1) paid", "quiet");
        check(rule, "pay(1) paid; verify(1) yes", "pay [1]");
        check(rule, "verify(1) yes & pay(1) paid", "pay [2]");
        check(rule, "verify(1) Error: down; pay(1) paid", "pay [3]");
    }

    #[test]
    fn an_error_whose_words_were_not_stored_is_unknown_and_not_clean() {
        let detectors = detectors("rule = [{ name = 'own', error_matches = 'quota' }]").unwrap();
        let mut run = run("pay(1) Error: quota used up");
        for step in &mut run.steps {
            step.outcome.forget_text(|words| crate::dialect::DigestKey::default().stand_in(words));
        }
        assert_eq!(told(of_kind(&detectors, "own", detectors.inspect(&run))), "not eligible");
    }

    #[test]
    fn limits_fire_only_past_their_value() {
        check("max_tool_calls = 1", "a(1) x; a(2) y", "- []");
        check("max_tool_calls = 2", "a(1) x; a(2) y", "quiet");
        check("max_llm_calls = 2, max_input_tokens = 300", "a(1) x; a(2) y", "quiet");
    }

    #[test]
    fn unknown_figures_and_other_agents_are_not_eligible() {
        check("max_duration_ms = 1", "a(1) x", "not eligible");
        check("result = 'empty'", "a(1) ?", "not eligible");
        check("tool = 'a', agent = 'other'", "a(1) x", "not eligible");
    }
}
