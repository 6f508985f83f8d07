//! What a repository has in place of a tag that it lacks.
//!
//! A repository may have thousands of tags, and one workload may name many absent ones. So the list is read once for
//! all of them, and is searched on a thread that answers no review.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::http::{Method, header};
use foregate_model::kinds::image::facts::Absence;
use foregate_model::kinds::image::reference::{is_digest, is_tag};
use foregate_model::values::text::likeliest;
use lru::LruCache;
use parking_lot::Mutex;
use serde::Deserialize;

use super::cache::recent;
use super::client::Failure;
use super::documents;
use super::pauses::Reader;
use super::session::Session;

const PAGES: usize = 5;
const TAG_LIMIT: usize = 10_000;
const LISTS: usize = 16;
const LIFETIME: Duration = Duration::from_secs(15);
/// How many tags a quick measure picks for the slower and better one.
const SHORTLIST: usize = 64;

type Tags = Result<Arc<Vec<String>>, Failure>;
/// The last listing, and when it ended. Whoever holds the lock is reading the next.
type Slot = Arc<tokio::sync::Mutex<Option<(Instant, Tags)>>>;

/// By registry and reader, since logins may see different things.
pub struct TagLists(Mutex<LruCache<(String, Reader), Slot>>);

impl TagLists {
    pub fn new() -> Self {
        Self(recent(LISTS))
    }

    pub async fn absence(&self, session: &Session<'_>, version: &str) -> Absence {
        match self.tags(session).await {
            Ok(tags) => {
                let version = version.to_owned();
                let nearest = tokio::task::spawn_blocking(move || nearest(&version, &tags)).await;
                Absence { nearest_tags: Some(nearest.unwrap_or_default()), ..Absence::default() }
            }
            Err(failure) => Absence {
                nearest_tags: None,
                lacks_repository: matches!(failure, Failure::NotFound),
                may_be_hidden: session.is_anonymous_by_token(),
            },
        }
    }

    async fn tags(&self, session: &Session<'_>) -> Tags {
        let asked = Instant::now();
        let key = (session.client.hosts.root.to_string(), session.reader());
        let slot = self.0.lock().get_or_insert(key, Slot::default).clone();
        let mut last = slot.lock().await;
        // A failure is shared only with those who waited for it.
        if let Some((ended, tags)) = &*last
            && (*ended >= asked || tags.is_ok() && ended.elapsed() < LIFETIME)
        {
            return tags.clone();
        }
        let tags = list(session).await;
        *last = Some((Instant::now(), tags.clone()));
        tags
    }
}

async fn list(session: &Session<'_>) -> Tags {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Page {
        tags: Vec<String>,
    }
    let mut tags: Vec<String> = Vec::new();
    for _ in 0..PAGES {
        let last = tags.last().map(|tag| format!("&last={tag}")).unwrap_or_default();
        let reply = match session.read(Method::GET, &format!("tags/list?n=1000{last}")).await {
            Ok(reply) => reply,
            Err(failure) if tags.is_empty() => return Err(failure),
            Err(_) => break,
        };
        let page = documents::parse::<Page>(&reply.body).unwrap_or_default();
        let room = TAG_LIMIT - tags.len();
        tags.extend(page.tags.into_iter().filter(|tag| is_tag(tag)).take(room));
        if reply.header(header::LINK).is_none() || tags.len() == TAG_LIMIT {
            break;
        }
    }
    // Signatures and attestations are stored under tags too.
    tags.retain(|tag| !tag.starts_with("sha256-"));
    Ok(Arc::new(tags))
}

fn nearest(version: &str, tags: &[String]) -> Vec<String> {
    if is_digest(version) {
        return Vec::new();
    }
    let mut ranked: Vec<(f64, &str)> =
        tags.iter().map(|tag| (1.0 - strsim::normalized_levenshtein(version, tag), tag.as_str())).collect();
    if ranked.len() > SHORTLIST {
        ranked.select_nth_unstable_by(SHORTLIST, |a, b| a.0.total_cmp(&b.0).then(a.1.cmp(b.1)));
        ranked.truncate(SHORTLIST);
    }
    likeliest(version, ranked.into_iter().map(|(_, tag)| tag)).into_iter().map(str::to_owned).collect()
}
