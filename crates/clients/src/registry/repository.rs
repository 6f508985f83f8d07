//! Reads one image from a repository. No layer is fetched.

use axum::http::Method;
use foregate_model::kinds::image::Image;
use foregate_model::kinds::image::facts::{Build, Platform};
use foregate_model::kinds::image::reference::is_digest;
use foregate_model::values::digest::hexadecimal;
use futures::future::join_all;
use lru::LruCache;
use parking_lot::Mutex;
use ring::digest::{SHA256, SHA384, SHA512};
use serde::de::DeserializeOwned;

use super::client::{Failure, Reply};
use super::documents;
use super::documents::{Configuration, Manifest};
use super::session::Session;
use super::tags::TagLists;

/// Fetching a build's manifest counts against rate limits, so only these have their configuration read.
const USUAL_ARCHITECTURES: [&str; 2] = ["amd64", "arm64"];
const CONFIGS: usize = 4;

/// By registry and digest, under which content never changes. Only who may read its manifest is told of it.
pub type Contents = Mutex<LruCache<(String, String), Image>>;

/// The image, and why part of it is unknown.
pub async fn read(
    session: &Session<'_>,
    version: &str,
    known: &Contents,
    tags: &TagLists,
) -> Result<(Image, Option<Failure>), Failure> {
    // Rate limits do not count a HEAD.
    let head = match session.read(Method::HEAD, &format!("manifests/{version}")).await {
        Err(Failure::NotFound) => {
            return Ok((Image { absence: Some(tags.absence(session, version).await), ..Image::default() }, None));
        }
        other => other?,
    };
    let digest =
        [Some(version), head.header("docker-content-digest")].into_iter().flatten().find(|each| is_digest(each));
    let key = |digest: &str| (session.client.hosts.root.to_string(), digest.to_owned());
    if let Some(image) = digest.and_then(|digest| known.lock().get(&key(digest)).cloned()) {
        return Ok((image, None));
    }
    let name = digest.unwrap_or(version);
    // Where a GET had to take the place of the HEAD, the manifest is here already.
    let (manifest, digest): (Manifest, String) =
        if head.body.is_empty() { document(session, "manifests", name).await? } else { verified(&head.body, name)? };
    let (builds, failure) = match manifest.builds() {
        Some(listed) => builds_of_index(session, listed).await,
        None => (vec![build(session, &manifest).await?], None),
    };
    let image = Image { digest, is_index: manifest.config_digest().is_none(), builds, ..Image::default() };
    if failure.is_none() {
        known.lock().put(key(&image.digest), image.clone());
    }
    Ok((image, failure))
}

async fn builds_of_index(session: &Session<'_>, listed: Vec<(Platform, &str)>) -> (Vec<Build>, Option<Failure>) {
    let is_usual =
        |platform: &Platform| platform.os == "linux" && USUAL_ARCHITECTURES.contains(&&*platform.architecture);
    let mut turns = 0..CONFIGS;
    let reads = listed.into_iter().map(|(platform, digest)| {
        let is_wanted = is_usual(&platform) && is_digest(digest) && turns.next().is_some();
        async move {
            let read = async { build(session, &document(session, "manifests", digest).await?.0).await };
            match if is_wanted { read.await } else { Ok(Build::default()) } {
                Ok(build) => (Build { platform, ..build }, None),
                Err(failure) => (Build { platform, config: None }, Some(failure)),
            }
        }
    });
    let (builds, failures): (Vec<Build>, Vec<Option<Failure>>) = join_all(reads).await.into_iter().unzip();
    (builds, failures.into_iter().flatten().next())
}

async fn build(session: &Session<'_>, manifest: &Manifest) -> Result<Build, Failure> {
    let digest = manifest.config_digest().filter(|digest| is_digest(digest));
    let digest = digest.ok_or_else(|| Failure::Unusable("its manifest is not that of a container image".to_owned()))?;
    Ok(document::<Configuration>(session, "blobs", digest).await?.0.into_build())
}

/// A document that the registry has said it has, and its digest.
async fn document<T: DeserializeOwned>(session: &Session<'_>, shelf: &str, name: &str) -> Result<(T, String), Failure> {
    let Reply { body, .. } =
        session.read(Method::GET, &format!("{shelf}/{name}")).await.map_err(|failure| match failure {
            Failure::NotFound | Failure::Refused { .. } => unusable("it does not give out a part of the image"),
            other => other,
        })?;
    verified(&body, name)
}

fn unusable(why: &str) -> Failure {
    Failure::Unusable(why.to_owned())
}

fn verified<T: DeserializeOwned>(body: &[u8], name: &str) -> Result<(T, String), Failure> {
    let digest = match name.split_once(':') {
        Some(("sha384", _)) => format!("sha384:{}", hexadecimal(&SHA384, body)),
        Some(("sha512", _)) => format!("sha512:{}", hexadecimal(&SHA512, body)),
        _ => format!("sha256:{}", hexadecimal(&SHA256, body)),
    };
    if is_digest(name) && name != digest {
        return Err(unusable("its reply does not match its digest"));
    }
    Ok((documents::parse(body).ok_or_else(|| unusable("its reply has an unexpected shape"))?, digest))
}
