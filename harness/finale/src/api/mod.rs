//! The vocabulary of the Kubernetes API: routes, kinds and objects.

pub(crate) mod access;
pub(crate) mod account;
pub(crate) mod blockers;
pub(crate) mod catalog;
pub(crate) mod client;
pub(crate) mod object;
pub(crate) mod reply;
pub(crate) mod request;
pub(crate) mod status;

pub(crate) use finale_api::route;

/// A request with its whole body.
pub(crate) type Request = http::Request<bytes::Bytes>;

/// A reply with its whole body.
pub(crate) type Response = http::Response<bytes::Bytes>;
