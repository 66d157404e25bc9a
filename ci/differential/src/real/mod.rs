//! The real control plane, shared by all the sequences in play.

mod connection;
mod tenant;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use futures::future::try_join_all;
use http::Method;
use serde_json::{Value, json};
use tokio::sync::{Semaphore, mpsc, oneshot};
use tokio::task::{AbortHandle, spawn_local};
use tokio::time::{sleep, timeout};

use self::connection::Connection;
use self::tenant::Tenant;
use crate::Error;
use crate::call::Call;
use crate::kind::{CONTAINERS, CRD, Kind, NAMESPACE, ROLE, SHARED};
use crate::play::{self, Counts, Verdict};

/// The collector looks for new kinds every 30 s.
const CANARY_LIMIT: Duration = Duration::from_secs(120);
/// The CRD finalizer has five workers, and a CRD with a stuck object occupies one.
const CRD_WORKERS: usize = 5;
/// The namespace controller has ten workers, and a stuck namespace comes back to them every 8 s.
const NAMESPACES_AT_ONCE: usize = 16;
/// How often a sequence may start, if the real controllers raced or lagged.
const ATTEMPTS: usize = 3;
/// The least time between two rounds of canaries, so that each serves many sequences.
const ROUND_GAP: Duration = Duration::from_millis(100);

type Waiter = (BTreeSet<Kind>, oneshot::Sender<()>);

pub struct Real {
    connection: Connection,
    /// The canaries' namespace, and the start of every other name, so that runs can share a server.
    run: String,
    serial: Cell<u64>,
    /// Events not yet taken, by the namespace of their sequence.
    inboxes: RefCell<HashMap<String, Vec<Value>>>,
    canaries: RefCell<HashMap<String, oneshot::Sender<()>>>,
    waiters: mpsc::UnboundedSender<Waiter>,
    crd_workers: Semaphore,
    namespace_workers: Semaphore,
    failures: mpsc::UnboundedSender<Error>,
}

impl Real {
    /// Installs the shared kinds and watches them. What fails in the background is sent to `failures`.
    pub async fn connect(
        kubeconfig: &Path,
        failures: mpsc::UnboundedSender<Error>,
    ) -> Result<Rc<Self>, Error> {
        let (waiters, queue) = mpsc::unbounded_channel();
        let real = Rc::new(Self {
            connection: Connection::open(kubeconfig).await?,
            run: format!("d{:06x}", rand::random::<u32>() >> 8),
            serial: Cell::new(0),
            inboxes: RefCell::default(),
            canaries: RefCell::default(),
            waiters,
            crd_workers: Semaphore::new(CRD_WORKERS),
            namespace_workers: Semaphore::new(NAMESPACES_AT_ONCE),
            failures,
        });
        let definitions = SHARED.into_iter().filter(|kind| kind.is_custom()).map(Kind::definition);
        let creates = definitions.map(|definition| Call::create(CRD, definition));
        for call in creates.chain([Call::create(NAMESPACE, NAMESPACE.object("$NS"))]) {
            real.connection.expect(&call, &real.run, &[409]).await?;
        }
        for kind in SHARED.into_iter().chain(CONTAINERS) {
            real.watch(kind, &real.run).await?;
        }
        real.spawn(real.clone().serve_waiters(queue));
        Ok(real)
    }

    /// Plays a sequence in a namespace of its own.
    pub async fn play(self: &Rc<Self>, calls: &[Call]) -> Result<Verdict, Error> {
        let mut attempt = 1;
        loop {
            let mut tenant = Tenant::new(self);
            let verdict = play::play(calls, &mut tenant).await?;
            let lagged = verdict.as_ref().is_err_and(|it| it.raced || tenant.outlasted_cleanup);
            tenant.leave().await?;
            if !lagged || attempt == ATTEMPTS {
                return Ok(verdict.map(|counts| Counts { restarts: attempt - 1, ..counts }));
            }
            attempt += 1;
        }
    }

    fn fresh_name(&self) -> String {
        format!("{}-{}", self.run, self.serial.replace(self.serial.get() + 1))
    }

