//! The workloads: what each puts into a cluster, and what must be left.

use std::collections::BTreeMap;

use clap::ValueEnum;
use finale_controllers::{
    Behavior, app_release, constraint_cleanup, finalizer_sweep, module_removal,
    reference_protection,
};
use http::Method;
use kube::Client;
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};
use serde_json::{Value, json};

use crate::{Cluster, Result};

/// The collection that [`Load::FinalizerSweep`] fills.
pub const BINDINGS: &str = "/apis/kubermatic.k8c.io/v1/userprojectbindings";
const TREE: &str = "/api/v1/namespaces/tree";
const BYSTANDER: &str = "example.com/bystander";
/// How many children there are for each parent, or Shoots for each Secret.
const FAN: usize = 10;

/// A kind of workload, which can be run with any number of objects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Load {
    /// Apps, spread over a tenth as many deleting Clusters. A quarter have a second finalizer.
    AppRelease,
    /// Constraints, spread over a tenth as many deleting Clusters.
    ConstraintCleanup,
    /// Deleting objects that the retired finalizer holds.
    FinalizerSweep,
    /// A module of ConfigMaps, whose Keda is deleting.
    ModuleRemoval,
    /// Unprotected Shoots of one namespace, which share a tenth as many Secrets.
    ReferenceProtection,
    /// A namespace of ConfigMaps.
    NamespaceTeardown,
    /// A random tree of ConfigMaps, deleted from its root in the background.
    BackgroundCascade,
    /// The same, in the foreground.
    ForegroundCascade,
}

impl Load {
    /// The loads that have a controller, which has the same name.
    pub const CONTROLLERS: [Self; 5] = [
        Self::AppRelease,
        Self::ConstraintCleanup,
        Self::FinalizerSweep,
        Self::ModuleRemoval,
        Self::ReferenceProtection,
    ];

    /// Its name on a command line.
    pub fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
    }
}

/// A load whose objects have been created.
pub struct Workload {
    /// How many finalizers its controller has to add or remove.
    pub finalizer_changes: usize,
    /// For [`Load::ModuleRemoval`], the module's manifest.
    pub manifest: String,
    load: Load,
    count: usize,
    module: Option<module_removal::Config>,
    random: Xoshiro256PlusPlus,
    /// For each collection, how many objects must be left with each list of finalizers.
    expected: Vec<(&'static str, BTreeMap<Vec<String>, usize>)>,
}

impl Workload {
    /// Puts `count` objects into the cluster. The same count always gives the same objects.
    pub async fn prepare(cluster: &Cluster, load: Load, count: usize) -> Result<Self> {
        let mut workload = Self::new(load, count);
        match load {
            Load::AppRelease => workload.apps(cluster).await?,
            Load::ConstraintCleanup => workload.constraints(cluster).await?,
            Load::FinalizerSweep => workload.bindings(cluster).await?,
            Load::ModuleRemoval => workload.module(cluster).await?,
            Load::ReferenceProtection => {
                workload.secrets(cluster).await?;
                cluster.create_all(workload.shoots(), false).await?;
            }
            _ => workload.tree(cluster).await?,
        }
        match workload.check(cluster).await {
            Ok(()) => Err(format!("{} leaves nothing to do", load.name()).into()),
            Err(_) => Ok(workload),
        }
    }

    /// Prepares [`Load::ReferenceProtection`], but leaves its [`shoots`](Self::shoots) to the caller.
    pub async fn awaiting_shoots(cluster: &Cluster, count: usize) -> Result<Self> {
        let mut workload = Self::new(Load::ReferenceProtection, count);
        workload.secrets(cluster).await?;
        Ok(workload)
    }

    fn new(load: Load, count: usize) -> Self {
        let random = Xoshiro256PlusPlus::seed_from_u64(1);
        Self {
            finalizer_changes: 0,
            manifest: String::new(),
            load,
            count,
            module: None,
            random,
            expected: Vec::new(),
        }
    }

