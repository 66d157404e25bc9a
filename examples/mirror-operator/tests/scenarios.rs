use finale::{Controller, Harness};
use kube::CustomResourceExt;
use mirror_operator::{FINALIZER, Mirror, run};

fn main() -> std::process::ExitCode {
    Harness::new()
        .controller("mirror", |_| {
            Ok(Controller::new(run).crds([Mirror::crd()]).finalizers([FINALIZER]))
        })
        .test("scenarios")
}
