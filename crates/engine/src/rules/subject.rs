//! The object under judgement, with what several rules need worked out once, and how checks are given it.

use foregate_cluster::View;
use foregate_cluster::record::CachedAnalysis;
use foregate_cluster::scheduler::eviction::{EvictionResult, EvictionResults};
use foregate_model::kinds::ingress::Ingress;
use foregate_model::kinds::service::Service;
use foregate_model::kinds::source_fault::{SourceFault, SourceFaultKind};
use foregate_model::kinds::upgrade::Upgrade;
use foregate_model::{Kind, Object};

use super::{Context, Phase};
use crate::analysis::alb::group::Group;
use crate::analysis::alb::owner::Alb;
use crate::analysis::alb::targets::Target;
use crate::analysis::backends::Backends;
use crate::analysis::gateway::attachment::Attached;
use crate::analysis::gateway::parent::Parent;
use crate::analysis::health::Health;
use crate::analysis::health::unfinished::Unfinished;
use crate::analysis::nlb::Nlb;
use crate::analysis::order::Order;
use crate::analysis::outage::is_on_the_way;
use crate::analysis::pods::Pods;
use crate::analysis::route::Route;
use crate::analysis::scaling::Scaling;
use crate::analysis::settings::Settings;

/// How many are looked at for ALBs.
const INGRESSES_OF_A_SERVICE: usize = 8;

pub struct Subject<'a> {
    object: &'a Object,
    view: View<'a>,
    pods: Option<Pods<'a>>,
    backends: CachedAnalysis<Vec<Backends<'a>>>,
    alb: CachedAnalysis<Option<Alb<'a>>>,
    group: CachedAnalysis<Group<'a>>,
    targets: CachedAnalysis<Vec<Target<'a>>>,
    albs_in_front: CachedAnalysis<Vec<Alb<'a>>>,
    nlb: CachedAnalysis<Option<Nlb<'a>>>,
    attached: CachedAnalysis<Option<Attached<'a>>>,
    health: CachedAnalysis<Health<'a>>,
    order: CachedAnalysis<Option<Order<'a>>>,
    eviction_results: Option<&'a EvictionResults>,
}

impl<'a> Subject<'a> {
    pub fn new(
        object: &'a Object,
        view: View<'a>,
        settings: &'a Settings,
        eviction_results: Option<&'a EvictionResults>,
    ) -> Self {
        let pods = object.as_workload().map(|workload| Pods::new(workload, view, settings));
        Self {
            object,
            view,
            pods,
            backends: CachedAnalysis::default(),
            alb: CachedAnalysis::default(),
            group: CachedAnalysis::default(),
            targets: CachedAnalysis::default(),
            albs_in_front: CachedAnalysis::default(),
            nlb: CachedAnalysis::default(),
            attached: CachedAnalysis::default(),
            health: CachedAnalysis::default(),
            order: CachedAnalysis::default(),
            eviction_results,
        }
    }

    /// Runs the check if the Ingress becomes an ALB, which then qualifies the findings.
    fn check_alb(&self, ingress: &'a Ingress, context: &mut Context, check: impl FnOnce(&Alb<'a>, &mut Context)) {
        if let Some(alb) = self.view.cached(&self.alb, || Alb::of(ingress, self.view)) {
            check(alb, context);
            context.qualify(|finding| alb.qualified(finding));
        }
    }
}

