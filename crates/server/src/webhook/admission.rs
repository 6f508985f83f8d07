//! Decides admission requests.

use std::sync::Arc;
use std::time::Instant;

use arc_swap::ArcSwap;
use foregate_clients::live::fresh::FreshReads;
use foregate_clients::live::{Api, SharedCluster, probe, watch};
use foregate_engine::change::Write;
use foregate_engine::config::{Mode, Scope, Sender};
use foregate_engine::{Action, Apply, Engine, Judged, Lapse, Outcome, OverLimit, Webhook};
use foregate_model::kinds::kind::When;
use foregate_model::{Kind, Object, Sentence};
use serde_json::value::RawValue;

use super::context::{AdmissionContext, Operation};
use super::dry_runs::DryRuns;
use super::images::{ImageLookups, Images};
use super::metrics::Metrics;
use super::request::{Request, Version};
use super::response::Response;
use super::{confirm, context, ledger, mutation, omitted, wording};

pub struct Admission {
    pub engine: ArcSwap<Engine>,
    pub cluster: Arc<SharedCluster>,
    /// `None` when the cluster comes from files, and so cannot be stale.
    pub(crate) reads: Option<FreshReads>,
    /// `None` without `--images`.
    pub images: Option<Images>,
    /// `None` without `--dry-run-pods`.
    pub(crate) dry_run_api: Option<Arc<Api>>,
    pub(crate) own_namespace: Option<String>,
    pub(crate) metrics: Metrics,
}

/// An empty map takes three bytes to send and hundreds to hold, so their number is limited before they are parsed.
const MAP_LIMIT: usize = 50_000;
/// Objects with more bytes than this are parsed and judged off the I/O threads.
pub(super) const LARGE: usize = 64 << 10;

impl Admission {
    pub(crate) fn is_ready(&self) -> bool {
        self.reads.is_none() || watch::is_synced(&self.cluster.current())
    }

    /// Judges the final object.
    pub(crate) async fn validate(&self, request: &Request<'_>, arrived: Instant) -> Response {
        if let Some(answer) = self.answer_probe(request, "validate") {
            return answer;
        }
        let Some(kind) = self.kind_of(request) else { return Response::default() };
        let mut response = if request.operation == "DELETE" || request.is_for_scale() {
            self.validate_removal(request, kind, arrived).await
        } else {
            self.validate_object(request, kind, arrived).await
        };
        self.warn_of_victims(request, kind, arrived, &mut response).await;
        response
    }

    async fn validate_object(&self, request: &Request<'_>, kind: Kind, arrived: Instant) -> Response {
        let context = match self.open(request, kind, Webhook::Validating).await {
            Ok(context) => context,
            Err(response) => return response,
        };
        let (outcome, response) = self.judge(&context, request, arrived).await;
        self.answer(request, &context, outcome, response)
    }

    /// Adds an outcome's denial and warnings to a response.
    pub(super) fn answer(
        &self,
        request: &Request,
        context: &AdmissionContext,
        mut outcome: Outcome,
        mut response: Response,
    ) -> Response {
        let denied: Vec<&Judged> = outcome.findings.iter().filter(|judged| judged.action() == Action::Deny).collect();
        let may_override = |rule: &str| !context.engine.config.forbids_override_of(rule);
        response.denial = if !denied.is_empty() { Some(wording::denial(&denied, may_override)) } else { None };
        let lapsed = outcome.lapsed.iter().filter(|each| each.lapse != Lapse::Unused);
        response.warnings.extend(lapsed.map(|each| wording::line("exception", &each.message())));
        // A reply has room for only so many, and these are the ones that a rollout must not miss.
        outcome.findings.sort_by_key(|judged| (judged.enforced() == Action::Warn, !judged.is_held()));
        for judged in outcome.findings.iter_mut().filter(|judged| judged.action() == Action::Warn) {
            if judged.patch().is_some() && outcome.mode == Mode::Enforce {
                judged.finding.outcome = Sentence::new("lacks a toleration, which Foregate adds to its pods");
            }
            response.warnings.extend(wording::warning(judged));
        }
        response.warnings.extend(wording::holds(&outcome.findings));
        self.close(request, &outcome, response)
    }

