//! The links that lie in AWS: load balancers, target groups, security groups and subnets.

use foregate_model::kinds::service::Service;
use foregate_model::kinds::workload::Workload;
use foregate_model::values::text::list;
use foregate_model::{Kind, ObjectRef};

use super::link::{Link, Precision, State};
use super::trace::{SHOWN, Trace};
use crate::analysis::alb::owner::Alb;
use crate::analysis::controller::ALB_CONTROLLER;
use crate::analysis::health::targets::Targets;
use crate::analysis::placement::scheduling;
use crate::rules::rule_names;

pub(super) const TARGET_GROUP: &str = "TargetGroup";
pub(super) const LOAD_BALANCER: &str = "LoadBalancer";

impl<'a> Trace<'a> {
    pub fn alb(&mut self, alb: &Alb<'a>) {
        let ingress = alb.ingress;
        let network = self.cluster.aws_networks().all().next();
        let existing = network.and_then(|network| network.load_balancer(ingress.status.hostname(), &alb.owner_tag()));
        let name = existing.map(|each| each.name.as_str()).or(ingress.status.hostname());
        let id =
            ObjectRef::outside(LOAD_BALANCER, &name.map_or_else(|| format!("of {}", alb.owner_tag()), str::to_owned));
        if !self.visit(id.clone(), 0) {
            return;
        }
        let link = match existing {
            Some(existing) => {
                let scheme = if existing.is_public { "internet-facing" } else { "internal" };
                Link::new(
                    id,
                    State::Ok,
                    format!("is {scheme} in {}, with {}", list(&existing.zones), list(&existing.security_groups)),
                )
            }
            None if ingress.status.is_served() => Link::new(id, State::Ok, "is the Ingress's address"),
            None if ingress.metadata.creation_timestamp.is_none() => {
                Link::new(id, State::Unknown, "has no address in the cluster's file")
            }
            None => {
                Link::broken(id, "has no address", Precision::Consequence, "give a new load balancer a few minutes")
            }
        };
        self.under(link, |trace| trace.controller(if alb.is_auto_mode { "" } else { ALB_CONTROLLER }, None));
    }

    pub fn target_groups(&mut self, service: &'a Service) {
        if !self.cluster.aws_networks().is_empty() {
            self.need(&[Kind::TargetGroupBinding, Kind::Ingress], &service.metadata.namespace);
        }
        for targets in Targets::in_front_of(service, self.view) {
            let id = ObjectRef::outside(TARGET_GROUP, &targets.group.name);
            if !self.visit(id.clone(), 0) {
                continue;
            }
            let Some(all) = targets.registered() else {
                self.add(Link::new(id, State::Unknown, "has targets whose health was not read"));
                continue;
            };
            let healthy = all.iter().filter(|each| each.is_healthy()).count();
            let example = all
                .iter()
                .find(|each| !each.is_healthy())
                .map(|each| format!("; {}", each.describe()))
                .unwrap_or_default();
            let detail = format!("has {healthy} of {} targets healthy{example}", all.len());
            let link = match healthy {
                0 => Link::broken(
                    id,
                    detail,
                    Precision::Consequence,
                    "give new targets time to pass their health checks",
                ),
                _ => Link::new(id, State::Ok, detail),
            };
            self.under(link, |trace| {
                trace.need(&[Kind::Node, Kind::Pod], &service.metadata.namespace);
                for passage in targets.passages(trace.view).into_iter().take(2 * SHOWN) {
                    let id = ObjectRef::outside("SecurityGroup", &passage.groups.join(", "));
                    let from = &targets.balancer.name;
                    trace.add(match (passage.is_open, healthy) {
                        (true, _) => Link::new(id, State::Ok, format!("lets {from} reach port {}", passage.port)),
                        (false, 0) => {
                            Link::new(id, State::Broken, format!("has no rule for {from} on port {}", passage.port))
                        }
                        (false, _) => {
                            Link::new(id, State::Unknown, format!("has no rule for {from} on port {}", passage.port))
                        }
                    });
                }
            });
        }
    }

    /// Those of the Fargate profile that takes a workload's pods.
    pub fn subnets(&mut self, workload: &'a Workload) {
        let Some(network) = self.cluster.aws_networks().all().next() else { return };
        for subnet in scheduling::pending_pod(workload, self.view).fargate.iter().flat_map(|profile| &profile.subnets) {
            let id = ObjectRef::outside("Subnet", subnet);
            let table = network.sure_route_table(subnet);
            let way_out = table.and_then(|table| table.outward_routes().next()).map(|route| route.target.as_str());
            let link = match (table, way_out) {
                (None, _) => Link::unseen(id),
                (Some(table), Some(target)) if !target.starts_with("igw-") => {
                    Link::new(id, State::Ok, format!("has a way out in {}, through {target}", table.id))
                }
                (Some(table), _) => Link {
                    blamed_by: rule_names!["aws/fargate-egress"],
                    ..Link::new(id, State::Unknown, format!("has no route to a NAT gateway in {}", table.id))
                },
            };
            self.add(link);
        }
    }
}
