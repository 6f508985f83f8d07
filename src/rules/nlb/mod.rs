//! Services of type LoadBalancer on AWS.

rules! {}
