//! Runs a chosen set of Finale's hardened controllers in a cluster.

mod client;
mod config;
mod controller;
mod dry_run;
mod election;
mod endpoints;
mod metrics;
mod operator;
mod readiness;
mod telemetry;

use std::{net::SocketAddr, path::PathBuf, process::ExitCode};

use clap::Parser;
use tracing_subscriber::{filter::filter_fn, prelude::*};

use self::config::Config;

/// Runs a chosen set of finalizer controllers in a cluster.
///
/// It uses the current context of KUBECONFIG or ~/.kube/config, or else its Pod's ServiceAccount.
#[derive(Debug, Parser)]
#[command(version, after_help = AFTER_HELP)]
struct Arguments {
    /// The YAML file that chooses the controllers
    #[arg(long, value_name = "FILE")]
    config: PathBuf,
    /// Log each write instead of sending it, and take no part in leader election
    #[arg(long)]
    dry_run: bool,
    /// Only validate the config
    #[arg(long)]
    check: bool,
    /// Where to serve /healthz, /readyz and /metrics
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8080")]
    listen: SocketAddr,
}

const AFTER_HELP: &str = "Example: finale-operator --config operator.yaml --dry-run

Exit status: 0 stopped by a signal, 2 a bad config, 3 no cluster to connect to or no port to listen on.";

/// Why the operator cannot run.
#[derive(Debug, thiserror::Error)]
enum Error {
    #[error("{0}")]
    Config(String),
    #[error("cannot load the cluster's credentials: {0}")]
    Credentials(#[from] kube::config::InferConfigError),
    #[error("cannot set up the connection to the cluster: {0}")]
    Connect(#[from] kube::Error),
    #[error("cannot listen on {0}: {1}")]
    Listen(SocketAddr, std::io::Error),
    #[error("cannot handle signals: {0}")]
    Signals(std::io::Error),
}

impl Error {
    fn exit_code(&self) -> ExitCode {
        ExitCode::from(if matches!(self, Self::Config(_)) { 2 } else { 3 })
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let config = match Config::read(&arguments.config) {
        Ok(config) => config,
        Err(error) => {
            eprintln!("error: {error}");
            return error.exit_code();
        }
    };
    if arguments.check {
        println!("{} is valid", arguments.config.display());
        return ExitCode::SUCCESS;
    }
    let logs = tracing_subscriber::fmt().json().flatten_event(true).with_span_list(false);
    // kube-runtime's span around each pass would hide the span that names the controller.
    let spans = filter_fn(|it| it.is_event() || it.target().starts_with(env!("CARGO_CRATE_NAME")));
    logs.with_max_level(config.log_level).with_writer(std::io::stderr).finish().with(spans).init();
    match operator::run(config, arguments.listen, arguments.dry_run).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!("{error}");
            error.exit_code()
        }
    }
}
