//! Services, and the addresses and node ports that they are given.

use std::collections::{BTreeMap, BTreeSet};
use std::net::Ipv4Addr;

use finale_api::json::Json;
use serde_json::{Value, json};

use crate::status::{Result, Status};
use crate::store::Key;
use crate::validation::Report;

/// 10.0.0.0/16, less its first addresses and its last.
const ADDRESSES: std::ops::Range<u32> = 0x0a00_0002..0x0a00_ffff;
const NODE_PORTS: std::ops::Range<u32> = 30_000..32_768;

/// The numbers in use. Addresses and ports cannot collide, so one set holds both.
#[derive(Clone, Default)]
pub struct Allocations {
    by_service: BTreeMap<Key, Vec<u32>>,
    taken: BTreeSet<u32>,
}

fn address(spec: &Value) -> Option<u32> {
    spec["clusterIP"].text().parse::<Ipv4Addr>().ok().map(u32::from)
}

fn node_ports(spec: &Value) -> impl Iterator<Item = u32> {
    spec["ports"].items().iter().filter_map(|port| port["nodePort"].as_u64()?.try_into().ok())
}

fn has_node_ports(spec: &Value) -> bool {
    spec["type"] == "NodePort"
        || (spec["type"] == "LoadBalancer" && spec["allocateLoadBalancerNodePorts"] != false)
}

/// A headless service with no selector is not held to the cluster's one family, IPv4.
fn takes_any_family(spec: &Value) -> bool {
    spec["clusterIP"] == "None" && spec["selector"].is_null()
}

fn check_families(name: &str, spec: &Value) -> Result<()> {
    if takes_any_family(spec) {
        return Ok(());
    }
    let mut report = Report::default();
    if spec["ipFamilyPolicy"] == "RequireDualStack" {
        let detail = "this cluster is not configured for dual-stack services";
        report.invalid("spec.ipFamilyPolicy", "RequireDualStack", detail);
    }
    for (index, family) in spec["ipFamilies"].texts().enumerate().filter(|(_, it)| *it == "IPv6") {
        report.invalid(
            format_args!("spec.ipFamilies[{index}]"),
            family,
            "not configured on this cluster",
        );
    }
    Status::check("", "Service", name, &report.0)
}

impl Allocations {
    /// Follows a write. `service` is absent if it was removed.
    pub fn observe(&mut self, key: &Key, service: Option<&Value>) {
        for number in self.by_service.remove(key).unwrap_or_default() {
            self.taken.remove(&number);
        }
        if let Some(spec) = service.map(|service| &service["spec"]) {
            let numbers: Vec<_> = node_ports(spec).chain(address(spec)).collect();
            self.taken.extend(&numbers);
            self.by_service.insert(key.clone(), numbers);
        }
    }

    fn free(&self, range: std::ops::Range<u32>, reserved: &[u32]) -> Result<u32> {
        let highest =
            self.taken.range(range.clone()).next_back().map_or(range.start, |number| *number);
        let is_free = |number: &u32| !self.taken.contains(number) && !reserved.contains(number);
        (highest..range.end)
            .chain(range)
            .find(is_free)
            .ok_or_else(|| Status::internal("failed to allocate: range is full"))
    }

    /// Gives a service what its type needs, keeping what `old` had.
    pub fn assign(&self, service: &mut Value, old: Option<&Value>) -> Result<()> {
        let name = service["metadata"]["name"].text().to_owned();
        let (spec, old) = (&mut service["spec"], old.map_or(&Value::Null, |old| &old["spec"]));
        if spec["type"] == "ExternalName" {
            for key in
                ["clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy", "internalTrafficPolicy"]
            {
                spec.unset(key);
            }
            return Ok(());
        }
        let mut report = Report::default();
        let held: Vec<_> = node_ports(old).chain(address(old)).collect();
        let is_anothers = |number: &u32| self.taken.contains(number) && !held.contains(number);
        if address(spec).is_some_and(|address| is_anothers(&address)) {
            let detail = format!(
                "failed to allocate IP {}: provided IP is already allocated",
                spec["clusterIP"].text()
            );
            report.invalid("spec.clusterIPs", json!([spec["clusterIP"]]), &detail);
        }
        for (index, port) in node_ports(spec).enumerate().filter(|(_, port)| is_anothers(port)) {
            report.invalid(
                format_args!("spec.ports[{index}].nodePort"),
                port,
                "provided port is already allocated",
            );
        }
        Status::check("", "Service", &name, &report.0)?;
        self.assign_address(spec, old)?;
        check_families(&name, spec)?;
        self.assign_node_ports(spec, old)
    }

