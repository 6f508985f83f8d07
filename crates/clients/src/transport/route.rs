//! Opens connections to the server, directly or through a proxy.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use anyhow::{Context as _, Result};
use axum::http::Uri;
use hyper::rt::{Read, ReadBufCursor, Write};
use hyper_rustls::{FixedServerNameResolver, HttpsConnector, HttpsConnectorBuilder, MaybeHttpsStream};
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::legacy::connect::{Connected, Connection, HttpConnector};
use hyper_util::rt::TokioIo;
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use tokio::net::TcpStream;
use tower::util::BoxCloneSyncService;
use tower::{BoxError, ServiceExt};

use super::proxy::Proxy;

pub type Dialer = BoxCloneSyncService<Uri, Stream, BoxError>;

pub fn connector(proxy: Option<Proxy>, tls: ClientConfig, server_name: Option<&str>) -> Result<HttpsConnector<Dialer>> {
    let name = server_name.map(|name| ServerName::try_from(name.to_owned())).transpose().context("tls-server-name")?;
    let secured = || {
        let builder = HttpsConnectorBuilder::new().with_tls_config(tls.clone()).https_or_http();
        match name.clone() {
            Some(name) => builder.with_server_name_resolver(FixedServerNameResolver::new(name)).enable_http1(),
            None => builder.enable_http1(),
        }
    };
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    let dialer = match proxy {
        None => {
            let direct = |tcp| Stream { inner: MaybeHttpsStream::Http(tcp), is_forwarded: false };
            Dialer::new(tcp.map_response(direct).map_err(BoxError::from))
        }
        Some(proxy) => {
            // As in kubectl, an https proxy is held to the server's TLS settings.
            let to_proxy = secured().wrap_connector(tcp);
            Dialer::new(tower::service_fn(move |server| {
                let proxy = proxy.clone();
                let to_proxy = to_proxy.clone();
                async move {
                    let opened = through(&proxy, to_proxy, server).await;
                    opened.map_err(|error| format!("{proxy}: {}", super::cause(&*error)).into())
                }
            }))
        }
    };
    Ok(secured().wrap_connector(dialer))
}

async fn through(proxy: &Proxy, to_proxy: HttpsConnector<HttpConnector>, server: Uri) -> Result<Stream, BoxError> {
    // Opened here, because the SOCKS client would hide why it failed.
    let opened = to_proxy.oneshot(proxy.address.clone()).await?;
    if proxy.forwards(&server) {
        return Ok(Stream { inner: opened, is_forwarded: true });
    }
    let mut opened = Some(opened);
    let once = tower::service_fn(move |_| {
        std::future::ready(opened.take().ok_or(io::Error::from(io::ErrorKind::NotConnected)))
    });
    let inner = if proxy.is_socks {
        let mut socks = SocksV5::new(proxy.address.clone(), once);
        if let Some((user, password)) = proxy.credentials.clone() {
            socks = socks.with_auth(user, password);
        }
        socks.oneshot(server).await?
    } else {
        let mut tunnel = Tunnel::new(proxy.address.clone(), once);
        if let Some(header) = proxy.authorization() {
            tunnel = tunnel.with_auth(header);
        }
        tunnel.oneshot(server).await?
    };
    Ok(Stream { inner, is_forwarded: false })
}

/// A connection that tells hyper whether its requests need whole URLs.
pub struct Stream {
    inner: MaybeHttpsStream<TokioIo<TcpStream>>,
    is_forwarded: bool,
}

impl Connection for Stream {
    fn connected(&self) -> Connected {
        self.inner.connected().proxy(self.is_forwarded)
    }
}

impl Read for Stream {
    fn poll_read(mut self: Pin<&mut Self>, task: &mut Context<'_>, buffer: ReadBufCursor<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.inner).poll_read(task, buffer)
    }
}

impl Write for Stream {
    fn poll_write(mut self: Pin<&mut Self>, task: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.inner).poll_write(task, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.inner).poll_flush(task)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.inner).poll_shutdown(task)
    }
}
