//! Each controller does its work as the ServiceAccount of `deploy/`, and uses every right that it has.

use std::{collections::BTreeSet, fs, path::PathBuf, process::Command, time::Duration};

use finale_benches::{Cluster, Load, Result, Workload};
use serde_json::{Value, json};

use crate::{control_plane::ControlPlane, ensure, eventually, replica::Replica};

const DEPLOY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../deploy");
const PAUSE: Duration = Duration::from_millis(200);

/// RBAC permissions, each like `patch shoots.core.gardener.cloud`.
type Rights = BTreeSet<String>;

pub(crate) async fn prove(load: Load) -> Result<String> {
    let mut plane = ControlPlane::start().await?;
    plane.restart_api_server(Duration::from_millis(200)).await?;
    let workload = Workload::prepare(&plane.cluster, load, 20).await?;
    let (config, kubeconfig) = (deploy(&plane, load)?, sign_in(&plane)?);

    let mut dry_run = Replica::start(&config, &kubeconfig, "dry_run", &["--dry-run"])?;
    dry_run.wait_for_log("dry run: would", 1).await?;
    dry_run.stop()?;
    let writes =
        Vec::from_iter(used(&plane)?.into_iter().filter(|right| {
            !["get ", "list ", "watch "].iter().any(|verb| right.starts_with(verb))
        }));
    ensure(writes.is_empty(), format!("the dry run made these writes: {writes:?}"))?;

    let mut replica = Replica::start(&config, &kubeconfig, "operator", &[])?;
    let is_done = async || match load {
        // The example's own module stands in for the workload's.
        Load::ModuleRemoval => {
            let left = plane.kubectl(&["get", "-f", "module.yaml", "--ignore-not-found"])?
                + &plane.kubectl(&["get", "kedas", "-A", "-o", "name"])?;
            ensure(left.is_empty(), left)
        }
        _ => workload.check(&plane.cluster).await,
    };
    eventually(PAUSE, is_done).await.map_err(|cause| replica.error_with_log(&cause))?;
    add_corner_cases(&plane.cluster, load).await?;
    let granted = granted(&plane)?;
    let uses_all = async || {
        let unused = &granted - &used(&plane)?;
        ensure(unused.is_empty(), format!("these rights are not used: {unused:?}"))
    };
    eventually(PAUSE, uses_all).await.map_err(|cause| replica.error_with_log(&cause))?;
    replica.stop()?;
    let denied = Vec::from_iter(
        plane.audit()?.into_iter().filter(|entry| entry["responseStatus"]["code"] == 403),
    );
    ensure(denied.is_empty(), format!("RBAC denied {denied:?}"))?;
    Ok(format!("nothing denied, and all {} rights used", granted.len()))
}

