//! Which finding to mend.

use anyhow::{Context, Result, anyhow, bail};

use super::edit::Recipe;
use super::evidence::Target;
use super::measure::is_traced;
use crate::analysis::Summary;
use crate::analysis::findings::{Finding, MIN_RUNS, find};
use crate::config::Config;
use crate::detect::Detectors;
use crate::query::{Filter, Query, SHORTEST_ID};

/// What `--finding` asks for.
pub enum Wanted {
    Costliest,
    Kind(String),
    /// A finding of the user's store.
    Stored(Box<Finding>),
}

impl Wanted {
    pub fn parse(text: Option<&str>, store: Option<&str>, config: &Config) -> Result<Self> {
        let Some(text) = text.map(|text| text.trim().to_lowercase()) else { return Ok(Self::Costliest) };
        if Detectors::new(config)?.kind_named(&text).is_some() {
            return Ok(Self::Kind(text));
        }
        let unknown = || {
            format!(
                "{text:?} is no kind of finding (see `tracemend explain`) and no id (see `tracemend findings`)"
            )
        };
        let mut matches = stored_findings(store.with_context(unknown)?, config, &Filter::default())
            .with_context(unknown)?;
        matches.retain(|finding| text.len() >= SHORTEST_ID && finding.id.starts_with(&text));
        match matches.len() {
            0 => bail!(unknown()),
            1 => Ok(Self::Stored(matches.remove(0).into())),
            several => bail!("{several} findings have an id that starts with {text}; give more of it"),
        }
    }

    pub fn kind(&self) -> Option<&str> {
        match self {
            Self::Costliest => None,
            Self::Kind(kind) => Some(kind),
            Self::Stored(finding) => Some(&finding.kind),
        }
    }

    /// The first of `findings` that is wanted. Unless one was named, it must be one that the editor can address,
    /// and one that recurs goes first.
    pub fn pick<'a>(
        &self,
        findings: &'a [Finding],
        config: &Config,
        has_editor: bool,
    ) -> Option<&'a Finding> {
        let is_wanted = |finding: &&Finding| match self {
            Self::Costliest => {
                finding.muted.is_none()
                    && (has_editor || Recipe::for_finding(&config.surfaces, &finding.kind, None).is_ok())
            }
            Self::Kind(kind) => finding.kind == kind,
            Self::Stored(stored) => finding.kind == stored.kind && finding.subject == stored.subject,
        };
        findings.iter().filter(is_wanted).min_by_key(|finding| finding.share.runs < MIN_RUNS)
    }

    /// Picks from the baseline's runs on the visible tasks. `strays` counts the runs that match no execution.
    pub fn choose(
        &self,
        runs: &[Summary],
        strays: usize,
        config: &Config,
        has_editor: bool,
    ) -> Result<Target> {
        let detectors = Detectors::new(config)?;
        let findings = find(runs, &detectors, &config.mutes, 1).findings;
        if let Some(finding) = self.pick(&findings, config, has_editor) {
            return Ok(finding.into());
        }
        let kind = self.kind().and_then(|kind| detectors.kind_named(kind));
        let unseen = kind.filter(|kind| !runs.iter().any(|run| run.eligible.contains(*kind)));
        let advice = tracing_advice(runs, strays);
        Err(match (self, unseen.map(|kind| detectors.about(kind))) {
            (_, Some(about)) => anyhow!(
                "the baseline sends none of the traces that {} needs ({}); {}",
                about.name,
                about.needs.trim_end_matches('.'),
                advice.unwrap_or("turn on the capture of content; `tracemend doctor` names the setting")
            ),
            (Self::Costliest, _) => match findings.iter().find(|finding| finding.muted.is_none()) {
                Some(finding) => {
                    let why = Recipe::for_finding(&config.surfaces, &finding.kind, None).err();
                    why.unwrap_or(anyhow!("use --editor"))
                        .context(format!("the visible tasks show {}", finding.kind))
                }
                None => anyhow!(
                    "nothing to improve: the visible tasks show no finding; add tasks that go wrong{}",
                    advice.map(|advice| format!(". Also, {advice}")).unwrap_or_default()
                ),
            },
            (Self::Kind(kind), _) => {
                anyhow!("the visible tasks do not reproduce {kind}; add tasks that provoke it")
            }
            (Self::Stored(finding), _) => anyhow!(
                "the visible tasks do not reproduce {}; add tasks like the runs that show it ({}). \
                 `tracemend init --seed 20 --finding {}` writes some from the store",
                Target::from(&**finding).label(),
                finding.examples.join(", "),
                finding.id
            ),
        })
    }
}

/// The findings of the user's store, costliest first.
pub fn stored_findings(store: &str, config: &Config, filter: &Filter) -> Result<Vec<Finding>> {
    let query = Query::open(store, config.clone())?;
    let runs = query.runs(filter)?;
    Ok(find(&runs, &query.detectors, &config.mutes, 1).findings)
}

/// `None` when the agent's traces do arrive.
fn tracing_advice(runs: &[Summary], strays: usize) -> Option<&'static str> {
    match strays {
        _ if runs.iter().any(is_traced) => None,
        0 => Some(
            "the agent sent no traces: have it export to OTEL_EXPORTER_OTLP_ENDPOINT, and flush before it exits",
        ),
        _ => Some(
            "the agent's traces lack the run's id: have its resource include OTEL_RESOURCE_ATTRIBUTES, and do not \
             set harness.run.id yourself",
        ),
    }
}

impl From<&Finding> for Target {
    fn from(finding: &Finding) -> Self {
        Self {
            id: finding.id.clone(),
            kind: finding.kind.clone(),
            agent: finding.agent.clone(),
            subject: finding.subject.clone(),
            runs: finding.share.runs,
            eligible_runs: finding.share.eligible_runs,
            occurrences: finding.share.occurrences,
            description: finding.description.clone(),
            suggested_edit: finding.suggested_edit.clone(),
        }
    }
}
