//! The links of a workload, of its pods, and of what they rest on.

use foregate_cluster::Lookup;
use foregate_model::kinds::network_policy::Direction;
use foregate_model::kinds::node::{Node, describe_not_ready};
use foregate_model::kinds::workload::Workload;
use foregate_model::values::remark::Cause;
use foregate_model::values::text::list;
use foregate_model::{Kind, ObjectRef};

use super::link::{Link, Part, Precision, State};
use super::platform::RIGHTS;
use super::trace::{SHOWN, Trace};
use crate::analysis::controller::ALB_CONTROLLER;
use crate::analysis::health::problem::{PodProblem, PodProblemKind};
use crate::analysis::health::{Health, secrets, state_of};
use crate::analysis::reachability::AppliedPolicies;
use crate::analysis::service_calls::ServiceCall;
use crate::rules::rule_names;

/// How many Services lie between the question and the last whose own addresses are followed.
const REMOVES: usize = 3;

impl<'a> Trace<'a> {
    pub fn workload(&mut self, workload: &'a Workload) {
        if self.remove > 0 && Health::counted(workload, self.view).ready > 0 {
            // A dependency need only serve.
            if self.visit(workload.id(), 0) {
                let link = link_of(&Health::counted(workload, self.view), State::Ok);
                self.under(link, |trace| trace.dependencies(workload));
            }
        } else {
            self.examined(workload, |link| link, |_| {});
        }
    }

    pub fn workload_with_its_traffic(&mut self, workload: &'a Workload) {
        self.examined(
            workload,
            |link| link,
            |trace| {
                trace.need(&[Kind::Service], workload.namespace());
                // A workload that is meant to be idle is not broken by its empty Services.
                let has_traffic = workload.serves() && workload.replicas() > 0;
                let services =
                    trace.view.services_selecting(workload.namespace(), workload.pod_labels()).filter(|_| has_traffic);
                for service in services.take(SHOWN) {
                    trace.service_with_its_routes(service);
                }
            },
        );
    }

    /// What many depend on, and is looked into only when it is down.
    pub fn shared(&mut self, workload: &'a Workload, role: &str) {
        let health = Health::counted(workload, self.view);
        let with_role = |link: Link| Link { detail: format!("is {role}, and {}", link.detail), ..link };
        if health.ready == 0 {
            let stopped = |link| Link {
                state: State::Broken,
                cure: Some((Precision::Cause, format!("scale {} up", workload.id()))),
                ..link
            };
            let is_stopped = health.wanted == 0 && workload.kind != Kind::DaemonSet;
            self.examined(workload, |link| with_role(if is_stopped { stopped(link) } else { link }), |_| {});
        } else if self.visit(workload.id(), 0) {
            self.add(with_role(link_of(&health, State::Ok)));
        }
    }

    fn examined(&mut self, workload: &'a Workload, edit: impl FnOnce(Link) -> Link, more: impl FnOnce(&mut Self)) {
        if !self.visit(workload.id(), 0) {
            return;
        }
        self.need(&[Kind::Pod, Kind::Event, Kind::ReplicaSet, Kind::Job, Kind::Node], workload.namespace());
        let health = Health::of(workload, self.view);
        let is_done = workload.runs_to_its_end() && health.problems.is_empty();
        let state = if health.ready >= health.wanted || is_done { State::Ok } else { State::Unknown };
        let is_unplaced = health.problems.iter().any(|each| each.pod.node.is_empty());
        // What keeps pods from a node, or from starting on it, may lie in any namespace.
        if is_unplaced {
            self.need(&[Kind::Pod, Kind::Deployment], "");
            self.need(&[Kind::ConfigMap], "kube-system");
        }
        if !health.problems.is_empty() {
            self.need(&[Kind::DaemonSet], "");
            self.need(&Kind::WORKLOADS, workload.namespace());
        }
        if health.problems.iter().any(|each| each.has(Cause::AbsentSetting)) {
            self.need_makers(workload.namespace());
        }
        // Whoever opens a readiness gate has the right to write the status of pods.
        if health.with(PodProblemKind::Gate).next().is_some() {
            self.need(&RIGHTS, "");
        }
        self.under(edit(link_of(&health, state).judged(Part::default())), |trace| {
            trace.pods(&health);
            if state != State::Ok {
                trace.subnets(workload);
                trace.unready_nodes();
                for name in secrets::required_by(workload) {
                    trace.late_secret(workload.namespace(), name);
                }
            }
            if is_unplaced {
                trace.pools_of(workload);
            }
            let of_pods = health.problems.iter().flat_map(|each| &each.pod.claims).map(String::as_str);
            let is_awaited = health.with(PodProblemKind::Claim).next().is_some();
            for name in workload.pod().claim_names().chain(of_pods) {
                trace.claim(workload.namespace(), name, is_awaited);
            }
            if health.with(PodProblemKind::Gate).any(|gate| gate.said.contains("elbv2.k8s.aws")) {
                trace.controller(ALB_CONTROLLER, None);
            }
            trace.dependencies(workload);
            trace.dns(workload);
            more(trace);
        });
    }

