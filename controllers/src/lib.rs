//! Five Kubernetes finalizer controllers on kube-runtime.
