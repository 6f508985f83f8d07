//! `--eks-cluster` against a mock of AWS.