    /// Runs the load's controller until it is dropped, or makes the load's one deletion.
    pub fn work(&self, client: Client, behavior: Behavior) -> impl Future<Output = Result> + use<> {
        let (load, module) = (self.load, self.module.clone());
        macro_rules! run {
            ($module:ident, $config:expr) => {{
                let mut config: $module::Config = $config;
                config.behavior = behavior;
                $module::run(client, config).await
            }};
        }
        async move {
            match load {
                Load::AppRelease => run!(app_release, Default::default()),
                Load::ConstraintCleanup => run!(constraint_cleanup, Default::default()),
                Load::FinalizerSweep => run!(finalizer_sweep, Default::default())?,
                Load::ModuleRemoval => run!(module_removal, module.ok_or("there is no module")?),
                Load::ReferenceProtection => run!(reference_protection, Default::default()),
                _ => {
                    let path = if load == Load::NamespaceTeardown {
                        TREE
                    } else {
                        &format!("{TREE}/configmaps/node-0")
                    };
                    let policy =
                        if load == Load::ForegroundCascade { "Foreground" } else { "Background" };
                    Cluster(client)
                        .call(Method::DELETE, path, &json!({"propagationPolicy": policy}))
                        .await?;
                }
            }
            Ok(())
        }
    }

    /// Fails unless the work is done, and nothing else was touched.
    pub async fn check(&self, cluster: &Cluster) -> Result {
        for (collection, expected) in &self.expected {
            let actual = cluster.census(collection).await?;
            if actual != *expected {
                return Err(
                    format!("{collection} has {actual:?}, and should have {expected:?}").into()
                );
            }
        }
        Ok(())
    }

    fn expect(&mut self, collection: &'static str, left: &[(&[&str], usize)]) {
        let owned = |names: &[&str]| Vec::from_iter(names.iter().map(|&name| name.to_owned()));
        let left = left.iter().filter(|(_, count)| *count > 0);
        self.expected
            .push((collection, left.map(|(names, count)| (owned(names), *count)).collect()));
    }

    fn parents(&self) -> usize {
        self.count.div_ceil(FAN)
    }

    /// Pairs each object with a random parent, so that every parent has at least one object.
    fn assign(&mut self) -> Vec<(usize, usize)> {
        let parents = self.parents();
        let parent =
            |index| if index < parents { index } else { self.random.random_range(0..parents) };
        (0..self.count).map(parent).enumerate().collect()
    }

    async fn apps(&mut self, cluster: &Cluster) -> Result {
        let config = app_release::Config::default();
        let [parent, child] = &config.finalizers()[..] else {
            return Err("it has two finalizers".into());
        };
        cluster.install(config.crds()).await?;
        cluster.namespaces((0..self.parents()).map(|at| format!("apps-{at}"))).await?;
        let apps = self.assign().into_iter().map(|(index, at)| {
            let finalizers = if index % 4 == 0 { json!([BYSTANDER, child]) } else { json!([child]) };
            let metadata = json!({"name": format!("app-{index}"), "namespace": format!("apps-{at}"), "finalizers": finalizers});
            json!({"apiVersion": "application.giantswarm.io/v1alpha1", "kind": "App", "metadata": metadata})
        });
        cluster.create_all(apps, false).await?;
        let clusters = (0..self.parents()).map(|at| {
            let name = format!("apps-{at}");
            let metadata = json!({"name": name, "namespace": name, "labels": {"giantswarm.io/cluster": name}, "finalizers": [parent]});
            json!({"apiVersion": "cluster.x-k8s.io/v1beta1", "kind": "Cluster", "metadata": metadata})
        });
        let held = self.count.div_ceil(4);
        self.finalizer_changes = self.count + self.parents();
        self.expect("/apis/cluster.x-k8s.io/v1beta1/clusters", &[]);
        self.expect(
            "/apis/application.giantswarm.io/v1alpha1/apps",
            &[(&[BYSTANDER], held), (&[], self.count - held)],
        );
        cluster.create_all(clusters, true).await
    }

    async fn constraints(&mut self, cluster: &Cluster) -> Result {
        let config = constraint_cleanup::Config::default();
        let [parent, child] = &config.finalizers()[..] else {
            return Err("it has two finalizers".into());
        };
        cluster.install(config.crds()).await?;
        cluster.namespaces((0..self.parents()).map(|at| format!("cluster-{at}"))).await?;
        let constraints = self.assign().into_iter().map(|(index, at)| {
            let metadata = json!({"name": format!("policy-{index}"), "namespace": format!("cluster-{at}"), "finalizers": [child]});
            json!({"apiVersion": "kubermatic.k8c.io/v1", "kind": "Constraint", "metadata": metadata})
        });
        cluster.create_all(constraints, false).await?;
        let clusters = (0..self.parents()).map(|at| {
            let name = format!("cluster-{at}");
            let (metadata, status) = (json!({"name": name, "finalizers": [parent]}), json!({"namespaceName": name}));
            json!({"apiVersion": "kubermatic.k8c.io/v1", "kind": "Cluster", "metadata": metadata, "status": status})
        });
        self.finalizer_changes = self.count + self.parents();
        self.expect("/apis/kubermatic.k8c.io/v1/clusters", &[]);
        self.expect("/apis/kubermatic.k8c.io/v1/constraints", &[]);
        cluster.create_all(clusters, true).await
    }

