//! Where the server listens.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::str::FromStr;
use std::{fmt, io};

use anyhow::{Context, Result};
use socket2::{Domain, Socket, Type};
use tokio::net::TcpListener;

const BACKLOG: i32 = 1024;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Address {
    /// A port on every address of both families.
    Any(u16),
    One(SocketAddr),
}

impl Address {
    pub(crate) fn bind(self) -> Result<TcpListener> {
        self.listener().with_context(|| format!("cannot listen on {self}"))
    }

    fn listener(self) -> io::Result<TcpListener> {
        let open = |domain| Socket::new(domain, Type::STREAM, None);
        let (socket, address) = match self {
            Self::One(address) => (open(Domain::for_address(address))?, address),
            Self::Any(port) => match open(Domain::IPV6) {
                Ok(socket) => {
                    // Left alone, this follows net.ipv6.bindv6only.
                    socket.set_only_v6(false)?;
                    (socket, (Ipv6Addr::UNSPECIFIED, port).into())
                }
                // The kernel has no IPv6. Where it is only switched off, the socket above still serves IPv4.
                Err(_) => (open(Domain::IPV4)?, (Ipv4Addr::UNSPECIFIED, port).into()),
            },
        };
        socket.set_reuse_address(true)?;
        socket.set_nonblocking(true)?;
        socket.bind(&address.into())?;
        socket.listen(BACKLOG)?;
        TcpListener::from_std(socket.into())
    }
}

/// Also takes `:8443` and `localhost:8443`, as Go programs do.
impl FromStr for Address {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parsed = match text.strip_prefix(':') {
            Some(port) => port.parse().ok().map(Self::Any),
            None => text.replace("localhost:", "127.0.0.1:").parse().ok().map(Self::One),
        };
        parsed.ok_or("expected a port with or without an address, such as :8443, 0.0.0.0:8443 or [::1]:8443")
    }
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Any(port) => write!(out, ":{port}"),
            Self::One(address) => address.fmt(out),
        }
    }
}
