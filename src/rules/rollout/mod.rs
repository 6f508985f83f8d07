//! Updates that cannot finish.

rules! {}
