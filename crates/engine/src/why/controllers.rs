//! The links of what the whole cluster shares: the controller of a class, and DNS.

use foregate_cluster::Lookup;
use foregate_model::kinds::workload::Workload;
use foregate_model::{Kind, ObjectRef};

use super::link::{Link, Part, State};
use super::trace::{SHOWN, Trace};
use crate::analysis::controller::{ALB_CONTROLLER, Controller};
use crate::analysis::gateway::parent::Parent;
use crate::analysis::health::Health;
use crate::analysis::shared_parts::{GATEWAY_LABELS, proxies_of, uses_cluster_dns};

const RUNNERS: [Kind; 2] = [Kind::Deployment, Kind::DaemonSet];

impl<'a> Trace<'a> {
    /// `name` is the one that a class gives it, or is empty.
    pub fn controller(&mut self, name: &str, gateway: Option<Parent>) {
        if name.is_empty() || name.starts_with("eks.amazonaws.com/") {
            return;
        }
        let is_aws = name == ALB_CONTROLLER || name.starts_with("gateway.k8s.aws/");
        let mut found = Vec::new();
        // Every namespace is searched only if the usual one has none.
        for namespace in ["kube-system", ""] {
            let is_read = self.need(&RUNNERS, namespace);
            found = self.runners_of(name, is_aws, gateway);
            if !found.is_empty() || !is_read {
                break;
            }
        }
        // Of several that may be the one, any that is up gets the benefit of the doubt.
        let is_up = |each: &&Workload| Health::counted(each, self.view).ready > 0;
        let chosen = found.iter().copied().find(is_up).or(found.first().copied());
        let Some(workload) = chosen else {
            if self.visit(ObjectRef::outside("Controller", name), 0) {
                self.add(Link::new(
                    ObjectRef::outside("Controller", name),
                    State::Unknown,
                    "is not seen to run in the cluster",
                ));
            }
            return;
        };
        self.need(if is_aws { &[] } else { &[Kind::Service] }, workload.namespace());
        self.proxy(workload, "the controller");
    }

    /// A workload that carries the traffic of many routes, with its load balancers.
    pub fn proxy(&mut self, workload: &'a Workload, role: &str) {
        self.as_dependency(|trace| {
            let services = trace.view.services_selecting(workload.namespace(), workload.pod_labels());
            let fronts: Vec<_> = services.filter(|each| each.is_load_balancer()).collect();
            trace.fronts.push(fronts.clone());
            for front in fronts.into_iter().take(SHOWN) {
                if trace.visit(front.id(), 0) {
                    let link = trace.link_of_service(front, None).judged(Part::default());
                    trace.under(link, |trace| trace.target_groups(front));
                }
            }
            trace.shared(workload, role);
        });
    }

    fn runners_of(&self, name: &str, is_aws: bool, gateway: Option<Parent>) -> Vec<&'a Workload> {
        let view = self.view;
        let is_made_for = |each: &&Workload, gateway: Parent| {
            each.serves()
                && GATEWAY_LABELS.iter().any(|key| each.pod_labels().value(key) == Some(&gateway.object.metadata.name))
        };
        let own = gateway
            .into_iter()
            .flat_map(|gateway| self.cluster.workloads().all().filter(move |each| is_made_for(each, gateway)));
        let mut found: Vec<&Workload> = match name {
            _ if is_aws => Controller::all_of_load_balancers(view).map(|each| each.workload).collect(),
            _ => own.chain(proxies_of(name, view)).collect(),
        };
        found.sort_by_cached_key(|each| each.id());
        found
    }

    /// Where there is no such Service, the nodes may answer by themselves, as with EKS Auto Mode.
    pub fn dns(&mut self, client: &Workload) {
        let id = ObjectRef::new(Kind::Service, "kube-system", "kube-dns");
        if !uses_cluster_dns(client) || !self.visit(id.clone(), 0) {
            return;
        }
        self.need(&[Kind::Service, Kind::Deployment, Kind::DaemonSet], &id.namespace);
        match self.view.services().get(&id.namespace, &id.name) {
            Lookup::Found(service) => {
                let servers =
                    self.view.workloads_matching(&id.namespace, &service.spec.selector).filter(|each| each.serves());
                if let Some(server) = servers.max_by_key(|each| Health::counted(each, self.view).ready) {
                    self.as_dependency(|trace| trace.shared(server, "the cluster's DNS"));
                }
            }
            Lookup::Unknown => self.add(Link::unseen(id)),
            Lookup::Absent => {}
        }
    }
}
