use std::time::Duration;

use finale_controllers::{finalizer_sweep, reference_protection};
use serde_json::json;

use crate::support::{SWEEP, Server};

const LEASE: &str = "/apis/coordination.k8s.io/v1/namespaces/default/leases/finale-operator";

#[tokio::test]
async fn it_logs_and_counts_what_it_does_and_stops_on_a_signal() {
    let server = Server::start().await;
    server.hold("a").await;
    let mut operator = server.operator(SWEEP, &[]);

    let line = operator.says("removed a finalizer").await;
    let fields =
        ["kind", "namespace", "name", "finalizer"].map(|field| line[field].as_str().unwrap());
    assert_eq!(fields, ["ConfigMap", "default", "a", "a.io/retired"]);
    assert_eq!(line["span"]["controller"], "finalizer-sweep");
    assert!(server.is_released("a").await);
    assert_eq!(operator.endpoint("/healthz").await, (200, "ok\n".into()));
    assert_eq!(operator.endpoint("/readyz").await, (200, "ok\n".into()));
    let (_, metrics) = operator.endpoint("/metrics").await;
    for sample in [
        r#"finale_writes_total{controller="finalizer-sweep",action="remove-finalizer"} 1"#,
        r#"finale_passes_total{controller="finalizer-sweep",result="success"} 1"#,
        r#"finale_requests_total{controller="finalizer-sweep",method="PATCH",code="200"} 1"#,
        r#"finale_pass_duration_seconds_count{controller="finalizer-sweep"} 1"#,
        "finale_leader 1",
    ] {
        assert!(metrics.lines().any(|line| line == sample), "no {sample} in {metrics}");
    }
    operator.terminate();
    assert_eq!(operator.status().await, Some(0));
}

#[tokio::test]
async fn a_dry_run_sends_no_write_and_takes_no_lease() {
    let server = Server::start().await;
    server.hold("a").await;
    let operator = server.operator(&format!("{SWEEP}leaderElection: {{}}\n"), &["--dry-run"]);

    assert_eq!(operator.says("dry run: would remove a finalizer").await["name"], "a");
    assert!(server.requests(|seen| seen.method != "GET").is_empty());
    assert!(!server.is_released("a").await);
}

#[tokio::test]
async fn it_waits_for_crds_and_says_so() {
    let server = Server::start().await;
    let operator = server.operator(
        "version: 1\ncontrollers: [{use: finalizer-sweep}, {use: reference-protection}]\n",
        &[],
    );
    let waiting = "finalizer-sweep: waiting for the CRD of UserProjectBinding.kubermatic.k8c.io to be installed\n\
        reference-protection: waiting for the CRD shoots.core.gardener.cloud to be installed\n";
    operator.until(async || operator.endpoint("/readyz").await == (503, waiting.into())).await;
    operator.says("waiting for the CRD shoots.core.gardener.cloud").await;

    for crd in
        [finalizer_sweep::Config::default().crds(), reference_protection::Config::default().crds()]
            .concat()
    {
        server.simulator.install(&crd).await.unwrap();
    }
    operator.until(async || operator.endpoint("/readyz").await.0 == 200).await;
}

#[tokio::test]
async fn it_is_not_ready_without_the_right_to_list() {
    let server = Server::start().await;
    server.interfere(|seen| seen.uri.contains("configmaps").then_some(403));
    let operator = server.operator(SWEEP, &[]);
    let denied = (503, "finalizer-sweep: cannot list and watch configmaps\n".to_owned());
    operator.until(async || operator.endpoint("/readyz").await == denied).await;
}

#[tokio::test]
async fn it_reads_secrets_and_config_maps_in_pages_and_as_metadata() {
    let server = Server::start().await;
    server.simulator.install(&reference_protection::Config::default().crds()[0]).await.unwrap();
    server.create("/api/v1/namespaces/default/secrets", json!({"metadata": {"name": "dns"}})).await;
    let shoot = json!({
        "apiVersion": "core.gardener.cloud/v1beta1", "kind": "Shoot", "metadata": {"name": "a"},
        "spec": {"dns": {"providers": [{"secretName": "dns"}]}},
    });
    server.create("/apis/core.gardener.cloud/v1beta1/namespaces/default/shoots", shoot).await;
    let operator = server.operator("version: 1\ncontrollers: [{use: reference-protection}]\n", &[]);
    operator.until(async || operator.lines("added a finalizer").len() == 2).await;

    let requests =
        server.requests(|seen| seen.uri.contains("/secrets") || seen.uri.contains("/configmaps"));
    assert!(requests.iter().any(|seen| seen.method == "PATCH"));
    for seen in requests {
        assert!(seen.accept.contains("as=PartialObjectMetadata"), "{seen:?}");
        assert!(
            seen.method != "GET"
                || seen.uri.contains("watch=true")
                || seen.uri.contains("limit=500"),
            "{seen:?}"
        );
    }
}

#[tokio::test]
async fn it_waits_as_long_as_retry_after_asks() {
    let (server, mut refusals) = (Server::start().await, 0..1);
    server.hold("a").await;
    server.interfere(move |seen| {
        (seen.method == "PATCH" && refusals.next().is_some()).then_some(429)
    });
    let operator = server.operator(SWEEP, &[]);
    operator.says("removed a finalizer").await;

    let [refused, accepted] = &server.requests(|seen| seen.method == "PATCH")[..] else {
        panic!("not two patches")
    };
    assert!(accepted.at - refused.at >= Duration::from_secs(2));
}

#[tokio::test]
async fn a_standby_takes_over_from_a_leader_that_stops() {
    let server = Server::start().await;
    let config = format!("{SWEEP}leaderElection: {{leaseSeconds: 3600}}\n");
    let mut leader = server.operator(&config, &[]);
    leader.says("leading").await;
    let standby = server.operator(&config, &[]);
    standby.until(async || standby.endpoint("/readyz").await.0 == 200).await;
    server.hold("a").await;
    leader.says("removed a finalizer").await;
    assert!(standby.endpoint("/metrics").await.1.contains("finale_leader 0"));
    assert!(standby.lines("leading").is_empty());

    leader.terminate();
    assert_eq!(leader.status().await, Some(0));
    let identity = standby.says("leading").await["identity"].clone();
    assert_eq!(server.get(LEASE).await["spec"]["holderIdentity"], identity);
    server.hold("b").await;
    assert_eq!(standby.says("removed a finalizer").await["name"], "b");
    let events =
        async || server.get("/api/v1/events").await["items"].as_array().unwrap().len() == 2;
    standby.until(events).await;
}

#[tokio::test]
async fn a_leader_that_cannot_renew_stops_until_it_can() {
    let server = Server::start().await;
    let operator = server.operator(&format!("{SWEEP}leaderElection: {{leaseSeconds: 5}}\n"), &[]);
    operator.says("leading").await;
    server.interfere(|seen| seen.uri.contains("/leases").then_some(500));
    operator.says("no longer leading").await;
    server.hold("a").await;
    operator.until(async || operator.lines("cannot use the Lease").len() >= 2).await;
    assert!(!server.is_released("a").await);
    assert_eq!(operator.endpoint("/readyz").await.0, 503);

    server.interfere(|_| None);
    operator.until(async || server.is_released("a").await).await;
}

#[tokio::test]
async fn a_kind_that_can_never_be_swept_ends_it_with_2() {
    let server = Server::start().await;
    let mut operator = server.operator(&SWEEP.replace("configmaps", "tokenreviews"), &[]);
    assert_eq!(operator.status().await, Some(2));
    operator.says("cannot be swept").await;
}
