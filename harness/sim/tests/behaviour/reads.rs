use serde_json::json;

use crate::support::*;

fn labelled() -> Cluster {
    let mut cluster = Cluster::new();
    for (name, labels) in
        [("a", json!({"tier": "web", "rank": "3"})), ("b", json!({"tier": "db"})), ("c", json!({}))]
    {
        cluster.add(MAPS, json!({"name": name, "labels": labels}));
    }
    cluster
}

fn query(name: &str, value: &str) -> String {
    format!(
        "{MAPS}?{}",
        form_urlencoded::Serializer::new(String::new()).append_pair(name, value).finish()
    )
}

#[test]
fn selectors_pick_objects() {
    let mut cluster = labelled();
    for (option, selector, names) in [
        ("labelSelector", "tier=web", "a"),
        ("labelSelector", "tier != web", "bc"),
        ("labelSelector", "tier in (web,db),!rank", "b"),
        ("labelSelector", "tier notin (db)", "ac"),
        ("labelSelector", "rank>2,rank<4", "a"),
        ("fieldSelector", "metadata.name==b", "b"),
        ("fieldSelector", "metadata.name!=b,metadata.namespace=team", "ac"),
    ] {
        assert_eq!(cluster.names(&query(option, selector)).concat(), names, "{selector}");
    }
    cluster.post(PODS, pod("scheduled", "node")).ok();
    cluster.post(PODS, pod("waiting", "")).ok();
    assert_eq!(cluster.names(&format!("{PODS}?fieldSelector=spec.nodeName%3D")), ["waiting"]);
}

#[test]
fn malformed_options_are_bad_requests() {
    let mut cluster = labelled();
    for (option, value) in [
        ("labelSelector", "tier in web"),
        ("labelSelector", "tier,"),
        ("labelSelector", "é=é"),
        ("fieldSelector", "data.k=v"),
        ("fieldSelector", "metadata.name"),
        ("limit", "many"),
        ("continue", "nonsense"),
        ("resourceVersion", "latest"),
    ] {
        assert_eq!(cluster.get(&query(option, value)).code, 400, "{option}={value}");
    }
}

#[test]
fn later_pages_come_from_the_first_pages_snapshot() {
    let mut cluster = labelled();
    let whole = cluster.get(MAPS).ok();
    let mut page = cluster.get(&format!("{MAPS}?limit=1")).ok();
    cluster.delete(&format!("{MAPS}/b")).ok();
    cluster.add(MAPS, json!({"name": "bb"}));
    cluster.merge(&format!("{MAPS}/c"), json!({"data": {"k": "v"}})).ok();
    for (index, remaining) in [(1, json!(2)), (2, json!(1))] {
        assert_eq!(page["metadata"]["remainingItemCount"], remaining);
        page = cluster
            .get(&format!(
                "{MAPS}?limit=1&continue={}",
                page["metadata"]["continue"].as_str().unwrap()
            ))
            .ok();
        assert_eq!(
            (version(&page), &page["items"]),
            (version(&whole), &json!([whole["items"][index]]))
        );
    }
    assert!(page["metadata"]["continue"].is_null());
    assert_eq!(
        cluster
            .get(&format!("{MAPS}?resourceVersion={}&resourceVersionMatch=Exact", version(&whole)))
            .ok(),
        whole
    );
    assert_eq!(cluster.names(&format!("{MAPS}?resourceVersion=0&limit=1")), ["a", "bb", "c"]);
    assert_eq!(cluster.get(&format!("{MAPS}?resourceVersion=999")).code, 504);
}

#[test]
fn a_namespace_does_not_show_the_objects_of_one_with_a_longer_name() {
    let mut cluster = labelled();
    cluster.add(NAMESPACES, json!({"name": "team-b"}));
    cluster.add("/api/v1/namespaces/team-b/configmaps", json!({"name": "z"}));
    assert_eq!(cluster.names(MAPS), ["a", "b", "c"]);
    assert_eq!(cluster.names("/api/v1/configmaps"), ["z", "a", "b", "c"]);
}

#[test]
fn a_client_can_ask_for_metadata_only() {
    let mut cluster = Cluster::new();
    let map = cluster.post(MAPS, json!({"metadata": {"name": "a"}, "data": {"k": "v"}})).ok();
    let partial = json!({"apiVersion": "meta.k8s.io/v1", "kind": "PartialObjectMetadata", "metadata": map["metadata"]});
    let mut get = |path: &str, kind: &str| {
        let accept = format!(
            "application/vnd.kubernetes.protobuf,application/json;as={kind};g=meta.k8s.io;v=v1"
        );
        cluster.send("GET", path, ("accept", &accept), "")
    };
    assert_eq!(get(&format!("{MAPS}/a"), "PartialObjectMetadata").ok(), partial);
    assert_eq!(get(MAPS, "PartialObjectMetadataList").ok()["items"], json!([partial]));
    assert_eq!(get(MAPS, "PartialObjectMetadata").code, 406);
}

#[test]
fn every_built_in_kind_is_discovered_and_listed() {
    let mut cluster = Cluster::new();
    let accept = ("accept", "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList");
    for kind in finale_api::kinds::builtin_kinds() {
        let (root, group) = if kind.group.is_empty() {
            ("/api", String::new())
        } else {
            ("/apis", format!("/{}", kind.group))
        };
        let base = format!("{root}{group}/{}", kind.version);
        assert!(
            strings(&cluster.get(&base).ok()["resources"], "/name").contains(&kind.plural),
            "{kind:?}"
        );
        assert_eq!(
            cluster.get(&format!("{base}/{}", kind.plural)).ok()["kind"],
            format!("{}List", kind.kind)
        );
        let all = cluster.send("GET", root, accept, "").ok();
        let mut groups = all["items"].as_array().unwrap().iter();
        let group = groups
            .find(|group| group["metadata"]["name"].as_str().unwrap_or_default() == kind.group)
            .unwrap();
        assert!(
            strings(&group["versions"][0]["resources"], "/resource").contains(&kind.plural),
            "{kind:?}"
        );
    }
}
