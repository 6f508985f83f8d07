//! Reads the AWS account behind an EKS cluster.
