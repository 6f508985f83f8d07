//! `foregate why`.

pub(crate) mod inquiry;
mod periodic_report;
mod revisions;

use std::sync::Arc;

use anyhow::{Result, anyhow, bail, ensure};
use foregate_clients::live;
use foregate_engine::why::{Question, Request};
use foregate_model::KindTable;
use foregate_report::Report;

pub use self::inquiry::Extras;
use self::inquiry::Inquiry;
use crate::source::ClusterSource;
use crate::{GlobalOptions, names};

pub struct Why {
    /// A URL, `KIND/NAME` or a kind.
    pub subject: String,
    /// The name, where the kind stands alone.
    pub name: Option<String>,
    pub source: ClusterSource,
    pub namespace: Option<String>,
    pub extras: Extras,
}

impl Why {
    pub fn run(&self, global: &GlobalOptions) -> Result<Report> {
        let is_live = self.source.is_live();
        ensure!(
            is_live || !self.extras.logs && !self.extras.probe,
            "--logs and --probe need a live cluster, and --cluster gives a file"
        );
        let engine = global.engine()?;
        let kinds = &engine.config.kinds;
        let mut question = self.question("default", kinds)?;
        live::block_on(async {
            let (mut cluster, _) = self.source.read_outside(global, kinds, is_live).await?;
            let api = if is_live { Some(Arc::new(self.source.connect(global).await?)) } else { None };
            if let Some(api) = &api {
                question = self.question(api.client.default_namespace(), kinds)?;
                cluster.version = Some(api.version().await?.into());
            }
            let inquiry = Inquiry { engine: &engine, global, api, question, extras: self.extras };
            inquiry.read_the_way(&mut cluster).await?;
            let answer = engine.why(&inquiry.question, &cluster).map_err(|why| self.without_password(why))?;
            Ok(inquiry.report(answer, &cluster).await)
        })
    }

    /// In `me:12/34@host`, the password reads as a port and a path, and an error would quote both.
    fn without_password(&self, why: String) -> anyhow::Error {
        let address = self.subject.split_once("://").map_or(self.subject.as_str(), |(_, rest)| rest);
        let Some((login, _)) = address.rsplit_once('@') else { return anyhow!(why) };
        if login.contains(':') && login.contains(['/', '?', '#']) {
            return anyhow!("nothing serves this URL; if it has a user and a password, leave them out");
        }
        anyhow!(why)
    }

    fn question(&self, of_context: &str, kinds: &KindTable) -> Result<Question> {
        let own = self.namespace.as_deref().unwrap_or(of_context);
        let (first, rest) = self.subject.split_once('/').unwrap_or((&self.subject, ""));
        let is_url = names::kind_called(first, kinds).is_none() && first.contains(['.', ':']);
        Ok(match (&self.name, rest) {
            (None, _) if is_url => {
                let request = Request::parse(&self.subject).map_err(|why| anyhow!(why))?;
                Question::Url { request, namespace: self.namespace.clone().unwrap_or_default(), own: own.to_owned() }
            }
            (Some(name), "") => Question::Object(names::object_called(first, name, own, kinds)?),
            (None, name) if !name.is_empty() => Question::Object(names::object_called(first, name, own, kinds)?),
            _ => bail!("give one URL or one object, such as https://shop.example.com/api or deploy/api"),
        })
    }
}
