//! From the load balancer to the container.
