//! Arguments, wiring and exit status.

mod alerts;
mod compare;
mod completions;
mod confine;
mod delete;
mod demo;
mod doctor;
mod eval;
mod exit;
mod explain;
mod export;
mod findings;
mod import;
mod improve;
mod init;
mod judge;
mod mcp;
mod metrics;
mod options;
mod output;
mod propose;
mod prune;
mod report;
mod runs;
mod score;
mod serve;
mod show;
mod stats;
mod verify;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use self::exit::Exit;

/// Find what keeps going wrong in your agents' traces, and test a fix on held-out tasks.
#[derive(Parser)]
#[command(
    name = "tracemend",
    version,
    max_term_width = 110,
    after_help = "Start with: tracemend demo\n\n\
        Exit status: 0 fine, 1 a check or gate said no, 2 the command could not do its job."
)]
enum Command {
    Demo(demo::Args),
    Serve(serve::Args),
    Import(import::Args),
    Runs(runs::Args),
    Show(show::Args),
    Stats(stats::Args),
    Findings(findings::Args),
    Explain(explain::Args),
    Compare(compare::Args),
    Report(report::Args),
    Alerts(alerts::Args),
    Score(score::Args),
    Judge(judge::Args),
    Metrics(metrics::Args),
    Doctor(doctor::Args),
    Init(init::Args),
    Eval(eval::Args),
    Propose(propose::Args),
    Improve(improve::Args),
    Verify(verify::Args),
    Export(export::Args),
    Prune(prune::Args),
    Delete(delete::Args),
    Mcp(mcp::Args),
    Completions(completions::Args),
    #[command(hide = true)]
    DemoAgent(demo::AgentArgs),
    #[command(hide = true)]
    Confine(confine::Args),
}

/// Runs the command named by the process's arguments.
pub fn main() -> ExitCode {
    let command = Command::parse();
    let _failpoints = fail::has_failpoints().then(fail::FailScenario::setup);
    // Fails only if a provider is installed already.
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds with a C compiler alone")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    match command {
        // The sample agent's `tracing` spans are its telemetry.
        Command::DemoAgent(_) => {}
        Command::Serve(_) => output::start_logging(output::LogStyle::Journal),
        _ => output::start_logging(output::LogStyle::Terminal),
    }
    match run(command) {
        Ok(Exit::Success) => ExitCode::SUCCESS,
        Ok(Exit::CheckFailed) => ExitCode::from(1),
        Err(error) => {
            output::print_error(&error);
            ExitCode::from(2)
        }
    }
}

fn run(command: Command) -> anyhow::Result<Exit> {
    match command {
        Command::Demo(args) => demo::run(args),
        Command::Serve(args) => serve::run(args),
        Command::Import(args) => import::run(args),
        Command::Runs(args) => runs::run(args),
        Command::Show(args) => show::run(args),
        Command::Stats(args) => stats::run(args),
        Command::Findings(args) => findings::run(args),
        Command::Explain(args) => explain::run(args),
        Command::Compare(args) => compare::run(args),
        Command::Report(args) => report::run(args),
        Command::Alerts(args) => alerts::run(args),
        Command::Score(args) => score::run(args),
        Command::Judge(args) => judge::run(args),
        Command::Metrics(args) => metrics::run(args),
        Command::Doctor(args) => doctor::run(args),
        Command::Init(args) => init::run(args),
        Command::Eval(args) => eval::run(args),
        Command::Propose(args) => propose::run(args),
        Command::Improve(args) => improve::run(args),
        Command::Verify(args) => verify::run(args),
        Command::Export(args) => export::run(args),
        Command::Prune(args) => prune::run(args),
        Command::Delete(args) => delete::run(args),
        Command::Mcp(args) => mcp::run(args),
        Command::Completions(args) => completions::run(args, Command::command()),
        Command::DemoAgent(args) => demo::run_agent(args),
        Command::Confine(args) => confine::run(args),
    }
}
