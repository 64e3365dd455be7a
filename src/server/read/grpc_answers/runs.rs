//! A list of runs, and one run.

use super::values::{each, each_entry, json_name, rfc3339};
use crate::server::proto;
use crate::service::{
    Conversation, Exchange, RiskModel, RunDetail, RunHit, RunList, RunRow, RunScore, RunSpan, RunStep,
};

impl From<RunList> for proto::RunList {
    fn from(list: RunList) -> Self {
        Self {
            runs: each(list.runs),
            total: list.total.map(|runs| runs as u64),
            next_offset: list.next_offset.map(|offset| offset as u32),
            costs: Some(list.costs.into()),
            notes: list.notes,
            risk_models: each(list.risk_models.unwrap_or_default()),
        }
    }
}

impl From<RiskModel> for proto::RiskModel {
    fn from(model: RiskModel) -> Self {
        Self {
            agents: each(model.agents),
            status: json_name(model.status),
            auc: model.auc,
            hits_auc: model.hits_auc,
            runs: model.runs as u64,
            failed_runs: model.failed_runs as u64,
            units: model.units as u64,
            summary: model.summary,
        }
    }
}

impl From<RunRow> for proto::Run {
    fn from(run: RunRow) -> Self {
        Self {
            started_at: run.started_at_rfc3339(),
            risk: run.risk(),
            risk_reasons: run.risk_reasons().to_vec(),
            run_id: run.run_id,
            trace_ids: run.trace_ids,
            conversation_id: run.conversation_id.map(Into::into),
            agent: run.agent.into(),
            harness_version: run.harness_version.into(),
            task_id: run.task_id.map(Into::into),
            passed: run.passed,
            state: run.state.into(),
            spans: run.spans,
            llm_calls: run.llm_calls,
            tool_calls: run.tool_calls,
            tool_errors: run.tool_errors,
            input_tokens: run.input_tokens,
            output_tokens: run.output_tokens,
            duration_ms: run.duration_ms,
            findings: each(run.findings),
            cached_input_tokens: run.cached_input_tokens,
            cache_write_tokens: run.cache_write_tokens,
            reasoning_tokens: run.reasoning_tokens,
            user_id: run.user_id.map(Into::into),
            cost: run.cost,
            attributes: each_entry(run.attributes),
            scores: each_entry(run.scores),
            comments: each_entry(run.comments),
            request: run.request,
        }
    }
}

impl From<RunDetail> for proto::RunDetail {
    fn from(detail: RunDetail) -> Self {
        Self {
            run: Some(detail.run.into()),
            input: detail.input,
            answer: detail.answer,
            error: detail.error,
            instructions: detail.instructions,
            tool_schemas: detail.tool_schemas,
            hits: each(detail.hits),
            steps: each(detail.steps),
            tree: each(detail.tree),
            first_step: detail.first_step.map(|position| position as u32),
            total_steps: detail.total_steps.map(|steps| steps as u32),
            score_details: each(detail.score_details),
            conversation: detail.conversation.map(Into::into),
            costs: Some(detail.costs.into()),
        }
    }
}

impl From<RunScore> for proto::Score {
    fn from(score: RunScore) -> Self {
        Self {
            name: score.name.into(),
            value: Some(score.value.into()),
            source: score.source.into(),
            comment: score.comment.map(Into::into),
            author: score.author.map(Into::into),
            span_id: score.span_id.map(Into::into),
            at: rfc3339(score.at),
        }
    }
}

impl From<Conversation> for proto::Conversation {
    fn from(conversation: Conversation) -> Self {
        Self {
            position: conversation.position as u32,
            runs: conversation.runs as u32,
            previous_run_id: conversation.previous_run_id,
            next_run_id: conversation.next_run_id,
            exchanges: each(conversation.exchanges),
        }
    }
}

impl From<Exchange> for proto::Exchange {
    fn from(exchange: Exchange) -> Self {
        Self {
            position: exchange.position as u32,
            run: Some(exchange.run.into()),
            input: exchange.input,
            answer: exchange.answer,
            error: exchange.error,
            tools: each(exchange.tools),
            score_details: each(exchange.score_details),
        }
    }
}

impl From<RunHit> for proto::Hit {
    fn from(hit: RunHit) -> Self {
        Self {
            kind: hit.kind.into(),
            class: json_name(hit.class),
            subject: hit.subject.map(Into::into),
            steps: hit.steps,
            waste: Some(proto::Waste {
                calls: hit.waste.calls.into(),
                tokens: hit.waste.tokens,
                duration_ms: hit.waste.duration_ms,
                runs_without_tokens: None,
                runs_without_duration: None,
                runs_without_cost: None,
                cost: hit.waste.cost,
            }),
        }
    }
}

impl From<RunStep> for proto::Step {
    fn from(step: RunStep) -> Self {
        Self {
            kind: step.kind.into(),
            name: step.name.map(Into::into),
            agent: step.agent.map(Into::into),
            turn: step.turn,
            span_id: step.span_id,
            start_ms: step.start_ms,
            duration_ms: step.duration_ms,
            status: step.status.map(Into::into),
            arguments: step.arguments,
            result: step.result,
            error: step.error,
            input_tokens: step.input_tokens,
            output_tokens: step.output_tokens,
            findings: each(step.findings),
            cost: step.cost,
        }
    }
}

impl From<RunSpan> for proto::Span {
    fn from(span: RunSpan) -> Self {
        Self {
            span_id: span.span_id,
            name: span.name,
            depth: span.depth as u32,
            start_ms: span.start_ms,
            duration_ms: span.duration_ms,
            failed: span.failed,
            step: span.step.map(|position| position as u32),
            error: span.error,
        }
    }
}
