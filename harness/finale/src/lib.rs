//! Scenario tests for how Kubernetes controllers delete things.
