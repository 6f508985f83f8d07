//! Downloads one file that a kustomization names by URL.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use axum::body::Bytes;
use axum::http::{Request, Response, Uri, header};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http_body_util::{BodyExt, Empty, Limited};
use hyper::body::Incoming;
use hyper_util::client::legacy::Client;
use hyper_util::rt::TokioExecutor;
use percent_encoding::percent_decode_str;
use url::{Position, Url};

use crate::live::block_on;
use crate::transport::proxy::Proxy;
use crate::transport::{cause, route, trust};

const SIZE_LIMIT: usize = 64 << 20;
const REDIRECTS: usize = 10;

/// The error never quotes the URL, which may hold a token.
pub fn get(url: &str, time_limit: Duration) -> Result<Vec<u8>, String> {
    let in_time = async { tokio::time::timeout(time_limit, follow_redirects(url)).await? };
    block_on(in_time).map(Vec::from).map_err(|error| cause(&*error))
}

async fn follow_redirects(url: &str) -> Result<Bytes> {
    let mut url = Url::parse(url)?;
    for _ in 0..=REDIRECTS {
        let response = request(&url).await?;
        if response.status().is_redirection() {
            url = url.join(response.headers().get(header::LOCATION).context("it redirects nowhere")?.to_str()?)?;
            continue;
        }
        ensure!(response.status().is_success(), "the server answers {}", response.status());
        let body = Limited::new(response.into_body(), SIZE_LIMIT).collect().await;
        return Ok(body.map_err(|error| anyhow!(error))?.to_bytes());
    }
    bail!("its redirects do not end")
}

async fn request(url: &Url) -> Result<Response<Incoming>> {
    let uri: Uri = format!("{}://{}", url.scheme(), &url[Position::BeforeHost..Position::AfterQuery]).parse()?;
    let proxy = Proxy::choose(&uri, None)?;
    let mut request = Request::get(&uri).header(header::USER_AGENT, concat!("foregate/", env!("CARGO_PKG_VERSION")));
    if let Some(proxy) = &proxy
        && proxy.forwards(&uri)
        && let Some(login) = proxy.authorization()
    {
        request = request.header(header::PROXY_AUTHORIZATION, login);
    }
    if !url.username().is_empty() {
        let login = format!("{}:{}", url.username(), url.password().unwrap_or_default());
        let login: Vec<u8> = percent_decode_str(&login).collect();
        request = request.header(header::AUTHORIZATION, format!("Basic {}", BASE64_STANDARD.encode(login)));
    }
    let client = Client::builder(TokioExecutor::new()).build(route::connector(proxy, trust::system_and("")?, None)?);
    Ok(client.request(request.body(Empty::<Bytes>::new())?).await?)
}
