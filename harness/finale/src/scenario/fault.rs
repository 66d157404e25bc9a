//! The requests and watch events that faults address, as written.

use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::shapes::given;
use crate::api::route::Verb;

/// A request or a watch event, named by its meaning.
#[derive(Clone, Debug, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Address {
    /// A controller, an actor or `steps`. On the simulator also `garbage-collector`,
    /// `namespace-controller` or `crd-finalizer`.
    pub by: String,
    /// What it does. Default: any write, or for a fault on a watch, `see`.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub verb: Option<Verb>,
    /// `KIND/NAME` or `KIND/NAMESPACE/NAME`, with any `*`s. A request for a whole collection
    /// matches whatever the name.
    pub object: String,
    /// Only requests for this subresource, such as `status`.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub subresource: Option<String>,
    /// Which match it is, counted from this step. Default: 1.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub nth: Option<NonZeroU32>,
}

/// When a fault applies to a request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Side {
    /// Before the server has it.
    #[default]
    Before,
    /// Once it has taken effect, and before its sender has the reply.
    After,
}

/// What a fault does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) enum Effect {
    Hold,
    Lag,
    Fail,
    Crash,
    Drop,
    Expire,
    Replay,
}

impl Effect {
    pub const ALL: [Self; 7] =
        [Self::Hold, Self::Lag, Self::Fail, Self::Crash, Self::Drop, Self::Expire, Self::Replay];

    /// The step that has this effect.
    pub fn key(self) -> &'static str {
        match self {
            Self::Hold => "hold",
            Self::Lag => "lag",
            Self::Fail => "fail",
            Self::Crash => "crash",
            Self::Drop => "drop",
            Self::Expire => "expire",
            Self::Replay => "replay",
        }
    }

    /// Whether it only makes something late.
    pub fn delays(self) -> bool {
        matches!(self, Self::Hold | Self::Lag)
    }
}
