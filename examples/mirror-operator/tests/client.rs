use k8s_openapi::api::core::v1::ConfigMap;
use kube::{Api, CustomResourceExt, runtime::wait::await_condition};
use mirror_operator::{Mirror, MirrorSpec};

#[tokio::test(start_paused = true)]
async fn a_mirror_gets_its_config_map() -> Result<(), finale::Error> {
    let cluster = finale::Simulator::start();
    cluster.install(&Mirror::crd()).await?;
    tokio::spawn(mirror_operator::run(cluster.client()));

    let data = [("colour".to_owned(), "blue".to_owned())];
    let spec = MirrorSpec { target: "kube-public".into(), data: data.clone().into() };
    let mirrors = Api::default_namespaced(cluster.client());
    mirrors.create(&Default::default(), &Mirror::new("theme", spec)).await?;

    let maps = Api::<ConfigMap>::namespaced(cluster.client(), "kube-public");
    let map = await_condition(maps, "theme", |map: Option<&ConfigMap>| map.is_some());
    let map = tokio::time::timeout(std::time::Duration::from_secs(10), map).await??;
    assert_eq!(map.and_then(|map| map.data), Some(data.into()));
    Ok(())
}