    /// One for each trouble, and then others.
    fn pods(&mut self, health: &Health<'a>) {
        let workload = health.workload;
        let namespace = health.workload.namespace();
        for problem in &health.problems {
            if self.visit(problem.pod.id.clone(), 1) {
                let link = self.link_of_problem(problem);
                self.under(link, |trace| {
                    let container =
                        workload.pod().all_containers().find(|(_, each)| each.name == problem.container_name());
                    if let (PodProblemKind::ImagePull, Some((_, container))) = (problem.kind, container) {
                        trace.add(Link::new(
                            ObjectRef::outside("Image", &container.image),
                            State::Broken,
                            "cannot be pulled",
                        ));
                    }
                    trace.node(&problem.pod.node, problem.kind == PodProblemKind::NodeLost);
                });
            }
        }
        let own = self
            .cluster
            .pods
            .named_in(namespace)
            .filter(|(_, shape, _)| shape.belongs_to(workload) && !shape.terminating);
        let others = own.filter(|(_, shape, _)| shape.ready || health.problems.is_empty());
        for (name, shape, node) in others.take(SHOWN.saturating_sub(health.problems.len())) {
            let id = ObjectRef::new(Kind::Pod, namespace, name);
            if workload.kind == Kind::Pod {
                self.node(node, false);
            } else if self.visit(id.clone(), 1) {
                let (state, detail) =
                    if shape.ready { (State::Ok, "is ready") } else { (State::Unknown, "is starting") };
                self.under(Link::new(id, state, detail), |trace| trace.node(node, false));
            }
        }
    }

    fn link_of_problem(&self, problem: &PodProblem) -> Link {
        let id = problem.pod.id.clone();
        // Without the nodes no rule can say more than the scheduler does.
        if problem.kind == PodProblemKind::Unschedulable && !self.cluster.knowledge.knows(Kind::Node) {
            let detail = format!("is Pending: {}", problem.said);
            return Link::broken(id, detail, Precision::Symptom, problem.cure_from_scheduler());
        }
        let state = if problem.is_fault() { State::Broken } else { State::Unknown };
        Link::new(id, state, state_of(problem.pod, problem.container))
    }

    fn node(&mut self, name: &str, is_to_blame: bool) {
        let id = ObjectRef::new(Kind::Node, "", name);
        if !name.is_empty() && self.visit(id.clone(), 0) {
            self.add(match self.view.node(name) {
                Lookup::Found(node) if is_to_blame => link_of_node(node).judged(Part::default()),
                Lookup::Found(node) => link_of_node(node),
                Lookup::Absent => Link::new(id, State::Unknown, "is gone"),
                Lookup::Unknown => Link::unseen(id),
            });
        }
    }

    /// They are shown only if the scheduler's model says that the pods wait for them.
    fn unready_nodes(&mut self) {
        for node in self.cluster.pods.nodes().filter(|node| node.not_ready().is_some()).take(SHOWN) {
            if !self.has_visited(ObjectRef::of(Kind::Node, &node.metadata), 0) {
                self.add(Link {
                    blamed_by: rule_names!["schedule/nodes-unavailable"],
                    ..link_of_node(node).judged(Part::default())
                });
            }
        }
    }

