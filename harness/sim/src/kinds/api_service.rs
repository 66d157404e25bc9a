//! APIServices.

use finale_api::json::Json;
use serde_json::Value;

use crate::registry::Server;
use crate::status::{Result, Status};
use crate::validation::Report;

pub fn prepare_create(server: &Server, service: &Value) -> Result<()> {
    let spec = &service["spec"];
    let mut served = server.catalog.discovered();
    if let Some(resource) = served.find(|resource| {
        spec["group"].text() == resource.group && spec["version"] == resource.version
    }) {
        let what = format_args!(
            "the APIService of {}, which the server registers itself",
            resource.api_version
        );
        return Err(Status::unmodelled(what));
    }

    Ok(())
}

pub fn validate(report: &mut Report, service: &Value) {
    let (spec, name) = (&service["spec"], service["metadata"]["name"].text());
    let expected = format!("{}.{}", spec["version"].text(), spec["group"].text());
    if name != expected {
        report.invalid(
            "metadata.name",
            name,
            &format!("must be `spec.version+\".\"+spec.group`: {expected:?}"),
        );
    }
    let limits = [
        ("groupPriorityMinimum", 20_000, "must be positive and less than 20000"),
        ("versionPriority", 1000, "must be positive and less than 1000"),
    ];
    for (key, limit, detail) in limits {
        if !(1..=limit).contains(&spec[key].integer()) {
            report.invalid(format_args!("spec.{key}"), spec[key].integer(), detail);
        }
    }
    if !spec["service"].is_null() {
        for key in
            ["namespace", "name"].into_iter().filter(|key| spec["service"][key].text().is_empty())
        {
            report.required(format_args!("spec.service.{key}"), "");
        }
    }
}
