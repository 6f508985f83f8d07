//! The ports of a pod's own containers.

rules! {}
