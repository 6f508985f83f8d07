//! The user's bearer token, from the kubeconfig or from a file that may be rotated.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use axum::http::HeaderValue;
use kube::config::AuthInfo;
use parking_lot::Mutex;
use secrecy::ExposeSecret;

const REREAD_AFTER: Duration = Duration::from_secs(50);

#[derive(Clone)]
pub struct Token {
    file: Option<String>,
    /// With the time at which the file was last tried.
    latest: Arc<Mutex<(HeaderValue, Instant)>>,
}

impl Token {
    /// Takes it out of the user, since kube would keep a line's end. As in kubectl, a file that can be read wins.
    pub fn take(user: &mut AuthInfo) -> Result<Option<Self>> {
        let inline = user.token.take().map(|token| bearer(token.expose_secret()).context("the user's token"));
        let file = user.token_file.take();
        let first = match (file.as_deref().map(read), inline) {
            (None | Some(Err(_)), Some(token)) | (Some(token), _) => token?,
            (None, None) => return Ok(None),
        };
        Ok(Some(Self { file, latest: Arc::new(Mutex::new((first, Instant::now()))) }))
    }

    pub fn header(&self) -> HeaderValue {
        self.header_at(Instant::now())
    }

    fn header_at(&self, now: Instant) -> HeaderValue {
        let (header, tried) = &mut *self.latest.lock();
        if let Some(file) = self.file.as_deref()
            && now >= *tried + REREAD_AFTER
        {
            *tried = now;
            // The last token outlives its file.
            if let Ok(fresh) = read(file) {
                *header = fresh;
            }
        }
        header.clone()
    }
}

fn read(file: &str) -> Result<HeaderValue> {
    let text = std::fs::read_to_string(file).map_err(anyhow::Error::from);
    text.and_then(|text| bearer(&text)).with_context(|| format!("token file {file}"))
}

fn bearer(token: &str) -> Result<HeaderValue> {
    ensure!(!token.trim().is_empty(), "it is empty");
    let header = HeaderValue::try_from(format!("Bearer {}", token.trim()));
    let mut header = header.ok().context("it holds a line break or another control character")?;
    header.set_sensitive(true);
    Ok(header)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rotated_file_is_followed_and_a_removed_one_outlived() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "first\n").unwrap();
        let mut user = AuthInfo { token_file: Some(file.path().display().to_string()), ..AuthInfo::default() };
        let token = Token::take(&mut user).unwrap().unwrap();
        let start = token.latest.lock().1;
        std::fs::write(&file, "second\r\n").unwrap();
        assert_eq!(token.header_at(start), "Bearer first");
        assert_eq!(token.header_at(start + REREAD_AFTER), "Bearer second");
        drop(file);
        assert_eq!(token.header_at(start + REREAD_AFTER * 2), "Bearer second");
    }
}
