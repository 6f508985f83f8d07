//! A GET through the API server's proxy, and what came of it. Nothing of an answer is kept but its status.

use crate::ObjectRef;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ProxyRequest {
    /// A Service or a Pod.
    pub to: ObjectRef,
    pub port: i32,
    pub is_https: bool,
    /// It begins with a slash, and is encoded as in a URL.
    pub path: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reply {
    Status(u16),
    /// Nothing listens there.
    Refused,
    /// The program says that it speaks TLS.
    WantsTls,
    /// It takes the connection, and then closes it or answers with something else.
    OtherProtocol,
    /// Nothing came in time, or the API server has no way there.
    Silent,
    /// The user may not use the proxy.
    Forbidden,
}
