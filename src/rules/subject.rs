//! The object under judgement, with what several rules need worked out once, and how checks are given it.

use super::Context;
use crate::analysis::alb::group::Group;
use crate::analysis::alb::owner::Alb;
use crate::analysis::alb::targets::Target;
use crate::analysis::backends::Backends;
use crate::analysis::gateway::{attachment::Attached, parent::Parent};
use crate::analysis::health::Health;
use crate::analysis::nlb::Nlb;
use crate::analysis::pods::Pods;
use crate::analysis::route::Route;
use crate::analysis::scaling::Scaling;
use crate::analysis::settings::Settings;
use crate::cluster::View;
use crate::cluster::record::Remembered;
use crate::model::ingress::Ingress;
use crate::model::service::Service;
use crate::model::{Kind, Object};
use crate::scheduler::eviction::{Fate, Fates};

/// How many are looked at for ALBs.
const INGRESSES_OF_A_SERVICE: usize = 8;

pub struct Subject<'a> {
    object: &'a Object,
    view: View<'a>,
    pods: Option<Pods<'a>>,
    backends: Remembered<Vec<Backends<'a>>>,
    alb: Remembered<Option<Alb<'a>>>,
    group: Remembered<Group<'a>>,
    targets: Remembered<Vec<Target<'a>>>,
    albs_in_front: Remembered<Vec<Alb<'a>>>,
    nlb: Remembered<Option<Nlb<'a>>>,
    attached: Remembered<Option<Attached<'a>>>,
    health: Remembered<Health<'a>>,
    fates: Option<&'a Fates>,
}

impl<'a> Subject<'a> {
    pub fn new(object: &'a Object, view: View<'a>, settings: &'a Settings, fates: Option<&'a Fates>) -> Self {
        let pods = object.as_workload().map(|workload| Pods::new(workload, view, settings));
        Self {
            object,
            view,
            pods,
            backends: Remembered::default(),
            alb: Remembered::default(),
            group: Remembered::default(),
            targets: Remembered::default(),
            albs_in_front: Remembered::default(),
            nlb: Remembered::default(),
            attached: Remembered::default(),
            health: Remembered::default(),
            fates,
        }
    }

    /// Runs the check if the Ingress becomes an ALB, which then qualifies the findings.
    fn check_alb(&self, ingress: &'a Ingress, context: &mut Context, check: impl FnOnce(&Alb<'a>, &mut Context)) {
        if let Some(alb) = self.view.remembered(&self.alb, || Alb::of(ingress, self.view)) {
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
    /// Each way from the object to a Service.
    Route(fn(Route, &mut Context)),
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
    /// Any other kind.
    Kind(Kind, fn(&Object, &mut Context)),
    /// An object of any kind that the checked files hold.
    Written(fn(&Object, &mut Context)),
    /// A workload that exists, with what has become of its pods. For audits only.
    Running(fn(&Health, &mut Context)),
    /// Any other object that exists. For audits only.
    Status(&'static [Kind], fn(&Object, &mut Context)),
    /// A workload that loses pods. For `whatif` only.
    Evicted(fn(&Fate, &mut Context)),
    /// A Service whose pods may all go. For `whatif` only.
    Darkened(fn(&Service, &Fates, &mut Context)),
}

impl On {
    pub fn judges(&self, kind: Kind) -> bool {
        match self {
            Self::Workload(_) | Self::Running(_) | Self::Evicted(_) => kind.is_workload(),
            Self::Status(kinds, _) => kinds.contains(&kind),
            Self::Service(_) | Self::Behind(_) | Self::Darkened(_) | Self::Nlb(_) => kind == Kind::Service,
            Self::Ingress(_) | Self::Route(_) | Self::Alb(_) | Self::Group(_) | Self::Targets(_) => {
                kind == Kind::Ingress
            }
            Self::Backends(_) => kind.is_workload() || kind == Kind::Service,
            Self::Scaling(_) => {
                matches!(kind, Kind::HorizontalPodAutoscaler | Kind::ScaledObject | Kind::VerticalPodAutoscaler)
            }
            Self::Attached(_) => kind.is_gateway_route(),
            Self::Listeners(_) => matches!(kind, Kind::Gateway | Kind::ListenerSet),
            Self::Kind(own, _) => kind == *own,
            Self::Written(_) => true,
        }
    }

    pub fn needs_file(&self) -> bool {
        matches!(self, Self::Written(_))
    }

    pub fn needs_fates(&self) -> bool {
        matches!(self, Self::Evicted(_) | Self::Darkened(_))
    }

    pub fn needs_status(&self) -> bool {
        matches!(self, Self::Running(_) | Self::Status(..))
    }

    pub fn check(&self, subject: &Subject, context: &mut Context) {
        let view = subject.view;
        match (self, subject.object, &subject.pods) {
            (Self::Workload(check), _, Some(pods)) => check(pods, context),
            (Self::Service(check), Object::Service(service), _) => check(service, context),
            (Self::Ingress(check), Object::Ingress(ingress), _) => check(ingress, context),
            (Self::Backends(check), object, _) => {
                let all = view.remembered(&subject.backends, || Backends::around(object, view));
                all.iter().for_each(|backends| check(backends, context));
            }
            (Self::Route(check), object, _) => {
                for route in Route::all_of(object) {
                    if !context.is_full() {
                        check(route, context);
                    }
                }
            }
            (Self::Alb(check), Object::Ingress(ingress), _) => subject.check_alb(ingress, context, check),
            (Self::Group(check), Object::Ingress(ingress), _) => subject.check_alb(ingress, context, |alb, context| {
                check(view.remembered(&subject.group, || alb.group(view)), context);
            }),
            (Self::Targets(check), Object::Ingress(ingress), _) => {
                subject.check_alb(ingress, context, |alb, context| {
                    check(alb, view.remembered(&subject.targets, || alb.targets(view)).as_slice(), context);
                })
            }
            (Self::Behind(check), Object::Service(service), _) => {
                let in_front = || {
                    view.ingresses_routing_to(service)
                        .take(INGRESSES_OF_A_SERVICE)
                        .filter_map(|each| Alb::of(each, view))
                        .collect()
                };
                view.remembered(&subject.albs_in_front, in_front).iter().for_each(|alb| check(service, alb, context));
            }
            (Self::Nlb(check), Object::Service(service), _) => {
                if let Some(nlb) = view.remembered(&subject.nlb, || Nlb::of(service, view, context.stored())) {
                    check(nlb, context);
                    context.qualify(|finding| nlb.qualified(finding, view));
                }
            }
            (Self::Attached(check), object, _) => {
                let attach = || Some(Attached::of(object.kind(), object.as_gateway_route()?, view));
                view.remembered(&subject.attached, attach).iter().for_each(|route| check(route, context));
            }
            (Self::Scaling(check), object, _) => {
                Scaling::of(object).into_iter().for_each(|scaling| check(scaling, context))
            }
            (Self::Listeners(check), object, _) => {
                Parent::of(object).into_iter().for_each(|parent| check(parent, context))
            }
            (Self::Evicted(check), object, _) => {
                subject.fates.and_then(|all| all.get(&object.id())).into_iter().for_each(|fate| check(fate, context))
            }
            (Self::Darkened(check), Object::Service(service), _) => {
                subject.fates.into_iter().for_each(|all| check(service, all, context))
            }
            (Self::Running(check), _, Some(pods)) => {
                check(view.remembered(&subject.health, || Health::of(pods.workload, view)), context);
            }
            (Self::Kind(_, check) | Self::Written(check) | Self::Status(_, check), object, _) => check(object, context),

            _ => {}
        }
    }
}
