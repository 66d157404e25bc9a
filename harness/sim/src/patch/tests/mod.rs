//! The expected values are what Kubernetes 1.34.3 answers.

mod ownership;
mod strategic;
