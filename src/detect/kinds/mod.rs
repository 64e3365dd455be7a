//! The built-in detectors.

mod access_denied_retry;
mod call_loop;
mod context_growth;
mod dead_end;
mod gave_up;
mod handoff_loop;
mod invented_argument;
mod model_error;
mod needless_question;
mod no_tool_use;
mod placeholder_result;
mod repeated_action;
mod repeated_empty_retrieval;
mod run_failed;
mod skipped_action;
mod stopped_midway;
mod task_failed;
mod tool_error;
mod tool_timeout;
mod truncated_output;
mod unbacked_claim;
mod unrecovered_error;
mod unusual_action;

use crate::detect::detector::Detector;

pub const BUILT_IN: &[Detector] = &[
    repeated_empty_retrieval::DETECTOR,
    tool_error::DETECTOR,
    tool_timeout::DETECTOR,
    context_growth::DETECTOR,
    call_loop::DETECTOR,
    unrecovered_error::DETECTOR,
    dead_end::DETECTOR,
    no_tool_use::DETECTOR,
    handoff_loop::DETECTOR,
    gave_up::DETECTOR,
    stopped_midway::DETECTOR,
    run_failed::DETECTOR,
    task_failed::DETECTOR,
    model_error::DETECTOR,
    truncated_output::DETECTOR,
    placeholder_result::DETECTOR,
    access_denied_retry::DETECTOR,
    invented_argument::DETECTOR,
    unbacked_claim::DETECTOR,
    repeated_action::DETECTOR,
    skipped_action::DETECTOR,
    unusual_action::DETECTOR,
    needless_question::DETECTOR,
];
