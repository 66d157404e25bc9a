//! Small controllers that each misbehave in one way.

use std::{
    collections::HashSet,
    sync::atomic::{AtomicUsize, Ordering},
    time::{Duration, Instant, SystemTime},
};

use finale::{Controller, Harness};
use futures::{FutureExt, StreamExt, TryStreamExt, future::ready};
use k8s_openapi::api::core::v1::{ConfigMap, Namespace};
use kube::{
    Api, Client, ResourceExt,
    api::{DeleteParams, Patch, PatchParams},
    runtime::{WatchStreamExt, reflector, utils::Backoff, watcher},
};
use serde_json::json;
use tokio::time::sleep;

pub fn harness() -> Harness {
    Harness::new()
        .controller("erratic", |_| Ok(Controller::new(erratic)))
        .controller("ticker", |settings| {
            let options: std::collections::BTreeMap<String, u64> = settings.options()?;
            let seconds = options["seconds"];
            Ok(Controller::new(move |client| ticker(client, seconds))
                .quiet(Duration::from_millis(200)))
        })
        .controller("restless", |_| Ok(Controller::new(restless)))
        .controller("panicking", |_| Ok(Controller::new(panicking)))
        .controller("aborting", |_| Ok(Controller::new(async |_| std::process::abort())))
        .controller("returning", |_| Ok(Controller::new(async |_| ())))
        .controller("clearing", |_| Ok(Controller::new(clearing).finalizers(["example.com/own"])))
        .controller("undeclared", |_| Ok(Controller::new(clearing)))
        .controller("by-name", |_| Ok(Controller::new(by_name)))
        .controller("patient", |_| Ok(Controller::new(patient).finalizers(["example.com/own"])))
}

async fn write(client: &Client, name: &str, value: impl ToString) {
    let object = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"value": value.to_string()}});
    let api = Api::<ConfigMap>::default_namespaced(client.clone());
    api.patch(name, &PatchParams::apply("test"), &Patch::Apply(object)).await.unwrap();
}

/// Writes down everything that usually differs between two runs of a program.
async fn erratic(client: Client) {
    static RUNS: AtomicUsize = AtomicUsize::new(0);
    let (store, writer) = reflector::store();
    let namespaces =
        watcher(Api::<Namespace>::all(client.clone()), Default::default()).reflect(writer);
    tokio::spawn(namespaces.for_each(|_| ready(())));
    store.wait_until_ready().await.unwrap();

    let mut choices = Vec::new();
    for _ in 0..16 {
        choices.push(tokio::select! { () = ready(()) => 0, () = ready(()) => 1 });
        choices.push(futures::select! { () = ready(()).fuse() => 0, () = ready(()).fuse() => 1 });
    }
    let mut backoff = watcher::DefaultBackoff::default();
    backoff.reset();
    let seen = (
        HashSet::<u8>::from_iter(0..16),
        store.state().iter().map(|namespace| namespace.name_any()).collect::<Vec<_>>(),
        choices,
        backoff.take(3).collect::<Vec<_>>(),
        (SystemTime::now(), Instant::now(), rand::random::<u64>()),
        RUNS.fetch_add(1, Ordering::Relaxed),
    );
    write(&client, "seen", format!("{seen:?}")).await;
    std::future::pending().await
}

/// From a detached task, writes the seconds that std's clock has counted since it started.
async fn ticker(client: Client, seconds: u64) {
    let started = Instant::now();
    tokio::spawn(async move {
        loop {
            sleep(Duration::from_secs(seconds)).await;
            write(&client, &format!("every-{seconds}"), started.elapsed().as_secs()).await;
        }
    });
    std::future::pending().await
}

async fn restless(client: Client) {
    for count in 0u64.. {
        write(&client, "counter", count).await;
    }
}

async fn panicking(_: Client) {
    tokio::spawn(async { panic!("lost in a task") });
    std::future::pending().await
}

/// Releases a deleting ConfigMap by clearing every finalizer, its own or not.
async fn clearing(client: Client) -> Result<(), finale::Error> {
    let maps = Api::<ConfigMap>::default_namespaced(client);
    let mut changes = watcher(maps.clone(), Default::default()).applied_objects().boxed();
    while let Some(map) = changes.try_next().await? {
        if map.metadata.deletion_timestamp.is_some() {
            let clear = Patch::Merge(json!({"metadata": {"finalizers": null}}));
            maps.patch(&map.name_any(), &PatchParams::default(), &clear).await?;
        }
    }
    Ok(())
}

/// Reads a ConfigMap, thinks for a minute, and deletes whatever has its name by then.
async fn by_name(client: Client) {
    let maps = Api::<ConfigMap>::default_namespaced(client);
    maps.get("a").await.unwrap();
    sleep(Duration::from_secs(60)).await;
    maps.delete("a", &DeleteParams::default()).await.unwrap();
    std::future::pending().await
}

/// A correct controller that takes five minutes to try again, as many do.
async fn patient(client: Client) {
    use kube::runtime::{Controller, controller::Action, finalizer};
    let maps = Api::<ConfigMap>::default_namespaced(client);
    let reconcile = async |map, maps: std::sync::Arc<Api<ConfigMap>>| {
        let done = async |_| Ok::<_, std::io::Error>(Action::await_change());
        finalizer(&maps, "example.com/own", map, done).await
    };
    let retry = |_, _: &_, _| Action::requeue(Duration::from_secs(300));
    let controller = Controller::new(maps.clone(), Default::default());
    controller.run(reconcile, retry, maps.into()).for_each(|_| ready(())).await
}
