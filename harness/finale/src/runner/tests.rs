//! How a run settles on a real control plane, which is slow and never says that it is done.
//!
//! The simulator stands in for one here: it hides its state, and its controllers and watches are
//! late. Each test fails if the runner trusts silence.

use std::{collections::BTreeMap, path::Path, time::Duration};

use super::{Variation, play_on};
use crate::{
    backend::{
        ControlPlane, ControlPlaneState, Preexisting,
        sim::{Latency, SimulatedPlane},
    },
    check::snapshot,
    driver::{Clock, Driver},
    error::ErrorKind,
    gate::{Command, Input},
    history::Run,
    input::Source,
    plan::{KindSource, Plan, registry::Registry},
};

const OWNER: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: owner}}";
const DEPENDENT: &str = "{apiVersion: v1, kind: Secret, metadata: {name: dependent, ownerReferences: \
    [{apiVersion: v1, kind: ConfigMap, name: owner, blockOwnerDeletion: true}]}}";
const NAMESPACE: &str = "{apiVersion: v1, kind: Namespace, metadata: {name: dev}}";
const CRD: &str = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, \
    metadata: {name: widgets.a.io}, spec: {group: a.io, scope: Namespaced, \
    names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true, \
    schema: {openAPIV3Schema: {type: object}}}]}}";
const WIDGET: &str = "{apiVersion: a.io/v1, kind: Widget, metadata: {name: owner}}";

#[derive(Clone, Copy, Default)]
struct Delays {
    /// Of each step of a built-in controller.
    step: Duration,
    /// Of each watch event of a Secret.
    secret_events: Duration,
    /// If set, the garbage collector does nothing until this long after it is told to refresh.
    discovery: Option<Duration>,
}

struct SlowPlane {
    plane: SimulatedPlane,
    delays: Delays,
    now: Duration,
    collects_from: Duration,
    late: BTreeMap<(Duration, usize), Input>,
    serial: usize,
}

impl SlowPlane {
    fn due(&self, input: &Input) -> Duration {
        match input {
            Input::StepReady(step)
                if crate::plan::BUILT_INS[step.controller] == "garbage-collector" =>
            {
                self.collects_from.max(self.now + self.delays.step)
            }
            Input::StepReady(_) => self.now + self.delays.step,
            Input::WatchLine(_, line) if String::from_utf8_lossy(line).contains(r#""Secret""#) => {
                self.now + self.delays.secret_events
            }
            _ => self.now,
        }
    }
}

impl ControlPlane for SlowPlane {
    fn perform(&mut self, now: Duration, command: Command) {
        self.plane.perform(now, command);
    }

    fn due_by(&self, deadline: Duration) -> Duration {
        self.plane.due_by(self.late.keys().next().map_or(deadline, |(at, _)| deadline.min(*at)))
    }

    fn advance(&mut self, now: Duration, to_gate: &mut dyn FnMut(Input)) {
        self.now = now;
        let mut inputs = Vec::new();
        self.plane.advance(now, &mut |input| inputs.push(input));
        for input in inputs {
            self.serial += 1;
            self.late.insert((self.due(&input), self.serial), input);
        }
        while let Some(entry) = self.late.first_entry().filter(|entry| entry.key().0 <= now) {
            match entry.remove() {
                Input::StepReady(step) => self.plane.perform(now, Command::TakeStep(step.id)),
                Input::StepTaken(..) => {}
                input => to_gate(input),
            }
        }
    }

    fn state(&self) -> ControlPlaneState {
        ControlPlaneState::Unknown
    }

    fn refresh_collector(&mut self) {
        self.collects_from = self.now.saturating_add(self.delays.discovery.unwrap_or_default());
        for ((_, serial), input) in self.late.split_off(&(Duration::MAX, 0)) {
            self.late.insert((self.collects_from, serial), input);
        }
    }
}