    /// Supplies what was left out. Never denies.
    pub(crate) async fn mutate(&self, request: &Request<'_>, arrived: Instant) -> Response {
        if let Some(answer) = self.answer_probe(request, "mutate") {
            return answer;
        } else if !self.engine.load().config.has_mode(Mode::Enforce) {
            return Response::default();
        } else if let (Some(old), Some(new), "Pod") =
            (request.json(Version::Old), request.object(), request.kind.kind.as_ref())
        {
            let patch =
                mutation::restore_tolerations(old.get(), new.get()).filter(|_| self.mode_for(request) == Mode::Enforce);
            return Response { patch, ..Response::default() };
        }
        // The validating webhook speaks of any trouble, and once is enough.
        let Some(kind) = self.kind_of(request) else { return Response::default() };
        let Ok(context) = self.open(request, kind, Webhook::Mutating).await else { return Response::default() };
        let Operation::Write(Write { object, replaces }) = &context.reviewed else { return Response::default() };
        if replaces.as_ref().is_some_and(|old| mutation::recorded(old).next().is_none()) {
            return Response::default();
        }
        let (mut outcome, mut response) = self.judge(&context, request, arrived).await;
        outcome.findings.retain(|judged| judged.action() == Action::Patch);
        (outcome.suppressed, outcome.lapsed) = Default::default();
        if let (Some(old), Some(json)) = (replaces, request.json(Version::Old)) {
            mutation::keep_restorations(&mut outcome.findings, old, json.get());
        }
        if let Some(json) = request.object()
            && !outcome.findings.is_empty()
        {
            response.patch = mutation::patch(object, json.get(), &outcome.findings);
            if response.patch.is_none() {
                return self.trouble("patch", "a patch did not fit the object");
            }
        }
        for judged in &outcome.findings {
            response.warnings.extend(
                judged
                    .repair()
                    .map(|(_, repair)| wording::line(judged.rule, &format!("{}: {}", judged.object, repair.summary))),
            );
        }
        self.close(request, &outcome, response)
    }

    /// `audit` sends a dry run through the API server to learn whether the webhooks are called.
    fn answer_probe(&self, request: &Request, webhook: &str) -> Option<Response> {
        let is_probe =
            request.is_dry_run() && request.name.as_deref() == Some(probe::NAME) && request.kind.kind == "Service";
        if !is_probe {
            return None;
        }
        Some(Response { warnings: vec![probe::answer(webhook, self.mode_for(request).name())], ..Response::default() })
    }

    fn kind_of(&self, request: &Request) -> Option<Kind> {
        if request.is_for_scale() {
            return request.scaled_kind();
        }
        self.engine.load().config.kinds.in_group(&request.kind.group, &request.kind.kind)
    }

    pub(super) fn is_exempt(&self, namespace: &str, engine: &Engine) -> bool {
        engine.config.exempts_at_admission(namespace) || self.own_namespace.as_deref() == Some(namespace)
    }

    pub(super) fn mode_for(&self, request: &Request) -> Mode {
        self.engine.load().mode_for(request.namespace(), Some(&request.sender()), &self.cluster.current())
    }

    /// The error is the answer for a request that is not judged.
    async fn open(&self, request: &Request<'_>, kind: Kind, webhook: Webhook) -> Result<AdmissionContext, Response> {
        let is_update = request.operation == "UPDATE";
        let is_write =
            (is_update || request.operation == "CREATE") && kind.is_admitted() && !request.is_for_subresource();
        // A Pod's spec is all but fixed, so its updates are labels and finalizers.
        if !is_write || is_update && kind == Kind::Pod {
            return Err(Response::default());
        }
        let is_large = request.unread_size() > LARGE;
        let read = || self.read(request, kind, webhook, is_large);
        if !is_large {
            return read();
        }
        context::aside(read).await.unwrap_or_else(|| Err(self.over_limit(&OverLimit::Busy)))
    }

