//! The health of nodes, and pods that name one.

rules! {}
