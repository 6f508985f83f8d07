//! Decides which server is called, and as whom.

use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use axum::http::Uri;
use kube::config::AuthInfo;

use super::kubeconfig::{Kubeconfig, contents};
use crate::transport::trust;

const NO_CLUSTER: &str = "no cluster found; give --kubeconfig or --cluster";

pub struct Target {
    pub config: kube::Config,
    pub proxy_url: Option<String>,
    /// The kubeconfig's name for the cluster.
    pub name: String,
}

impl Target {
    pub fn find(path: Option<&Path>, context: Option<&str>, tell: fn(&str)) -> Result<Self> {
        let context = context.filter(|name| !name.is_empty());
        let read = path.map_or_else(Kubeconfig::from_environment, Kubeconfig::read);
        let chosen =
            read.and_then(|read| context.or(read.current_context()).map(|name| Self::of(&read, name)).transpose());
        if path.is_some() || context.is_some() {
            return chosen?.context("the kubeconfig has no current context; give --context");
        }
        let in_pod =
            || kube::Config::incluster().map(|config| Self { config, proxy_url: None, name: "in-cluster".to_owned() });
        match chosen {
            Ok(Some(target)) => Ok(target),
            Ok(None) if std::env::var_os("KUBERNETES_SERVICE_HOST").is_none() => {
                Err(anyhow!("no kubeconfig in KUBECONFIG or ~/.kube has a current context").context(NO_CLUSTER))
            }
            Ok(None) => in_pod().map_err(|error| anyhow!("the pod's service account: {error}")).context(NO_CLUSTER),
            Err(error) => match in_pod() {
                Ok(target) => {
                    tell(&format!("{error:#}; using the pod's service account"));
                    Ok(target)
                }
                Err(_) => Err(error),
            },
        }
    }

    fn of(kubeconfig: &Kubeconfig, context: &str) -> Result<Self> {
        let (fields, cluster, mut user) = kubeconfig.context(context)?;
        let server =
            cluster.server.as_deref().with_context(|| format!("the cluster of context {context} has no server"))?;
        // kubectl takes a server without a scheme for plain HTTP, and gives it no credentials.
        let url = if server.contains("://") {
            server.to_owned()
        } else {
            user = AuthInfo::default();
            format!("http://{server}")
        };
        let mut config = kube::Config::new(parse(&url).with_context(|| format!("the server of context {context}"))?);
        let data = cluster.certificate_authority_data.as_deref();
        let path = cluster.certificate_authority.as_deref();
        config.root_cert = contents("certificate-authority", data, path)?
            .filter(|pem| !pem.is_empty())
            .map(|pem| trust::certificates(&pem));
        config.accept_invalid_certs = cluster.insecure_skip_tls_verify.unwrap_or_default();
        if let Some(exec) = user.exec.as_mut().filter(|exec| exec.provide_cluster_info) {
            exec.cluster = Some((&cluster).try_into()?);
        }
        config.auth_info = user;
        config.tls_server_name = cluster.tls_server_name;
        if let Some(namespace) = fields["namespace"].as_str() {
            config.default_namespace = namespace.to_owned();
        }
        Ok(Self {
            config,
            proxy_url: cluster.proxy_url,
            name: fields["cluster"].as_str().unwrap_or(context).to_owned(),
        })
    }
}

fn parse(url: &str) -> Result<Uri> {
    let uri: Uri = url.parse()?;
    ensure!(matches!(uri.scheme_str(), Some("http" | "https")), "its scheme is neither https nor http");
    Ok(uri)
}