    /// `is_awaited` says that its being unbound is a fault.
    pub fn claim(&mut self, namespace: &str, name: &str, is_awaited: bool) {
        let id = ObjectRef::new(Kind::PersistentVolumeClaim, namespace, name);
        if !self.visit(id.clone(), 0) {
            return;
        }
        self.need(&[Kind::PersistentVolumeClaim, Kind::Event], namespace);
        let link = match self.view.claims().get(namespace, name) {
            Lookup::Found(claim) if claim.status.phase == "Bound" => {
                Link::new(id, State::Ok, format!("is bound to {}", claim.spec.volume_name))
            }
            Lookup::Found(claim) => {
                let refusal = crate::analysis::health::why_unbound(claim, self.view).filter(|_| is_awaited);
                match refusal {
                    Some(why) => Link::broken(
                        id,
                        why,
                        Precision::Consequence,
                        "correct what its Event names, in the claim, its class or its driver",
                    ),
                    None => Link {
                        blamed_by: rule_names!["reference/claim-binding", "reference/storage-class"],
                        ..Link::new(id, State::Unknown, "is not bound")
                    },
                }
                .judged(Part::default())
            }
            Lookup::Absent => {
                Link::broken(id, "does not exist", Precision::Consequence, "create the claim, or name another")
            }
            Lookup::Unknown => Link::unseen(id),
        };
        self.add(link);
    }

    /// The policies around it, and the Services that its settings name.
    fn dependencies(&mut self, workload: &'a Workload) {
        self.need(&[Kind::NetworkPolicy, Kind::ConfigMap], workload.namespace());
        for applied in [Direction::Ingress, Direction::Egress]
            .into_iter()
            .filter_map(|way| AppliedPolicies::around(workload, way, self.view))
            .collect::<Vec<_>>()
        {
            // A network plugin must enforce them.
            self.need(&[Kind::DaemonSet], "");
            for policy in applied.policies.iter().take(SHOWN) {
                let id = ObjectRef::of(Kind::NetworkPolicy, &policy.metadata);
                if self.visit(id.clone(), 0) {
                    self.add(Link::new(id, State::Ok, "selects its pods"));
                }
            }
        }
        for dial in
            ServiceCall::all_of(workload, self.view).into_iter().filter(|_| self.remove < REMOVES).collect::<Vec<_>>()
        {
            let id = ObjectRef::new(Kind::Service, dial.namespace(), &dial.address.service);
            self.need(&[Kind::Service], dial.namespace());
            self.as_dependency(|trace| match dial.service(trace.view) {
                Lookup::Found(service)
                    if workload.pod_labels().includes(&service.spec.selector)
                        && service.selects_pods()
                        && dial.namespace() == workload.namespace() => {}
                Lookup::Found(service) => trace.service(service, dial.port_of(service)),
                Lookup::Absent if dial.address.is_qualified && trace.visit(id.clone(), 0) => {
                    let detail = format!("does not exist, and {} names it", dial.origin());
                    trace.add(Link::broken(
                        id,
                        detail,
                        Precision::Cause,
                        format!("create it, or correct {}", dial.origin()),
                    ));
                }
                Lookup::Unknown if trace.visit(id.clone(), 0) => trace.add(Link::unseen(id)),
                _ => {}
            });
        }
    }
}

fn link_of(health: &Health, state: State) -> Link {
    let workload = health.workload;
    let pods = match workload.kind {
        Kind::Job if workload.is_finished() => "has ended".to_owned(),
        Kind::Job | Kind::CronJob => format!("has {} pods", health.present),
        _ if health.wanted == 0 && health.present == 0 => "is at zero replicas".to_owned(),
        _ => format!("has {} of {} pods ready", health.ready, health.wanted),
    };
    Link::new(
        workload.id(),
        state,
        format!("{pods}, of {}", list(workload.pod().containers.iter().map(|each| &each.image))),
    )
}

pub(super) fn link_of_node(node: &Node) -> Link {
    let id = ObjectRef::of(Kind::Node, &node.metadata);
    match node.not_ready() {
        Some(ready) => Link::new(id, State::Unknown, format!("is {}", describe_not_ready(ready))),
        None => Link::new(id, State::Ok, "is ready"),
    }
}