    fn read(
        &self,
        request: &Request,
        kind: Kind,
        webhook: Webhook,
        is_large: bool,
    ) -> Result<AdmissionContext, Response> {
        let engine = self.engine.load_full();
        let cluster = self.cluster.current();
        let read = |version| {
            self.parse(request, kind, version)
                .map_err(|(reason, why)| self.trouble(reason, &format!("the object was not checked: {why}")))
        };
        let json = || request.object().map_or("", RawValue::get);
        let Some(mut object) = read(Version::New)? else { return Err(Response::default()) };
        let namespace = object.meta().namespace.as_str();
        if self.is_exempt(namespace, &engine) {
            return Err(Response { audit: vec![("exempt", "namespace".to_owned())], ..Response::default() });
        } else if self.reads.is_some() && !watch::is_synced(&cluster) {
            return Err(self.trouble("unsynced", "the object was not checked: Foregate is still reading the cluster"));
        }
        // An update without its old object cannot be shown to introduce anything.
        let old = match &*request.operation {
            "UPDATE" => Some(read(Version::Old)?.unwrap_or_else(|| object.clone())),
            _ => None,
        };
        // In warn mode, validation tells what would have been patched.
        if webhook == Webhook::Mutating || engine.config.has_mode(Mode::Warn) {
            omitted::undo_defaults(&mut object, json, old.as_ref());
        }
        if webhook == Webhook::Validating && kind == Kind::Pod {
            // Tells the engine that no webhook will change this Pod any more.
            object.meta_mut().creation_timestamp.get_or_insert(cluster.as_of);
        }
        let sender: Option<Sender> =
            if engine.config.scopes.iter().any(Scope::names_senders) { Some(request.sender()) } else { None };
        let is_from_a_tool = request.is_from_a_tool(object.meta());
        let apply = Apply { is_dry_run: request.is_dry_run(), is_from_a_tool, is_deletion: false };
        let reviewed = Operation::Write(Write { object, replaces: old });
        Ok(AdmissionContext { reviewed, engine, cluster, webhook, sender, apply, is_large })
    }

    /// `None` if the request has no such object. The error has the trouble's reason, and its words.
    pub(super) fn parse(
        &self,
        request: &Request,
        kind: Kind,
        version: Version,
    ) -> Result<Option<Object>, (&'static str, String)> {
        if let Some(object) = request.projected(version)
            && object.kind() == kind
        {
            return Ok(Some(object.clone()));
        }
        let Some(json) = request.json(version).map(RawValue::get) else { return Ok(None) };
        if json.len() > 2 * MAP_LIMIT && json.bytes().filter(|byte| *byte == b'{').count() > MAP_LIMIT {
            return Err(("limit", format!("it has over the limit of {MAP_LIMIT} maps")));
        }
        let object = Object::from_json(kind, json, request.namespace_or_default());
        object.map(Some).map_err(|error| ("unreadable", error.to_string()))
    }

    /// The confirmed outcome, and an answer that so far holds only warnings of our own trouble.
    async fn judge(&self, context: &AdmissionContext, request: &Request<'_>, arrived: Instant) -> (Outcome, Response) {
        let mut image_lookups = self.images.as_ref().map(|images| ImageLookups::new(images, arrived));
        let dry_runs = self.dry_run_api.as_deref().map(|api| DryRuns { api, request });
        let outcome =
            confirm::judge(context, self.reads.as_ref(), image_lookups.as_mut(), dry_runs, &self.cluster, arrived)
                .await;
        let knowledge = &context.cluster.knowledge;
        let is_missed = |kind: &Kind| matches!(kind.when(), When::Watched | When::Confirmed) && !knowledge.knows(*kind);
        let missed = outcome.unknown.iter().flat_map(|(_, kinds)| kinds.iter()).find(is_missed);
        let mut response = match (outcome.findings.iter().find_map(|judged| judged.withheld.as_ref()), missed) {
            (Some(why), _) => {
                self.trouble("unconfirmed", &format!("a finding only warns, as it could not be confirmed: {why}"))
            }
            (None, Some(kind)) if context.webhook == Webhook::Validating => {
                self.trouble("unknown", &format!("the object was not fully checked: {}", knowledge.why_unsure(kind)))
            }
            (None, _) => match image_lookups.and_then(|image_lookups| image_lookups.trouble) {
                Some(why) if context.webhook == Webhook::Validating => {
                    self.trouble("registry", &format!("an image was not checked: {why}"))
                }
                _ => Response::default(),
            },
        };
        response.warnings.extend(outcome.over_limit.iter().flat_map(|limit| self.over_limit(limit).warnings));
        for rule in &outcome.crashed {
            response.warnings.extend(self.trouble("panic", &format!("rule {rule} crashed and was left out")).warnings);
        }
        (outcome, response)
    }

    fn over_limit(&self, limit: &OverLimit) -> Response {
        self.trouble("limit", &format!("the object was not checked: {limit}"))
    }

    /// Our own trouble never denies.
    pub(super) fn trouble(&self, reason: &'static str, text: &str) -> Response {
        self.metrics.count_trouble(reason);
        tracing::warn!(reason, "{text}");
        Response {
            warnings: vec![wording::line(reason, text)],
            audit: vec![("trouble", reason.to_owned())],
            ..Response::default()
        }
    }

    fn close(&self, request: &Request, outcome: &Outcome, mut response: Response) -> Response {
        response.audit.extend(ledger::record(request, outcome, &self.metrics));
        response.warnings = wording::within_budget(response.warnings);
        response
    }
}
