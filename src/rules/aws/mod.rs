//! Faults in the AWS account behind the cluster.

rules! {}
