//! How many endpoints a Service has, as its EndpointSlices tell.

use std::collections::BTreeMap;

use foregate_cluster::View;
use foregate_cluster::indexes::IndexKey;
use foregate_model::Kind;
use foregate_model::kinds::service::{Service, ServicePort};

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Endpoints {
    pub ready: usize,
    pub all: usize,
}

impl Endpoints {
    /// Those of one port, or of any. `None` if no slice is to be seen.
    pub fn of(service: &Service, port: Option<&ServicePort>, view: View) -> Option<Self> {
        let namespace = &service.metadata.namespace;
        let name = &service.metadata.name;
        // A dual-stack Service lists each pod once for each family.
        let mut families: BTreeMap<&str, Self> = BTreeMap::new();
        for slice in
            view.endpoint_slices().indexed_in(namespace, IndexKey::of_reference(Kind::Service, namespace, name))
        {
            let sum = families.entry(&slice.address_type).or_default();
            if port.is_none_or(|port| slice.ports.iter().any(|own| own.name == port.name)) {
                sum.ready += slice.endpoints.iter().filter(|each| each.conditions.ready != Some(false)).count();
                sum.all += slice.endpoints.len();
            }
        }
        families.into_values().max().filter(|_| !view.lacks_statuses())
    }
}