fn play(delays: Delays, objects: &[&str], step: &str) -> Run {
    let text = format!("version: 1\nsteps:\n- apply: [{}]\n- {step}\n", objects.join(", "));
    let source = Source::new(Path::new("test.yaml"), &text);
    let plan = Plan::load(&source, &Registry::new(), KindSource::Declared).unwrap();
    Clock::Virtual.enter(0, || {
        let plane = SlowPlane {
            plane: SimulatedPlane::new(0, Latency::seeded(0), Duration::ZERO)
                .with_gated_steps(true),
            delays,
            now: Duration::ZERO,
            collects_from: delays.discovery.map_or(Duration::ZERO, |_| Duration::MAX),
            late: BTreeMap::new(),
            serial: 0,
        };
        let driver = Driver::with_control_plane(plane, &plan);
        play_on(driver, Preexisting::default(), &plan, &Variation::default())
    })
}

#[track_caller]
fn end_state(run: &Run) -> Vec<String> {
    assert!(run.failure.is_none(), "{:?}", run.failure);
    snapshot::render(&run.history).lines().map(str::to_owned).collect()
}

fn slow_steps() -> Delays {
    Delays { step: Duration::from_secs(2), ..Delays::default() }
}

#[test]
fn it_waits_for_the_garbage_collector() {
    for (propagation, dependent) in
        [("Background", "gone"), ("Foreground", "gone"), ("Orphan", "present")]
    {
        let step = format!("delete: {{object: cm/owner, propagation: {propagation}}}");
        assert_eq!(
            end_state(&play(slow_steps(), &[OWNER, DEPENDENT], &step)),
            ["ConfigMap/default/owner: gone", &format!("Secret/default/dependent: {dependent}")],
            "{propagation}"
        );
    }
}

#[test]
fn it_waits_for_the_namespace_controller() {
    let content = "{apiVersion: v1, kind: Secret, metadata: {name: a, namespace: dev}}";
    let run = play(Delays::default(), &[NAMESPACE, content], "delete: ns/dev");
    assert_eq!(end_state(&run), ["Namespace/dev: gone", "Secret/dev/a: gone"]);
}

#[test]
fn it_stops_waiting_once_a_stuck_namespace_reports_what_is_left() {
    let content =
        "{apiVersion: v1, kind: Secret, metadata: {name: a, namespace: dev, finalizers: [a.io/b]}}";
    let run = play(Delays::default(), &[NAMESPACE, content], "delete: ns/dev");
    assert!(end_state(&run).contains(&"Secret/dev/a: deleting [a.io/b]".to_owned()));
    // Virtual time: the quiet window, and not the 30 s that pending work can take.
    assert!(run.quiet_for < Duration::from_secs(1), "{:?}", run.quiet_for);
}

#[test]
fn it_waits_for_the_crd_finalizer() {
    let run = play(slow_steps(), &[CRD, WIDGET], "delete: crd/widgets.a.io");
    assert_eq!(
        end_state(&run),
        ["CustomResourceDefinition/widgets.a.io: gone", "Widget/default/owner: gone"]
    );
}

#[test]
fn it_waits_for_a_watch_that_is_behind() {
    let delays = Delays { secret_events: Duration::from_secs(20), ..Delays::default() };
    let run = play(delays, &[OWNER, DEPENDENT], "delete: cm/owner");
    assert_eq!(end_state(&run)[1], "Secret/default/dependent: gone");
}

fn delete_custom_owner(discovery: Duration) -> Run {
    let dependent = DEPENDENT.replace("v1, kind: ConfigMap", "a.io/v1, kind: Widget");
    let delays = Delays { discovery: Some(discovery), ..Delays::default() };
    play(delays, &[CRD, WIDGET, &dependent], "delete: widget/owner")
}

#[test]
fn it_waits_until_the_collector_knows_a_custom_kind() {
    assert_eq!(
        end_state(&delete_custom_owner(Duration::from_secs(30)))[1..],
        ["Secret/default/dependent: gone", "Widget/default/owner: gone"]
    );
}

#[test]
fn a_collector_that_never_learns_the_kind_is_an_error_of_the_backend() {
    let failure = delete_custom_owner(Duration::from_secs(3600)).failure.unwrap();
    assert_eq!(failure.error_kind, ErrorKind::Backend);
    assert_eq!(failure.summary, "the garbage collector has not discovered widgets.a.io");
}
