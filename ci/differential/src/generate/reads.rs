//! Gets, lists and selectors.

use http::Method;

use super::{Generator, NAMES};
use crate::call::Call;
use crate::kind::SEQUENCE_LABEL;

const LABEL_SELECTORS: [&str; 6] =
    ["tier%3Dx", "tier!%3Dx", "tier", "!tier", "tier+in+(x,y)", "tier+notin+(y)"];
const METADATA: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1";
const METADATA_LIST: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";

impl Generator {
    /// A call on some of the sequence's objects of one kind.
    pub(super) fn selection(&mut self, method: Method) -> Call {
        let kind = self.target().kind;
        let mut call = Call::new(method, kind, kind.collection());
        let mut labels = Vec::new();
        if !kind.namespaced {
            labels.push(format!("{SEQUENCE_LABEL}%3D$NS"));
        }
        if self.chance(60) {
            labels.push(self.pick(&LABEL_SELECTORS).into());
        }
        if !labels.is_empty() {
            call = call.query(&format!("labelSelector={}", labels.join(",")));
        }
        let (operator, name) = (self.pick(&["%3D", "!%3D"]), self.pick(&NAMES));
        match self.roll() {
            0..25 => call.query(&format!("fieldSelector=metadata.name{operator}{name}")),
            25..29 => call.query("fieldSelector=status.phase%3DPending"),
            _ => call,
        }
    }

    pub(super) fn list(&mut self) -> Call {
        let mut call = self.selection(Method::GET);
        // Whether a cluster-wide list has another page depends on the other sequences.
        if call.kind.namespaced && self.chance(30) {
            call = call.query(self.pick(&["limit=1", "limit=2"]));
        }
        if self.chance(20) { Call { accept: METADATA_LIST, ..call } } else { call }
    }

    pub(super) fn get(&mut self) -> Call {
        let target = self.target();
        let call = Call::on(Method::GET, target.kind, &target.name);
        match self.roll() {
            0..20 => call.through("status"),
            20..40 => Call { accept: METADATA, ..call },
            _ => call,
        }
    }
}
