//! Judges a deletion, or a scale to zero, by what it takes down.

use std::time::Instant;

use foregate_engine::outage::Removal;
use foregate_engine::{Apply, Webhook};
use foregate_model::{Kind, ObjectRef};
use serde::Deserialize;

use super::admission::{Admission, LARGE};
use super::context::{AdmissionContext, Operation};
use super::request::{Request, Version};
use super::response::Response;
use super::victims::CLEANERS;
use super::{confirm, context};

/// It scales a workload to zero only where its owner has asked for that.
const AUTOSCALER: &str = "system:serviceaccount:kube-system:horizontal-pod-autoscaler";

#[derive(Default, Deserialize)]
#[serde(default)]
struct Scale {
    spec: ScaleSpec,
}

/// The API server leaves out a zero.
#[derive(Default, Deserialize)]
#[serde(default)]
struct ScaleSpec {
    replicas: i32,
}

impl Admission {
    /// What cannot be read passes in silence, since nobody asked for a check of it.
    pub(super) async fn validate_removal(&self, request: &Request<'_>, kind: Kind, arrived: Instant) -> Response {
        let is_large = request.unread_size() > LARGE;
        let open = || self.open_removal(request, kind);
        let Some(context) = (if is_large { context::aside(open).await.flatten() } else { open() }) else {
            return Response::default();
        };
        let outcome = confirm::judge(&context, self.reads.as_ref(), None, None, &self.cluster, arrived).await;
        self.answer(request, &context, outcome, Response::default())
    }

    fn open_removal(&self, request: &Request, kind: Kind) -> Option<AdmissionContext> {
        let engine = self.engine.load_full();
        let namespace = request.namespace();
        if !Removal::matters_for(kind) || !self.is_ready() || self.is_exempt(namespace, &engine) {
            return None;
        }
        let sender = request.sender();
        if CLEANERS.contains(&&*sender.username) || sender.username == AUTOSCALER {
            return None;
        }
        let mut apply = Apply { is_dry_run: request.is_dry_run(), ..Apply::default() };
        let removal = if request.is_for_scale() {
            let scale: Scale = serde_json::from_str(request.object()?.get()).ok()?;
            if scale.spec.replicas > 0 {
                return None;
            }
            Removal::ScaleToZero(ObjectRef::new(kind, namespace, request.name.as_deref()?))
        } else {
            let old = self.parse(request, kind, Version::Old).ok()??;
            apply.is_from_a_tool = request.is_from_a_tool(old.meta());
            Removal::Deletion(old)
        };
        Some(AdmissionContext {
            reviewed: Operation::Removal(removal),
            engine,
            cluster: self.cluster.current(),
            webhook: Webhook::Validating,
            sender: Some(sender),
            apply,
            is_large: false,
        })
    }
}
