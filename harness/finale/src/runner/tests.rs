//! Settling on a real backend.
