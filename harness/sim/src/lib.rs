//! A Kubernetes control plane as a deterministic state machine.
