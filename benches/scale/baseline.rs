//! A handler that reads the body and allows it, on the same axum, hyper and rustls as Foregate.

use std::path::Path;
use std::sync::Arc;

use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto::Builder;
use hyper_util::service::TowerToHyperService;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

const ALLOWED: &str =
    r#"{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","response":{"uid":"uid-1","allowed":true}}"#;

pub fn serve(port: u16, folder: &Path) {
    let (certificate, key) = (
        CertificateDer::from_pem_file(folder.join("tls.crt")).unwrap(),
        PrivateKeyDer::from_pem_file(folder.join("tls.key")).unwrap(),
    );
    let builder = rustls::ServerConfig::builder_with_provider(crate::load::provider())
        .with_safe_default_protocol_versions()
        .unwrap();
    let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(
        builder.with_no_client_auth().with_single_cert(vec![certificate], key).unwrap(),
    ));
    let router = axum::Router::new().route(
        "/validate",
        axum::routing::post(|_: axum::body::Bytes| async { ([("content-type", "application/json")], ALLOWED) }),
    );
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let listener = tokio::net::TcpListener::bind(("127.0.0.1", port)).await.unwrap();
        while let Ok((stream, _)) = listener.accept().await {
            let (acceptor, service) = (acceptor.clone(), TowerToHyperService::new(router.clone()));
            stream.set_nodelay(true).unwrap();
            tokio::spawn(async move {
                if let Ok(stream) = acceptor.accept(stream).await {
                    let _ = Builder::new(TokioExecutor::new()).serve_connection(TokioIo::new(stream), service).await;
                }
            });
        }
    });
}