    fn spawn(&self, task: impl Future<Output = Result<(), Error>> + 'static) -> AbortHandle {
        let failures = self.failures.clone();
        spawn_local(async move { task.await.map_err(|error| failures.send(error).is_ok()) })
            .abort_handle()
    }

    /// Starts to deliver a kind's events, as soon as it is served.
    async fn watch(self: &Rc<Self>, kind: Kind, namespace: &str) -> Result<AbortHandle, Error> {
        // From the cache, so that the watch starts at a version that the cache has reached.
        let list = Call::new(Method::GET, kind, kind.everywhere())
            .query("resourceVersion=0&labelSelector=no-such-label");
        let served = async {
            loop {
                let body = self.connection.expect(&list, namespace, &[404, 429]).await?;
                if let Some(version) = body["metadata"]["resourceVersion"].as_str() {
                    return Ok::<_, Error>(version.to_owned());
                }
                sleep(ROUND_GAP).await;
            }
        };
        let late = |_| Error::Wait(format!("{} to be served", kind.plural));
        let version = timeout(CANARY_LIMIT, served).await.map_err(late)??;
        let (real, namespace) = (self.clone(), namespace.to_owned());
        Ok(self.spawn(async move {
            real.connection.watch(kind, &namespace, version, |event| real.deliver(event)).await
        }))
    }

    fn deliver(&self, event: Value) {
        let text = |key| event["object"]["metadata"][key].as_str().unwrap_or_default();
        let mut canaries = self.canaries.borrow_mut();
        if canaries.contains_key(text("name")) {
            if event["type"] == "DELETED" {
                canaries.remove(text("name")).map(|gone| gone.send(()));
            }
            return;
        }
        let mut inboxes = self.inboxes.borrow_mut();
        let words = [text("name"), text("namespace")].map(|text| text.split('.'));
        let namespace = words.into_iter().flatten().find(|word| inboxes.contains_key(*word));
        if let Some(inbox) = namespace.and_then(|namespace| inboxes.get_mut(namespace)) {
            inbox.push(event);
        }
    }

    /// Creates an object whose owner is missing, and waits to see it go. By then the watch and the
    /// collector have both passed every earlier write to that kind.
    async fn canary(&self, kind: Kind, namespace: &str) -> Result<(), Error> {
        let name = self.fresh_name();
        let mut object = kind.object(&name);
        object["metadata"] = json!({"name": name, "ownerReferences": [
            {"apiVersion": ROLE.api_version, "kind": ROLE.name, "name": "missing", "uid": self.run},
        ]});
        let (sender, gone) = oneshot::channel();
        self.canaries.borrow_mut().insert(name, sender);
        let mut create = Call::create(kind, object);
        create.path = create.path.replace("namespaces/$NS", &format!("namespaces/{}", self.run));
        self.connection.expect(&create, namespace, &[]).await?;
        let late = |_| Error::Wait(format!("the garbage collector to delete a {}", kind.name));
        timeout(CANARY_LIMIT, gone).await.map(drop).map_err(late)
    }

    async fn serve_waiters(
        self: Rc<Self>,
        mut queue: mpsc::UnboundedReceiver<Waiter>,
    ) -> Result<(), Error> {
        // The first round shows that the collector knows every shared kind.
        let mut kinds = BTreeSet::from(SHARED);
        let mut waiters = Vec::new();
        while queue.recv_many(&mut waiters, usize::MAX).await > 0 {
            kinds.extend(
                waiters.iter().flat_map(|(kinds, _)| kinds).filter(|it| SHARED.contains(it)),
            );
            try_join_all(kinds.iter().map(|kind| self.canary(*kind, &self.run))).await?;
            for (_, waiter) in waiters.drain(..) {
                waiter.send(()).ok();
            }
            // Kinds that can have no canary at least wait for the collector's queue.
            kinds = BTreeSet::from([ROLE]);
            sleep(ROUND_GAP).await;
        }
        Ok(())
    }
}