    async fn bindings(&mut self, cluster: &Cluster) -> Result {
        let config = finalizer_sweep::Config::default();
        cluster.install(config.crds()).await?;
        self.finalizer_changes = self.count;
        self.expect(BINDINGS, &[]);
        let bindings = (0..self.count).map(|index| {
            let name = format!("{:04x}-{index}", self.random.random::<u16>());
            let metadata = json!({"name": name, "finalizers": config.finalizers()});
            json!({"apiVersion": "kubermatic.k8c.io/v1", "kind": "UserProjectBinding", "metadata": metadata})
        });
        cluster.create_all(bindings, true).await
    }

    async fn module(&mut self, cluster: &Cluster) -> Result {
        let part = |index: usize| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": format!("part-{index}"), "namespace": "module"}});
        self.manifest = (0..self.count).map(|index| format!("---\n{}\n", part(index))).collect();
        let config = module_removal::Config::new(module_removal::Manifest::parse(&self.manifest)?);
        cluster.install(config.crds()).await?;
        cluster.namespaces(["module"]).await?;
        cluster.create_all((0..self.count).map(part), false).await?;
        let metadata =
            json!({"name": "default", "namespace": "module", "finalizers": config.finalizers()});
        (self.finalizer_changes, self.module) = (1, Some(config));
        self.expect("/apis/operator.kyma-project.io/v1alpha1/kedas", &[]);
        self.expect("/api/v1/namespaces/module/configmaps", &[]);
        let keda = json!({"apiVersion": "operator.kyma-project.io/v1alpha1", "kind": "Keda", "metadata": metadata});
        cluster.create_all([keda], true).await
    }

    async fn secrets(&mut self, cluster: &Cluster) -> Result {
        let config = reference_protection::Config::default();
        let finalizer = config.finalizers().concat();
        cluster.install(config.crds()).await?;
        cluster.namespaces(["garden"]).await?;
        self.finalizer_changes = self.count + self.parents();
        self.expect(
            "/apis/core.gardener.cloud/v1beta1/namespaces/garden/shoots",
            &[(&[&finalizer], self.count)],
        );
        self.expect("/api/v1/namespaces/garden/secrets", &[(&[&finalizer], self.parents())]);
        let secret = |at| json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": format!("dns-{at}"), "namespace": "garden"}});
        cluster.create_all((0..self.parents()).map(secret), false).await
    }

    /// The Shoots of [`Load::ReferenceProtection`].
    pub fn shoots(&mut self) -> impl Iterator<Item = Value> + use<> {
        self.assign().into_iter().map(|(index, at)| {
            json!({
                "apiVersion": "core.gardener.cloud/v1beta1",
                "kind": "Shoot",
                "metadata": {"name": format!("shoot-{index}"), "namespace": "garden"},
                "spec": {"dns": {"providers": [{"secretName": format!("dns-{at}")}]}},
            })
        })
    }

    async fn tree(&mut self, cluster: &Cluster) -> Result {
        cluster.namespaces(["tree"]).await?;
        let mut uids: Vec<Value> = Vec::new();
        for index in 0..self.count {
            let is_owned = index > 0 && self.load != Load::NamespaceTeardown;
            let owners = Vec::from_iter(is_owned.then(|| self.random.random_range(0..index)).map(|at| {
                json!({"apiVersion": "v1", "kind": "ConfigMap", "name": format!("node-{at}"), "uid": uids[at], "blockOwnerDeletion": true})
            }));
            let metadata = json!({"name": format!("node-{index}"), "namespace": "tree", "ownerReferences": owners});
            let (node, _) = cluster
                .create(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}))
                .await?;
            uids.push(node["metadata"]["uid"].clone());
        }
        self.expect("/api/v1/namespaces/tree/configmaps", &[]);
        Ok(())
    }
}
