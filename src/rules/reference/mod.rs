//! Objects that a pod refers to by name.

rules! {}
