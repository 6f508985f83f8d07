//! Ingresses that the AWS load balancer controller or EKS Auto Mode turns into an ALB.

rules! {}
