//! Which finding to mend.

use anyhow::{Context, Error, Result, anyhow, bail, ensure};

use super::recipes::Recipe;
use crate::analysis::findings::Finding;
use crate::config::Config;
use crate::detect::Detectors;
use crate::improve::gate::{TargetFinding, is_traced};
use crate::improve::traces::{findings_in, recurs, stored_findings_by_id};
use crate::tables::Summary;

/// What `--finding` asks for.
pub enum FindingSelector {
    /// None was named.
    Costliest,
    Kind(String),
    /// A finding of the user's store, named by its id.
    ById(Box<Finding>),
}

impl FindingSelector {
    pub fn parse(text: Option<&str>, store: Option<&str>, config: &Config) -> Result<Self> {
        let Some(text) = text else { return Ok(Self::Costliest) };
        let text = text.trim().to_lowercase();
        if Detectors::new(config)?.kind_named(&text).is_some() {
            return Ok(Self::Kind(text));
        }
        let unknown = || {
            format!(
                "{text:?} is no kind of finding (see `tracemend explain`) and no id (see `tracemend findings`)"
            )
        };
        let store = store.with_context(unknown)?;
        let mut matches = stored_findings_by_id(store, config, &text).with_context(unknown)?;
        match matches.len() {
            0 => bail!(unknown()),
            1 => Ok(Self::ById(matches.remove(0).into())),
            several => bail!("{several} findings have an id that starts with {text}; give more of it"),
        }
    }

    pub fn kind(&self) -> Option<&str> {
        match self {
            Self::Costliest => None,
            Self::Kind(kind) => Some(kind),
            Self::ById(finding) => Some(&finding.kind),
        }
    }

    /// The first of `findings` that matches and recurs, or else the first that matches. When none was named, a finding
    /// matches if it is not muted and can be addressed: by any `--editor`, or else by a recipe.
    pub fn select<'a>(
        &self,
        findings: &'a [Finding],
        config: &Config,
        has_editor: bool,
    ) -> Option<&'a Finding> {
        let is_match = |finding: &&Finding| match self {
            Self::Costliest => {
                finding.muted.is_none()
                    && (has_editor || Recipe::for_finding(&config.surfaces, &finding.kind, None).is_ok())
            }
            Self::Kind(kind) => finding.kind == kind,
            Self::ById(stored) => finding.kind == stored.kind && finding.subject == stored.subject,
        };
        let matches: Vec<&Finding> = findings.iter().filter(is_match).collect();
        matches.iter().find(|finding| recurs(finding)).or(matches.first()).copied()
    }

    /// Selects from the baseline's runs on the visible tasks. `unmatched_runs` counts the stored runs that belong to no
    /// execution.
    pub fn select_target(
        &self,
        runs: &[Summary],
        unmatched_runs: usize,
        config: &Config,
        has_editor: bool,
    ) -> Result<TargetFinding> {
        let detectors = Detectors::new(config)?;
        let findings = findings_in(runs, &detectors, config)?;
        if let Some(finding) = self.select(&findings, config, has_editor) {
            return Ok(finding.into());
        }
        let advice = tracing_advice(runs, unmatched_runs);
        if let Some(kind) = self.kind().and_then(|kind| detectors.kind_named(kind))
            && !runs.iter().any(|run| run.eligible.contains(kind))
        {
            let about = detectors.about(kind);
            ensure!(
                detectors.reads_the_run(&about.name),
                "the query of {} is unknown in every run of the visible tasks, as one on users' feedback is; have the \
                 agent send what it asks about, or choose a finding that the same runs show",
                about.name
            );
            bail!(
                "the baseline sends none of the traces that {} needs ({}); {}",
                about.name,
                about.needs.trim_end_matches('.'),
                advice.unwrap_or("turn on the capture of content; `tracemend doctor` names the setting")
            );
        }
        match self {
            Self::Costliest => Err(nothing_to_address(&findings, config, advice)),
            Self::Kind(kind) => bail!("the visible tasks do not reproduce {kind}; add tasks that provoke it"),
            Self::ById(finding) => bail!(
                "the visible tasks do not reproduce {}; add tasks like the runs that show it ({}). \
                 `tracemend init --seed 20 --finding {}` writes some from the store",
                TargetFinding::from(finding.as_ref()).label(),
                finding.examples.join(", "),
                finding.id
            ),
        }
    }
}

/// Either there is no finding, or no recipe fits any of them.
fn nothing_to_address(findings: &[Finding], config: &Config, tracing_advice: Option<&str>) -> Error {
    if let Some(finding) = findings.iter().find(|finding| finding.muted.is_none()) {
        let why = Recipe::for_finding(&config.surfaces, &finding.kind, None).err();
        return why
            .unwrap_or(anyhow!("use --editor"))
            .context(format!("the visible tasks show {}", finding.kind));
    }
    let also = tracing_advice.map(|advice| format!(". Also, {advice}")).unwrap_or_default();
    anyhow!("nothing to improve: the visible tasks show no finding; add tasks that go wrong{also}")
}

/// `None` when the agent's traces do arrive.
fn tracing_advice(runs: &[Summary], unmatched_runs: usize) -> Option<&'static str> {
    if runs.iter().any(is_traced) {
        None
    } else if unmatched_runs == 0 {
        Some(
            "the agent sent no traces: have it export to OTEL_EXPORTER_OTLP_ENDPOINT, and flush before it exits",
        )
    } else {
        Some(
            "the agent's traces lack the run's id: have its resource include OTEL_RESOURCE_ATTRIBUTES, and do not \
             set harness.run.id yourself",
        )
    }
}
