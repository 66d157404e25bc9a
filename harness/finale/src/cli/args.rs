//! The command line's grammar.

use std::{num::NonZeroUsize, path::PathBuf, time::Duration};

use clap::{Args, Parser, Subcommand, ValueEnum};

use super::{
    bench::BenchArgs, inspect::ObjectArgs, invocation::shell_command, reports::ReportArgs,
};
use crate::{
    backend::{Backend, DEFAULT_K3S_IMAGE, Real},
    explore::{Shard, Strategy},
    scenario::shapes::HumanDuration,
};

/// Tests how Kubernetes controllers delete things.
#[derive(Debug, Parser)]
#[command(name = "finale", version, after_help = EXIT_STATUS)]
pub(super) struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

const USUAL_FOLDER: &str = "scenarios";
const EXIT_STATUS: &str = "Exit status: 0 all passed, 1 a check failed or a controller crashed, \
    2 bad input or usage, 3 a backend or a program could not be started. The highest wins.";

#[derive(Debug, Subcommand)]
pub(super) enum Command {
    /// Write a first scenario, its snapshot and the schema for editors
    #[command(after_help = "Example: finale init tests/scenarios")]
    Init {
        /// The folder to write to
        #[arg(value_name = "DIR", default_value = USUAL_FOLDER)]
        folder: PathBuf,
    },
    /// Play scenarios and compare their end states with their snapshots
    #[command(after_help = "Example: finale run scenarios --backend local")]
    Run(RunArgs),
    /// Play scenarios many times under faults on the simulator, and shrink what fails
    #[command(after_help = "Example: finale explore scenarios --runs 5000 --save found")]
    Explore(ExploreArgs),
    /// Play scenarios at a larger size, and report rates, latencies, requests and memory
    #[command(after_help = "Example: finale bench load.yaml --scale 100 --output json")]
    Bench(BenchArgs),
    /// Offer a throwaway control plane on loopback, until interrupted
    #[command(
        after_help = "Example: finale serve --kubeconfig sim.conf & kubectl --kubeconfig sim.conf get ns"
    )]
    Serve {
        /// Where to write its kubeconfig. The file appears once the server is ready
        #[arg(long, value_name = "FILE")]
        kubeconfig: PathBuf,
        #[command(flatten)]
        backend: BackendArgs,
    },
    /// Say why an object of a live cluster is not gone. It only reads
    #[command(after_help = "Example: finale explain namespace/team-a --context prod")]
    Explain(ObjectArgs),
    /// Print a scenario that reproduces a stuck object of a live cluster. It only reads
    #[command(after_help = "Example: finale capture namespace/team-a > stuck.yaml")]
    Capture {
        #[command(flatten)]
        object: ObjectArgs,
        /// Keep every object, with its labels, annotations, spec and status. Secrets and ConfigMaps
        /// still lose their values and annotations
        #[arg(long)]
        full: bool,
    },
    /// Check scenarios without playing them
    #[command(after_help = "Example: finale lint scenarios")]
    Lint {
        #[command(flatten)]
        scenarios: Scenarios,
        #[command(flatten)]
        reports: ReportArgs,
    },
    /// Print the JSON Schema of a scenario
    #[command(after_help = "Example: finale schema > scenario.schema.json")]
    Schema,
    /// Print a shell's completion script
    #[command(after_help = "Example: source <(finale completions bash)")]
    Completions {
        /// The shell to complete in
        #[cfg(feature = "completions")]
        shell: clap_complete::Shell,
        /// The shell to complete in
        #[cfg(not(feature = "completions"))]
        shell: String,
    },
}

#[derive(Debug, Args)]
pub(super) struct Scenarios {
    /// Scenario files, or folders of them
    #[arg(value_name = "PATH", default_value = USUAL_FOLDER)]
    pub paths: Vec<PathBuf>,
    /// Keep only the scenarios whose path contains this text. May be repeated
    #[arg(long, value_name = "TEXT")]
    pub filter: Vec<String>,
    /// Refuse scenarios that start programs
    #[arg(long)]
    pub no_exec: bool,
}

#[derive(Debug, Args)]
pub(super) struct RunArgs {
    #[command(flatten)]
    pub scenarios: Scenarios,
    #[command(flatten)]
    pub backend: BackendArgs,
    #[command(flatten)]
    pub cluster: ClusterArgs,
    /// Write the snapshots that are missing or different
    #[arg(long)]
    pub update: bool,
    /// Decides the simulator's uids, randomness and timing
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// How many scenarios to play at once [default: one for each core; on cluster always 1]
    #[arg(long, short, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// Show the writes, and what blocks anything left deleting, for passing scenarios too
    #[arg(long, short)]
    pub verbose: bool,
    /// Write a line for every request, reply and watch event
    #[arg(long, value_name = "FILE")]
    pub trace: Option<PathBuf>,
    /// Start no scenario after one has failed
    #[arg(long)]
    pub fail_fast: bool,
    #[command(flatten)]
    pub reports: ReportArgs,
}

