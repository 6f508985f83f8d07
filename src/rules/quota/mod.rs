//! What stops a controller from creating pods.

rules! {}
