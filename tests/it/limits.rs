//! What happens past each limit.
