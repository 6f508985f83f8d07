//! `foregate why`.

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Result, anyhow, bail};
use clap::{Args, ValueEnum};

use super::images::Images;
use super::source::{self, SourceArgs};
use super::{FOUND, Global, names, output, progress};
use crate::cluster::Cluster;
use crate::engine::Engine;
use crate::engine::why::{Question, Request};
use crate::model::Object;
use crate::report::{Format, Report};
use crate::sources::live::{self, partial::Partial};
use crate::sources::registry::wanted::Pull;

#[derive(Args)]
pub struct Why {
    /// A URL, or an object as kubectl spells it: deploy/api, or svc api
    #[arg(value_name = "URL|KIND/NAME")]
    subject: String,
    /// The name, where the kind stands alone
    name: Option<String>,
    #[command(flatten)]
    source: SourceArgs,
    /// The object's namespace [default: the context's], or the only one in which a URL is looked for
    #[arg(short, long)]
    namespace: Option<String>,
    /// Output format
    #[arg(long, value_enum, default_value = "text")]
    format: Form,
}

#[derive(Clone, Copy, ValueEnum)]
enum Form {
    Text,
    Json,
}

impl Why {
    pub fn run(&self, global: &Global) -> Result<ExitCode> {
        let engine = global.engine()?;
        let (question, cluster) = live::block_on(self.read(&engine, global))?;
        let answer = engine.why(&question, &cluster).map_err(|why| self.without_password(why))?;
        let report = Report::of_answer(answer, &cluster.knowledge);
        let format = if matches!(self.format, Form::Json) { Format::Json } else { Format::Text };
        output::to_stdout(|out| report.write(format, |_| false, out))?;
        Ok(if report.chain.is_some_and(|chain| chain.is_broken()) { FOUND.into() } else { ExitCode::SUCCESS })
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

    async fn read(&self, engine: &Engine, global: &Global) -> Result<(Question, Cluster)> {
        let reading = progress::spinner("Reading the cluster");
        let mut question = self.question("default")?;
        let mut cluster = self.source.read_outside(global, self.source.is_live()).await?;
        let api = if self.source.is_live() { Some(Arc::new(self.source.connect(global).await?)) } else { None };
        if let Some(api) = &api {
            question = self.question(api.client.default_namespace())?;
            cluster.version = Some(api.version().await?.into());
        }
        let mut partial = Partial::default();
        let mut read_the_way = async |cluster: &mut Cluster| {
            while let Some(api) = &api
                && partial.read(engine.follow(&question, cluster).wanted, api, cluster).await
            {}
        };
        read_the_way(&mut cluster).await;
        if let Some(images) = Images::if_wanted(global, &engine.config)? {
            let objects = engine.follow(&question, &cluster).objects(&cluster);
            let pulls = Pull::all_of(objects.iter().filter_map(Object::as_workload), &cluster);
            reading.finish_and_clear();
            images.add(pulls, api.clone(), &mut cluster).await;
            // An image's rules may need more of the cluster.
            read_the_way(&mut cluster).await;
        }
        let path = engine.follow(&question, &cluster);
        source::read_target_health(global, &mut cluster, |group| path.passes(group)).await?;
        Ok((question, cluster))
    }

    fn question(&self, of_context: &str) -> Result<Question> {
        let own = self.namespace.as_deref().unwrap_or(of_context);
        let (first, rest) = self.subject.split_once('/').unwrap_or((&self.subject, ""));
        let is_url = names::kind_called(first).is_none() && first.contains(['.', ':']);
        Ok(match (&self.name, rest) {
            (None, _) if is_url => {
                let request = Request::parse(&self.subject).map_err(|why| anyhow!(why))?;
                Question::Url { request, namespace: self.namespace.clone().unwrap_or_default(), own: own.to_owned() }
            }
            (Some(name), "") => Question::Object(names::object_called(first, name, own)?),
            (None, name) if !name.is_empty() => Question::Object(names::object_called(first, name, own)?),
            _ => bail!("give one URL or one object, such as https://shop.example.com/api or deploy/api"),
        })
    }
}