/// A check of one sort of object.
pub enum On {
    Workload(fn(&Pods, &mut Context)),
    Service(fn(&Service, &mut Context)),
    Ingress(fn(&Ingress, &mut Context)),
    /// A Service with its workloads, whichever of them is judged.
    Backends(fn(&Backends, &mut Context)),
    /// Each way from an object of these kinds to a Service.
    Route(&'static [Kind], fn(Route, &mut Context)),
    /// An Ingress that becomes an ALB.
    Alb(fn(&Alb, &mut Context)),
    /// The same, with the other members of its IngressGroup.
    Group(fn(&Group, &mut Context)),
    /// The same, with its target groups.
    Targets(fn(&Alb, &[Target], &mut Context)),
    /// A Service, with each ALB that routes to it.
    Behind(fn(&Service, &Alb, &mut Context)),
    /// A Service that becomes a load balancer on AWS.
    Nlb(fn(&Nlb, &mut Context)),
    /// A route of the Gateway API, with the listeners that it attaches to.
    Attached(fn(&Attached, &mut Context)),
    /// A Gateway or a ListenerSet.
    Listeners(fn(Parent, &mut Context)),
    /// An autoscaler of any of the three kinds.
    Scaling(fn(Scaling, &mut Context)),
    /// A Certificate or an Ingress that asks an ACME issuer for names.
    Order(fn(&Order, &mut Context)),
    /// Any other kind.
    Kind(Kind, fn(&Object, &mut Context)),
    /// An object of any kind that has a row.
    Declared(fn(&Object, &mut Context)),
    /// An object of any kind that the checked files hold.
    Manifest(fn(&Object, &mut Context)),
    /// Each fault of one kind in a repository's own files.
    Source(SourceFaultKind, fn(&SourceFault, &mut Context)),
    /// A workload that exists, with what has become of its pods. For audits only.
    Running(fn(&Health, &mut Context)),
    /// Any other object that exists. For audits only.
    Status(&'static [Kind], fn(&Object, &mut Context)),
    /// An object on which `wait` has given up. It is given as a stand-in, since it may not exist.
    Awaited(fn(&Unfinished, &mut Context)),
    /// An object between a client and its pods that is updated, scaled or deleted.
    Changed(fn(&Object, &mut Context)),
    /// An object of these kinds, or what `Upgrade::stand_ins` gives for `Other`. For `whatif --upgrade` only.
    Upgrade(&'static [Kind], fn(&Object, &Upgrade, &mut Context)),
    /// A workload that loses pods. For `whatif` only.
    Evicted(fn(&EvictionResult, &mut Context)),
    /// A Service whose pods may all go. For `whatif` only.
    Unserved(fn(&Service, &EvictionResults, &mut Context)),
}

impl On {
    pub(crate) fn judges(&self, kind: Kind) -> bool {
        match self {
            Self::Workload(_) | Self::Running(_) | Self::Evicted(_) => kind.is_workload(),
            Self::Status(kinds, _) | Self::Route(kinds, _) | Self::Upgrade(kinds, _) => kinds.contains(&kind),
            Self::Service(_) | Self::Behind(_) | Self::Unserved(_) | Self::Nlb(_) => kind == Kind::Service,
            Self::Ingress(_) | Self::Alb(_) | Self::Group(_) | Self::Targets(_) => kind == Kind::Ingress,
            Self::Backends(_) => kind.is_workload() || kind == Kind::Service,
            Self::Scaling(_) => {
                matches!(kind, Kind::HorizontalPodAutoscaler | Kind::ScaledObject | Kind::VerticalPodAutoscaler)
            }
            Self::Attached(_) => kind.is_gateway_route(),
            Self::Listeners(_) => matches!(kind, Kind::Gateway | Kind::ListenerSet),
            Self::Order(_) => matches!(kind, Kind::Certificate | Kind::Ingress),
            Self::Kind(own, _) => kind == *own,
            // The kinds that have only a row share the checks of `Other`.
            Self::Declared(_) => kind == Kind::Other || kind.row().is_some_and(|row| !row.needs.is_empty()),
            Self::Manifest(_) => true,
            Self::Changed(_) => is_on_the_way(kind),
            Self::Source(..) | Self::Awaited(_) => kind == Kind::Other,
        }
    }

    /// Whether it is also given each group of pods of a custom resource.
    pub(crate) fn judges_pod_groups(&self) -> bool {
        matches!(self, Self::Workload(_) | Self::Backends(_))
    }

    pub(crate) fn phase(&self) -> Phase {
        match self {
            Self::Manifest(_) => Phase::File,
            Self::Source(..) => Phase::Source,
            Self::Running(_) | Self::Status(..) => Phase::Status,
            Self::Awaited(_) => Phase::Wait,
            Self::Changed(_) => Phase::Change,
            Self::Upgrade(..) => Phase::Upgrade,
            Self::Evicted(_) | Self::Unserved(_) => Phase::Eviction,
            _ => Phase::Spec,
        }
    }

    pub fn check(&self, subject: &Subject, context: &mut Context) {
        let view = subject.view;
        match (self, subject.object, &subject.pods) {
            (Self::Workload(check), _, Some(pods)) => check(pods, context),
            (Self::Service(check), Object::Service(service), _) => check(service, context),
            (Self::Ingress(check), Object::Ingress(ingress), _) => check(ingress, context),
            (Self::Backends(check), object, _) => {
                let all = view.cached(&subject.backends, || Backends::around(object, view));
                for backends in all.iter() {
                    check(backends, context);
                }
            }
            (Self::Route(_, check), object, _) => {
                for route in Route::all_of(object) {
                    if !context.is_full() {
                        check(route, context);
                    }
                }
            }
            (Self::Alb(check), Object::Ingress(ingress), _) => subject.check_alb(ingress, context, check),
            (Self::Group(check), Object::Ingress(ingress), _) => subject.check_alb(ingress, context, |alb, context| {
                check(view.cached(&subject.group, || alb.group(view)), context);
            }),
            (Self::Targets(check), Object::Ingress(ingress), _) => {
                subject.check_alb(ingress, context, |alb, context| {
                    check(alb, view.cached(&subject.targets, || alb.targets(view)).as_slice(), context);
                })
            }
            (Self::Behind(check), Object::Service(service), _) => {
                let in_front = || {
                    view.ingresses_routing_to(service)
                        .take(INGRESSES_OF_A_SERVICE)
                        .filter_map(|each| Alb::of(each, view))
                        .collect()
                };
                for alb in view.cached(&subject.albs_in_front, in_front).iter() {
                    check(service, alb, context);
                }
            }
            (Self::Nlb(check), Object::Service(service), _) => {
                if let Some(nlb) = view.cached(&subject.nlb, || Nlb::of(service, view, context.stored())) {
                    check(nlb, context);
                    context.qualify(|finding| nlb.qualified(finding, view));
                }
            }
            (Self::Attached(check), object, _) => {
                let attach = || Some(Attached::of(object.kind(), object.as_gateway_route()?, view));
                for route in view.cached(&subject.attached, attach).iter() {
                    check(route, context);
                }
            }
            (Self::Order(check), object, _) => {
                if let Some(order) = view.cached(&subject.order, || Order::of(object, view)) {
                    check(order, context);
                }
            }
            (Self::Scaling(check), object, _) => {
                if let Some(scaling) = Scaling::of(object) {
                    check(scaling, context);
                }
            }
            (Self::Listeners(check), object, _) => {
                if let Some(parent) = Parent::of(object) {
                    check(parent, context);
                }
            }
            (Self::Evicted(check), object, _) => {
                if let Some(eviction_result) = subject.eviction_results.and_then(|all| all.get(&object.id())) {
                    check(eviction_result, context);
                }
            }
            (Self::Unserved(check), Object::Service(service), _) => {
                if let Some(all) = subject.eviction_results {
                    check(service, all, context);
                }
            }
            (Self::Upgrade(_, check), object, _) => {
                if let Some(upgrade) = context.upgrade {
                    check(object, upgrade, context);
                }
            }
            (Self::Awaited(check), ..) => {
                if let Some(unfinished) = context.unfinished {
                    check(unfinished, context);
                }
            }
            (Self::Source(kind, check), object, _) => {
                let faults = object.meta().manifest.iter().flat_map(|manifest| &manifest.source_faults);
                for fault in faults.filter(|fault| fault.kind == *kind) {
                    check(fault, context);
                }
            }
            (Self::Running(check), _, Some(pods)) => {
                check(view.cached(&subject.health, || Health::of(pods.workload, view)), context);
            }
            (
                Self::Kind(_, check)
                | Self::Changed(check)
                | Self::Declared(check)
                | Self::Manifest(check)
                | Self::Status(_, check),
                object,
                _,
            ) => check(object, context),

            _ => {}
        }
    }
}
