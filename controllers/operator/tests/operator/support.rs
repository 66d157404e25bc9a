use std::{
    fs,
    process::{Child, Command},
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use finale::Simulator;
use http_body_util::BodyExt;
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use kube::client::Body;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::net::TcpListener;

#[derive(Clone, Debug)]
pub struct Seen {
    pub at: Instant,
    pub method: String,
    pub uri: String,
    pub accept: String,
}

/// Given a request, says with which code to refuse it, if it should be.
type Interference = Box<dyn FnMut(&Seen) -> Option<u16> + Send>;

pub struct Server {
    pub simulator: Simulator,
    pub seen: Arc<Mutex<Vec<Seen>>>,
    interference: Arc<Mutex<Interference>>,
    url: String,
}

impl Server {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let server = Self {
            simulator: Simulator::start(),
            seen: Arc::default(),
            interference: Arc::new(Mutex::new(Box::new(|_| None))),
            url: format!("http://{}", listener.local_addr().unwrap()),
        };
        let shared = (server.simulator.client(), server.seen.clone(), server.interference.clone());
        let service = service_fn(move |request: http::Request<Incoming>| {
            let (client, all, interference) = shared.clone();
            async move {
                let (head, body) = request.into_parts();
                let accept =
                    head.headers.get("accept").map_or("", |it| it.to_str().unwrap()).to_owned();
                let seen = Seen {
                    at: Instant::now(),
                    method: head.method.to_string(),
                    uri: head.uri.to_string(),
                    accept,
                };
                let refusal = interference.lock().unwrap()(&seen);
                all.lock().unwrap().push(seen);
                if let Some(code) = refusal {
                    let reply = http::Response::builder().status(code).header("retry-after", "2");
                    return Ok(reply.body(Body::empty()).unwrap());
                }
                let body = body.collect().await.unwrap_or_default().to_bytes();
                client.send(http::Request::from_parts(head, body.into())).await
            }
        });
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(
                    http1::Builder::new().serve_connection(TokioIo::new(stream), service.clone()),
                );
            }
        });
        server
    }

    pub fn interfere(&self, with: impl FnMut(&Seen) -> Option<u16> + Send + 'static) {
        *self.interference.lock().unwrap() = Box::new(with);
    }

    pub fn requests(&self, wanted: impl Fn(&Seen) -> bool) -> Vec<Seen> {
        self.seen.lock().unwrap().iter().filter(|seen| wanted(seen)).cloned().collect()
    }

    pub async fn get(&self, path: &str) -> Value {
        self.simulator
            .client()
            .request(http::Request::get(path).body(vec![]).unwrap())
            .await
            .unwrap()
    }

    pub async fn create(&self, collection: &str, object: Value) {
        let request = http::Request::post(collection).body(object.to_string().into()).unwrap();
        self.simulator.client().request::<Value>(request).await.unwrap();
    }

    /// A ConfigMap with the finalizer that `SWEEP` removes, and another.
    pub async fn hold(&self, name: &str) {
        let metadata = json!({"name": name, "finalizers": ["a.io/retired", "a.io/kept"]});
        self.create("/api/v1/namespaces/default/configmaps", json!({"metadata": metadata})).await;
    }

    pub async fn is_released(&self, name: &str) -> bool {
        let map = self.get(&format!("/api/v1/namespaces/default/configmaps/{name}")).await;
        map["metadata"]["finalizers"] == json!(["a.io/kept"])
    }

    pub fn operator(&self, config: &str, flags: &[&str]) -> Operator {
        let folder = TempDir::new().unwrap();
        let kubeconfig = json!({
            "clusters": [{"name": "test", "cluster": {"server": self.url}}],
            "contexts": [{"name": "test", "context": {"cluster": "test"}}],
            "current-context": "test",
        });
        fs::write(folder.path().join("kubeconfig"), kubeconfig.to_string()).unwrap();
        let log = fs::File::create(folder.path().join("log")).unwrap();
        let child = command(&folder, config).args(flags).stderr(log).spawn().unwrap();
        Operator { child, folder }
    }
}

pub const SWEEP: &str = "version: 1\ncontrollers: [{use: finalizer-sweep, with: {kind: configmaps, finalizer: a.io/retired}}]\n";

pub fn command(folder: &TempDir, config: &str) -> Command {
    fs::write(folder.path().join("operator.yaml"), config).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_finale-operator"));
    command.args(["--config", "operator.yaml", "--listen", "127.0.0.1:0"]);
    command.current_dir(folder).env_clear().env("KUBECONFIG", "kubeconfig");
    command
}

pub struct Operator {
    child: Child,
    folder: TempDir,
}

impl Operator {
    /// Its lines whose message contains `text`. Every line must be JSON.
    pub fn lines(&self, text: &str) -> Vec<Value> {
        let log = fs::read_to_string(self.folder.path().join("log")).unwrap();
        let whole = log.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        let lines = whole.map(|line| serde_json::from_str::<Value>(line).expect(line));
        lines.filter(|line| line["message"].as_str().is_some_and(|it| it.contains(text))).collect()
    }

    pub async fn says(&self, text: &str) -> Value {
        self.until(async || !self.lines(text).is_empty()).await;
        self.lines(text).remove(0)
    }

    pub async fn until(&self, holds: impl AsyncFn() -> bool) {
        let began = Instant::now();
        while !holds().await {
            assert!(began.elapsed() < Duration::from_secs(90), "{:#?}", self.lines(""));
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }

    pub async fn endpoint(&self, path: &str) -> (u16, String) {
        let url = format!("http://{}", self.says("listening").await["address"].as_str().unwrap());
        let mut config = kube::Config::new(url.parse().unwrap());
        config.default_retry = false;
        let request = http::Request::get(path).body(Body::empty()).unwrap();
        let (head, body) =
            kube::Client::try_from(config).unwrap().send(request).await.unwrap().into_parts();
        (
            head.status.as_u16(),
            String::from_utf8(body.collect_bytes().await.unwrap().into()).unwrap(),
        )
    }

    pub fn terminate(&self) {
        assert!(
            Command::new("sh")
                .args(["-c", "kill $0", &self.child.id().to_string()])
                .status()
                .unwrap()
                .success()
        );
    }

    pub async fn status(&mut self) -> Option<i32> {
        loop {
            match self.child.try_wait().unwrap() {
                Some(status) => return status.code(),
                None => tokio::time::sleep(Duration::from_millis(20)).await,
            }
        }
    }
}

impl Drop for Operator {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