/// Applies an overlay with this controller alone, and returns the config as its Pods would see it.
fn deploy(plane: &ControlPlane, load: Load) -> Result<PathBuf> {
    ensure(
        Command::new("cp").args(["-r", DEPLOY]).arg(plane.path("deploy")).status()?.success(),
        "cannot copy deploy/",
    )?;
    let overlay = if load != Load::ModuleRemoval {
        let config =
            json!({"version": 1, "controllers": [{"use": load.name()}], "leaderElection": {}});
        let map = json!({"name": "finale-operator-config", "namespace": "finale-system", "behavior": "replace", "files": ["operator.yaml"]});
        let components = [format!("../components/{}", load.name())];
        let kustomization = json!({"resources": ["../base"], "components": components, "configMapGenerator": [map]});
        fs::create_dir(plane.path("deploy/own"))?;
        fs::write(plane.path("deploy/own/operator.yaml"), config.to_string())?;
        fs::write(plane.path("deploy/own/kustomization.yaml"), kustomization.to_string())?;
        "deploy/own"
    } else {
        plane.kubectl(&["create", "namespace", "kyma-system"])?;
        plane.kubectl(&["apply", "-f", "deploy/example-module/module.yaml"])?;
        let lease = json!({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": "operator.keda.sh"}});
        fs::write(plane.path("lease.json"), lease.to_string())?;
        plane.kubectl(&["-n", "kyma-system", "create", "-f", "lease.json"])?;
        "deploy/example-module"
    };
    plane.kubectl(&["apply", "-k", overlay])?;
    plane.kubectl(&["apply", "-k", "deploy/example", "--dry-run=server"])?;
    let mounted = "jsonpath={.spec.template.spec.volumes[0].configMap.name}";
    let map = plane.kubectl(&[
        "-n",
        "finale-system",
        "get",
        "deployment/finale-operator",
        "-o",
        mounted,
    ])?;
    let map: Value = serde_json::from_str(&plane.kubectl(&[
        "-n",
        "finale-system",
        "get",
        "configmap",
        &map,
        "-o",
        "json",
    ])?)?;
    for (name, text) in map["data"].as_object().into_iter().flatten() {
        fs::write(plane.path(name), text.as_str().unwrap_or_default())?;
    }
    Ok(plane.path("operator.yaml"))
}

/// Returns a kubeconfig with the ServiceAccount's token and namespace.
fn sign_in(plane: &ControlPlane) -> Result<PathBuf> {
    let token = plane.kubectl(&["-n", "finale-system", "create", "token", "finale-operator"])?;
    let mut kubeconfig: Value = serde_json::from_slice(&fs::read(&plane.served.kubeconfig)?)?;
    kubeconfig["users"][0]["user"] = json!({"token": token.trim()});
    kubeconfig["contexts"][0]["context"]["namespace"] = "finale-system".into();
    fs::write(plane.path("account"), kubeconfig.to_string())?;
    Ok(plane.path("account"))
}

/// Creates objects that make the controller use the rights which the workload does not need.
async fn add_corner_cases(cluster: &Cluster, load: Load) -> Result {
    let object = |api_version: &str, kind: &str, finalizers: &[&str]| json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "corner", "namespace": "default", "finalizers": finalizers}});
    match load {
        Load::AppRelease => {
            let finalizer = "operatorkit.giantswarm.io/cluster-operator-cluster-controller";
            cluster
                .create_all([object("cluster.x-k8s.io/v1beta1", "Cluster", &[finalizer])], true)
                .await
        }
        Load::ReferenceProtection => {
            let mut shoot = object("core.gardener.cloud/v1beta1", "Shoot", &[]);
            let resources = ["Secret", "ConfigMap"].map(
                |kind| json!({"resourceRef": {"apiVersion": "v1", "kind": kind, "name": "corner"}}),
            );
            shoot["spec"] = json!({"resources": resources});
            cluster.create_all([object("v1", "Secret", &["example.com/held"])], true).await?;
            cluster.create_all([object("v1", "ConfigMap", &[]), shoot], false).await
        }
        _ => Ok(()),
    }
}

fn texts(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

fn granted(plane: &ControlPlane) -> Result<Rights> {
    let roles: Value = serde_json::from_str(&plane.kubectl(&[
        "get",
        "roles,clusterroles",
        "-A",
        "-o",
        "json",
    ])?)?;
    let roles = roles["items"].as_array().into_iter().flatten();
    let ours = roles.filter(|role| {
        role["metadata"]["name"].as_str().is_some_and(|name| name.starts_with("finale-"))
    });
    let mut rights = Rights::new();
    for rule in ours.filter_map(|role| role["rules"].as_array()).flatten() {
        for (group, resource) in texts(&rule["apiGroups"])
            .flat_map(|group| texts(&rule["resources"]).map(move |it| (group, it)))
        {
            rights.extend(texts(&rule["verbs"]).map(|verb| format!("{verb} {resource}.{group}")));
        }
    }
    Ok(rights)
}

fn used(plane: &ControlPlane) -> Result<Rights> {
    let right = |entry: &Value| {
        let object = &entry["objectRef"];
        let subresource =
            object["subresource"].as_str().map(|name| format!("/{name}")).unwrap_or_default();
        let group = object["apiGroup"].as_str().unwrap_or_default();
        Some(format!(
            "{} {}{subresource}.{group}",
            entry["verb"].as_str()?,
            object["resource"].as_str()?
        ))
    };
    Ok(plane.audit()?.iter().filter_map(right).collect())
}