#[derive(Debug, Args)]
pub(super) struct ExploreArgs {
    #[command(flatten)]
    pub scenarios: Scenarios,
    /// How many disturbed runs of each scenario [default: 1000, 25 with a program, no limit with --time]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    pub runs: Option<u64>,
    /// How long to search, such as 90s or 10m, shared among the scenarios
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub time: Option<Duration>,
    /// Decides which runs are tried
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// Play only share I of N of the runs. Count I from 0 or from 1
    #[arg(long, value_name = "I/N", default_value = "0/1", value_parser = shard)]
    pub shard: Shard,
    /// Write each shrunk failure to this folder, as a scenario
    #[arg(long, value_name = "DIR")]
    pub save: Option<PathBuf>,
    /// How many runs to play at once [default: one for each core]
    #[arg(long, short, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// Stop at the first failure
    #[arg(long)]
    pub fail_fast: bool,
    /// Report each failure as it was found, without shrinking it
    #[arg(long, conflicts_with = "save")]
    pub no_shrink: bool,
    /// How to choose the faults
    #[arg(long, value_enum, default_value_t)]
    pub search: Strategy,
    #[command(flatten)]
    pub reports: ReportArgs,
}

fn duration(text: &str) -> Result<Duration, Box<dyn std::error::Error + Send + Sync>> {
    let HumanDuration(time) = text.to_owned().try_into()?;
    if time.is_zero() { Err("that leaves no time to search".into()) } else { Ok(time) }
}

/// N/N is 0/N, so that a matrix that counts from 1 and a Job that counts from 0 both cover all.
fn shard(text: &str) -> Result<Shard, &'static str> {
    let numbers = text.split_once('/').map(|(index, count)| (index.parse::<u32>(), count.parse()));
    match numbers {
        Some((Ok(index), Ok(count @ 1..))) if index <= count => {
            Ok(Shard { index: (index % count).into(), count: count.into() })
        }
        _ => Err("expected I/N, such as 2/4, with I no more than N"),
    }
}

#[derive(Debug, Default, Args)]
pub(crate) struct BackendArgs {
    /// The control plane to use
    #[arg(long, value_enum, default_value_t)]
    pub backend: BackendName,
    #[arg(long, help = format!("The image for k3s [default: {DEFAULT_K3S_IMAGE}]"))]
    pub image: Option<String>,
}

#[derive(Debug, Default, Args)]
pub(crate) struct ClusterArgs {
    /// The kubeconfig context for cluster, which never uses the current one
    #[arg(long, value_name = "NAME")]
    pub context: Option<String>,
    /// The kubeconfig for cluster [default: $KUBECONFIG, then ~/.kube/config]
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub(crate) enum BackendName {
    /// The embedded simulator
    #[default]
    Sim,
    /// etcd, kube-apiserver and kube-controller-manager as child processes
    Local,
    /// k3s in a Docker container
    K3s,
    /// The cluster that --context names
    Cluster,
}

impl BackendArgs {
    pub fn name(&self) -> String {
        self.backend
            .to_possible_value()
            .map(|value| value.get_name().to_owned())
            .unwrap_or_default()
    }

    pub fn choose(&self, cluster: &ClusterArgs) -> Result<Backend, &'static str> {
        if self.image.is_some() && self.backend != BackendName::K3s {
            return Err("--image needs --backend k3s");
        }
        if (cluster.context.is_some() || cluster.kubeconfig.is_some())
            && self.backend != BackendName::Cluster
        {
            return Err("--context and --kubeconfig need --backend cluster");
        }
        Ok(match self.backend {
            BackendName::Sim => Backend::Sim,
            BackendName::Local => Backend::Real(Real::Local),
            #[cfg(not(feature = "k3s"))]
            BackendName::K3s => return Err(crate::util::needs_feature!("--backend k3s", "k3s")),
            #[cfg(feature = "k3s")]
            BackendName::K3s => Backend::Real(Real::K3s {
                image: self.image.as_deref().unwrap_or(DEFAULT_K3S_IMAGE).to_owned(),
            }),
            BackendName::Cluster => {
                let context = cluster.context.clone().filter(|name| !name.is_empty());
                let context = context.ok_or(
                    "--backend cluster needs --context NAME; the current context is never used",
                )?;
                Backend::Real(Real::Cluster { kubeconfig: cluster.kubeconfig.clone(), context })
            }
        })
    }
}

impl RunArgs {
    /// The command that plays one scenario in the same way, for a POSIX shell.
    pub fn command_for(&self, scenario: &std::path::Path) -> String {
        let (BackendArgs { backend, image }, ClusterArgs { context, kubeconfig }) =
            (&self.backend, &self.cluster);

        let flags = [
            ("--backend", (*backend != BackendName::Sim).then(|| self.backend.name())),
            ("--image", image.clone()),
            ("--context", context.clone()),
            ("--kubeconfig", kubeconfig.as_ref().map(|path| path.display().to_string())),
            ("--seed", (self.seed != 0).then(|| self.seed.to_string())),
        ];
        let mut words = vec!["run".to_owned(), scenario.display().to_string()];
        words.extend(self.scenarios.no_exec.then(|| "--no-exec".to_owned()));
        words.extend(
            flags
                .into_iter()
                .flat_map(|(flag, value)| value.map(|value| [flag.to_owned(), value]))
                .flatten(),
        );
        shell_command(words)
    }
}