    fn assign_address(&self, spec: &mut Value, old: &Value) -> Result<()> {
        for key in ["clusterIP", "ipFamilies", "ipFamilyPolicy"] {
            if spec[key].is_null() {
                spec.copy_from(old, key);
            }
        }
        if spec["clusterIP"].is_null() {
            spec["clusterIP"] = Ipv4Addr::from(self.free(ADDRESSES, &[])?).to_string().into();
        }
        spec["clusterIPs"] = json!([spec["clusterIP"]]);
        if spec["ipFamilyPolicy"] == "SingleStack" && spec["ipFamilies"] == old["ipFamilies"] {
            spec.set_list(
                "ipFamilies",
                old["ipFamilies"].items().iter().take(1).cloned().collect(),
            );
        }
        let any_family = takes_any_family(spec);
        spec.set_default(
            "ipFamilyPolicy",
            if any_family { "RequireDualStack" } else { "SingleStack" },
        );
        let dual = any_family && spec["ipFamilyPolicy"] != "SingleStack";
        spec.set_default(
            "ipFamilies",
            if dual { json!(["IPv4", "IPv6"]) } else { json!(["IPv4"]) },
        );
        Ok(())
    }

    fn assign_node_ports(&self, spec: &mut Value, old: &Value) -> Result<()> {
        let (needed, dropped) =
            (has_node_ports(spec), has_node_ports(old) && spec["type"] == "ClusterIP");
        let mut reserved: Vec<_> = node_ports(spec).collect();
        for port in spec.get_mut("ports").and_then(Value::as_array_mut).into_iter().flatten() {
            if dropped {
                port.unset("nodePort");
            } else if needed && port["nodePort"].is_null() {
                let before =
                    old["ports"].items().iter().find(|before| before["name"] == port["name"]);
                let kept = before.and_then(|before| before["nodePort"].as_u64()?.try_into().ok());
                let number = kept.map_or_else(|| self.free(NODE_PORTS, &reserved), Ok)?;
                reserved.push(number);
                port["nodePort"] = number.into();
            }
        }
        Ok(())
    }
}

pub fn validate(report: &mut Report, new: &Value, old: Option<&Value>) {
    let spec = &new["spec"];
    let ports = spec["ports"].items();
    report.one_of(
        "spec.type",
        &spec["type"],
        &["ClusterIP", "ExternalName", "LoadBalancer", "NodePort"],
    );
    if spec["type"] == "ExternalName" {
        if spec["externalName"].is_null() {
            report.required("spec.externalName", "");
        }
    } else if ports.is_empty() && spec["clusterIP"] != "None" {
        report.required("spec.ports", "");
    }
    for (index, port) in ports.iter().enumerate() {
        if ports.len() > 1 && port["name"].is_null() {
            report.required(format_args!("spec.ports[{index}].name"), "");
        }
        let number = port["port"].integer();
        if !(1..=65535).contains(&number) {
            report.invalid(
                format_args!("spec.ports[{index}].port"),
                number,
                "must be between 1 and 65535, inclusive",
            );
        }
    }
    let before = old.map_or(&Value::Null, |old| &old["spec"]["clusterIP"]);
    if !before.is_null() && !spec["clusterIP"].is_null() && *before != spec["clusterIP"] {
        report.invalid("spec.clusterIPs[0]", spec["clusterIPs"].clone(), "may not change once set");
    }
}
