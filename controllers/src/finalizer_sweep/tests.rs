use super::{Config, run};
use crate::Behavior::{Hardened, Original};
use crate::testing::{TestServer, held_by, settle, timers};

const MLA: &str = "kubermatic.k8c.io/mla";
const BINDING: &str = "userprojectbindings//a";

fn config(kind: &str) -> Config {
    Config { kind: kind.to_owned(), timers: timers(), ..Config::default() }
}

#[tokio::test(start_paused = true)]
async fn only_the_original_sorts_the_remaining_finalizers() {
    for (behavior, left) in [(Original, "a,z"), (Hardened, "z,a,z")] {
        let config = Config { behavior, ..Config::default() };
        let server = TestServer::new(config.crds()).await;
        server.apply(BINDING, held_by(&["z", MLA, "a", MLA, "z"])).await;
        server.apply("secrets/ns/a", held_by(&[MLA])).await;
        tokio::spawn(run(server.client(), config));
        settle().await;
        assert_eq!(server.finalizers(&[BINDING, "secrets/ns/a"]).await, [left, MLA]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_finalizer_added_meanwhile_survives() {
    for behavior in [Original, Hardened] {
        let config = Config { behavior, ..Config::default() };
        let server = TestServer::new(config.crds()).await;
        server.apply(BINDING, held_by(&[MLA])).await;
        server.before("PATCH", |server| async move {
            server.apply(BINDING, held_by(&[MLA, "new"])).await
        });
        tokio::spawn(run(server.client(), config));
        settle().await;
        assert_eq!(server.finalizers(&[BINDING]).await, ["new"]);
    }
}

#[tokio::test(start_paused = true)]
async fn each_object_on_every_page_takes_one_write() {
    let server = TestServer::new(vec![]).await;
    let ids: Vec<_> = (0..1200).map(|index| format!("configmaps/ns/{index}")).collect();
    for id in &ids {
        server.apply(id, held_by(&[MLA])).await;
    }
    tokio::spawn(run(server.client(), config("cm")));
    settle().await;
    assert_eq!((server.count("LIST"), server.count("PATCH")), (3, 1200));
    for id in &ids {
        assert_eq!(server.finalizers(&[id]).await, [""]);
    }
}

#[tokio::test(start_paused = true)]
async fn it_outlives_its_crd() {
    let config = config("userprojectbindings");
    let crd = config.crds().remove(0);
    let server = TestServer::new(config.crds()).await;
    tokio::spawn(run(server.client(), config));
    settle().await;
    server.delete("customresourcedefinitions//userprojectbindings.kubermatic.k8c.io").await;
    settle().await;
    server.install(&crd).await;
    server.apply(BINDING, held_by(&[MLA])).await;
    tokio::time::sleep(timers().revisit).await;
    assert_eq!(server.finalizers(&[BINDING]).await, [""]);
}

#[tokio::test(start_paused = true)]
async fn kinds_resolve_as_in_kubectl() {
    for kind in ["ConfigMap", "configmaps", "CM", "cm.v1", "configmap.", "configmaps.v1."] {
        let server = TestServer::new(vec![]).await;
        server.apply("configmaps/ns/a", held_by(&[MLA])).await;
        tokio::spawn(run(server.client(), config(kind)));
        settle().await;
        assert_eq!(server.finalizers(&["configmaps/ns/a"]).await, [""], "{kind}");
    }
}

#[tokio::test(start_paused = true)]
async fn bad_options_fail_with_their_cause() {
    let server = TestServer::new(vec![]).await;
    let error = async |config| run(server.client(), config).await.unwrap_err().to_string();
    assert_eq!(
        error(config("Event")).await,
        r#"the kind "Event" is ambiguous: write one of events.events.k8s.io, events.v1"#
    );
    for kind in ["Widget", "cm.apps", ""] {
        let expected = format!("the server does not serve a kind named {kind:?}");
        assert_eq!(error(config(kind)).await, expected);
    }
    let nameless = Config { finalizer: String::new(), ..config("cm") };
    assert_eq!(error(nameless).await, "the finalizer to sweep has an empty name");
    server.refuse("DISCOVER", 403);
    assert!(error(config("cm")).await.starts_with("cannot resolve the kind: "));
}

#[tokio::test(start_paused = true)]
async fn discovery_waits_for_the_server_but_not_for_an_unrelated_api() {
    let server = TestServer::new(vec![]).await;
    server.apply("configmaps/ns/a", held_by(&[MLA])).await;
    server.refuse("DISCOVER", 500);
    tokio::spawn(run(server.client(), config("cm")));
    settle().await;
    server.heal();
    server.refuse("DISCOVER apps/v1", 503);
    settle().await;
    assert_eq!(server.finalizers(&["configmaps/ns/a"]).await, [""]);
}

#[test]
fn it_brings_the_binding_crd_only_for_that_kind() {
    for kind in ["UserProjectBinding", "userprojectbindings.v1.kubermatic.k8c.io"] {
        assert_eq!(config(kind).crds().len(), 1, "{kind}");
    }
    for kind in ["cm", "userprojectbindings.example.com"] {
        assert_eq!(config(kind).crds().len(), 0, "{kind}");
    }
}
