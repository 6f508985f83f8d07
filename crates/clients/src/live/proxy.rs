//! Sends one GET to a Service or a Pod, through the API server's proxy.

use std::time::Duration;

use axum::http::Method;
use foregate_model::values::reply::{ProxyRequest, Reply};
use http_body_util::{BodyExt, Limited};
use serde_json::Value;

use super::Api;
use super::dry_run::{encoded, request};

const TIME_LIMIT: Duration = Duration::from_secs(5);
/// The API server's own answers are shorter.
const BODY_LIMIT: usize = 8 << 10;

/// Words in the API server's error, and what they show. The first that is found counts.
const ERRORS: [(&str, Reply); 7] = [
    ("connection refused", Reply::Refused),
    // A TLS alert.
    (r#"malformed HTTP response "\x15\x03"#, Reply::WantsTls),
    ("malformed HTTP", Reply::OtherProtocol),
    ("HTTP response to HTTPS client", Reply::OtherProtocol),
    ("tls: ", Reply::OtherProtocol),
    ("connection reset", Reply::OtherProtocol),
    ("EOF", Reply::OtherProtocol),
];
/// With these, Go, nginx, Apache and Tomcat refuse plain HTTP on a port for TLS.
const WANTS_TLS: [&str; 4] =
    ["HTTP request to an HTTPS server", "sent to HTTPS port", "to an SSL-enabled server", "requires TLS"];

pub async fn get(api: &Api, wanted: &ProxyRequest) -> Reply {
    let ProxyRequest { to, port, is_https, path } = wanted;
    let scheme = if *is_https { "https" } else { "http" };
    let [namespace, name] = [to.namespace.as_str(), &to.name].map(encoded);
    let path = format!("/api/v1/namespaces/{namespace}/{}/{scheme}:{name}:{port}/proxy{path}", to.kind.resource());
    let exchange = async {
        let response = api.client.send(request(Method::GET, &path, None).map(Into::into)).await.ok()?;
        let status = response.status().as_u16();
        // Only an error may be the API server's own, and a good answer may be a stream without an end.
        if status < 400 {
            return Some(Reply::Status(status));
        }
        let body = Limited::new(response.into_body(), BODY_LIMIT).collect().await.map(|all| all.to_bytes());
        Some(reply_of(status, &String::from_utf8_lossy(&body.unwrap_or_default())))
    };
    tokio::time::timeout(TIME_LIMIT, exchange).await.ok().flatten().unwrap_or(Reply::Silent)
}

fn reply_of(status: u16, body: &str) -> Reply {
    let parsed: Value = serde_json::from_str(body).unwrap_or_default();
    let message = parsed["message"].as_str().unwrap_or_default();
    if parsed["kind"] != "Status" {
        let wants_tls = status == 400 && WANTS_TLS.iter().any(|words| body.contains(words));
        return if wants_tls { Reply::WantsTls } else { Reply::Status(status) };
    }
    if status == 403 && message.contains("/proxy") {
        return Reply::Forbidden;
    }
    ERRORS.iter().find(|(words, _)| message.contains(words)).map_or(Reply::Silent, |(_, reply)| *reply)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_api_servers_errors_are_told_from_the_programs_answers() {
        let own = |code: u16, message: &str| reply_of(code, &json!({"kind": "Status", "message": message}).to_string());
        assert_eq!(own(503, "error trying to reach service: dial tcp: connect: connection refused"), Reply::Refused);
        assert_eq!(own(503, r#"malformed HTTP response "\x15\x03\x01""#), Reply::WantsTls);
        assert_eq!(own(503, r#"malformed HTTP response "-ERR""#), Reply::OtherProtocol);
        assert_eq!(own(503, "dial tcp 10.0.0.1:80: i/o timeout"), Reply::Silent);
        assert_eq!(own(403, r#"User "me" cannot get resource "pods/proxy""#), Reply::Forbidden);
        assert_eq!(reply_of(403, "log in first"), Reply::Status(403));
        assert_eq!(reply_of(503, "upstream: connection refused"), Reply::Status(503));
        assert_eq!(reply_of(400, "Client sent an HTTP request to an HTTPS server.\n"), Reply::WantsTls);
    }
}
