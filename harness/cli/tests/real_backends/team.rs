//! A throwaway cluster with all of Kubernetes' controllers, which plays the part of a team's own.

use std::{collections::BTreeSet, fs, path::PathBuf};

use tempfile::TempDir;

use crate::{
    run::Run,
    tools::{STAND_IN, docker, eventually, k3s_kubeconfig, kubectl},
};

pub struct Team {
    container: String,
    folder: TempDir,
}

impl Team {
    pub fn start() -> Self {
        let publish = "--publish=127.0.0.1::6443";
        let container =
            docker(&["run", "--detach", publish, &STAND_IN, "server", "--disable-agent"]).unwrap();
        let team = Self { container, folder: tempfile::tempdir().unwrap() };
        eventually(|| {
            fs::write(team.kubeconfig(), k3s_kubeconfig(&team.container)?).unwrap();
            team.kubectl("get serviceaccount/default configmap/kube-root-ca.crt")
        });
        team
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.folder.path().join("kubeconfig")
    }

    pub fn kubectl(&self, arguments: &str) -> Result<String, String> {
        kubectl(&self.kubeconfig(), arguments, "")
    }

    /// Tries until the object's kind and namespace exist.
    pub fn create(&self, object: &str) {
        eventually(|| kubectl(&self.kubeconfig(), "create -f -", &format!("---\n{object}")));
    }

    pub fn play(&self, scenario: &str) -> Run {
        let path = self.kubeconfig();
        let kubeconfig = path.to_str().unwrap();
        Run::start(
            scenario,
            &["--backend", "cluster", "--context", "default", "--kubeconfig", kubeconfig],
        )
    }

    /// The objects whole, resource versions included, so that any write shows.
    pub fn state(&self, objects: &str) -> String {
        self.kubectl(&format!("get {objects} -oyaml")).unwrap()
    }

    /// The names of what a run could leave behind.
    pub fn inventory(&self) -> BTreeSet<String> {
        let cluster = self.kubectl("get namespaces,crds -oname").unwrap();
        let default = self.kubectl("get configmaps,secrets,leases -oname").unwrap();
        cluster.lines().chain(default.lines()).map(String::from).collect()
    }
}

impl Drop for Team {
    fn drop(&mut self) {
        let _ = docker(&["rm", "--force", "--volumes", &self.container]);
    }
}

/// `metadata` is the inside of a YAML flow mapping.
pub fn config_map(metadata: &str) -> String {
    format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{{metadata}}}}}")
}

pub fn namespace(name: &str) -> String {
    format!("{{apiVersion: v1, kind: Namespace, metadata: {{name: {name}}}}}")
}

/// `kind` must form its plural with an s.
pub fn crd(kind: &str) -> String {
    let plural = format!("{}s", kind.to_lowercase());
    let schema = "{openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}";
    format!(
        "{{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, \
         metadata: {{name: {plural}.example.com}}, \
         spec: {{group: example.com, scope: Namespaced, names: {{kind: {kind}, plural: {plural}}}, \
         versions: [{{name: v1, served: true, storage: true, schema: {schema}}}]}}}}"
    )
}

pub fn deployment(namespace: &str) -> String {
    format!(
        "{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: web, namespace: {namespace}}}, \
         spec: {{selector: {{matchLabels: {{app: web}}}}, \
         template: {{metadata: {{labels: {{app: web}}}}, \
         spec: {{containers: [{{name: web, image: web}}]}}}}}}}}"
    )
}
