//! Finds the API server and makes a client for it, taking what kubectl takes.
//!
//! The client is put together from kube's parts. Its ready-made one refuses usual kubeconfigs, applies `NO_PROXY` in
//! its own way and to `proxy-url` too, and sends no credentials to a SOCKS proxy.

mod identity;
mod kubeconfig;
mod target;
mod token;
mod trust;

use std::error::Error;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use axum::http::{Request, header};
use hyper_timeout::TimeoutConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::client::{AuthError, Body, ConfigExt};
use tower::{BoxError, ServiceBuilder};

use self::target::Target;
use self::token::Token;
use crate::transport;
use crate::transport::proxy::Proxy;
use crate::transport::route;

const CONNECT_LIMIT: Duration = Duration::from_secs(10);
/// Each kind has a connection, which keeps the buffer that its list has grown.
const READ_BUFFER: usize = 64 << 10;
/// A request fails when nothing has come for this long. A watch ends before that, so its silence is no failure.
const SILENCE_LIMIT: Duration = Duration::from_secs(33);

/// The client, and the name of its cluster.
pub fn open(kubeconfig: Option<&Path>, context: Option<&str>, tell: fn(&str)) -> Result<(kube::Client, String)> {
    let target = Target::find(kubeconfig, context, tell)?;
    let name = target.name.clone();
    Ok((client(target).context("cannot set up the Kubernetes client")?, name))
}

fn client(Target { mut config, proxy_url, .. }: Target) -> Result<kube::Client> {
    let proxy = Proxy::choose(&config.cluster_url, proxy_url.as_deref().map(|url| ("proxy-url", url)))?;
    let identity = identity::take(&mut config.auth_info)?;
    let token = Token::take(&mut config.auth_info)?;
    if identity.is_some() || token.is_some() {
        // kubectl runs no plugin for a user who has credentials.
        config.auth_info.exec = None;
    }
    let authentication = config.auth_layer().map_err(|error| anyhow!(cause(&error)))?;
    let uses_tls = config.cluster_url.scheme_str() == Some("https") || proxy.as_ref().is_some_and(Proxy::uses_tls);
    let mut tls = trust::client_config(&config, uses_tls)?;
    if let Some(identity) = identity {
        tls.client_auth_cert_resolver = identity;
    }
    let for_proxy = proxy.as_ref().filter(|proxy| proxy.forwards(&config.cluster_url)).and_then(Proxy::authorization);

    let mut connector = TimeoutConnector::new(route::connector(proxy, tls, config.tls_server_name.as_deref())?);
    connector.set_connect_timeout(Some(CONNECT_LIMIT));
    connector.set_read_timeout(Some(SILENCE_LIMIT));
    connector.set_write_timeout(config.write_timeout);
    connector.set_reset_reader_on_write(true);
    let http = hyper_util::client::legacy::Client::builder(TokioExecutor::new())
        .pool_timer(TokioTimer::new())
        .http1_max_buf_size(READ_BUFFER)
        .build(connector);
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(authentication)
        .layer(config.extra_headers_layer()?)
        .map_request(move |mut request: Request<Body>| {
            request.headers_mut().extend(token.as_ref().map(|token| (header::AUTHORIZATION, token.header())));
            request.headers_mut().extend(for_proxy.clone().map(|value| (header::PROXY_AUTHORIZATION, value)));
            request
        })
        .map_err(BoxError::from)
        .service(http);
    Ok(kube::Client::new(service, config.default_namespace))
}

/// The innermost cause, which says most. What a credential plugin wrote to standard output is left out.
pub fn cause(error: &(dyn Error + 'static)) -> String {
    match std::iter::successors(Some(error), |&error| error.source()).find_map(|error| error.downcast_ref()) {
        Some(AuthError::AuthExecRun { cmd, out }) => {
            let complaint = String::from_utf8_lossy(&out.stderr);
            format!("the credential plugin {cmd} failed ({}) {}", out.status, complaint.trim()).trim_end().to_owned()
        }
        Some(AuthError::AuthExecParse(_)) => "the credential plugin's output is not an ExecCredential".to_owned(),
        Some(AuthError::AuthExecStart(error)) => format!("cannot run the credential plugin: {error}"),
        _ => transport::cause(error),
    }
}
