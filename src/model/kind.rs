//! The kinds of object that Foregate reads.

use std::fmt;

macro_rules! kinds {
    ($($kind:ident $(as $name:literal)? $(($module:ident::$projection:ident) $(in $store:ident)?)?:
        $api_version:literal, $resource:literal, $scope:ident, $origin:ident, $when:ident, $dependents:ident, $revision:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Kind { $($kind),* }

        const ROWS: [Row; Kind::ALL.len()] = [$(Row {
            name: [$($name,)? stringify!($kind)][0],
            api_version: $api_version,
            resource: $resource,
            scope: Scope::$scope,
            origin: Origin::$origin,
            when: When::$when,
            dependents: Dependents::$dependents,
            revision: $revision,
        }),*];

        impl Kind {
            pub const ALL: &[Kind] = &[$(Kind::$kind),*];
        }
    };
}
super::table::with_kinds!(kinds);

struct Row {
    name: &'static str,
    api_version: &'static str,
    resource: &'static str,
    scope: Scope,
    origin: Origin,
    when: When,
    dependents: Dependents,
    revision: u32,
}

enum Scope {
    Namespace,
    Cluster,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// Every API server serves it.
    Core,
    /// Served only where a CRD or a feature is installed.
    Optional,
    /// Comes from files or AWS, never from the API server.
    Outside,
}

/// When a kind is read. `audit`, `snapshot` and `check --live` list all but those that are read on demand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum When {
    /// The server watches it, and trusts the watch while that is seen to be alive.
    Watched,
    /// Watched, and read again before the server acts on it, since an apply can change it.
    Confirmed,
    /// Confirmed where the server has been given the right, whose lack is no trouble.
    IfAllowed,
    ForAudits,
    /// Only if a flag or a file asks for it.
    OnDemand,
}

/// The objects that a change to a kind can break.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dependents {
    Nothing,
    /// Those of its namespace.
    Neighbours,
    /// Its neighbours, and the routes, Gateways and Services of every namespace, which share controllers and load balancers.
    Routes,
    Everything,
}

impl Kind {
    /// The kinds whose long-lived pods a Service is meant to select.
    pub const SERVING: [Kind; 6] = [
        Kind::Deployment,
        Kind::StatefulSet,
        Kind::DaemonSet,
        Kind::ReplicaSet,
        Kind::ReplicationController,
        Kind::Rollout,
    ];

    pub const WORKLOADS: [Kind; 9] = [
        Kind::Deployment,
        Kind::StatefulSet,
        Kind::DaemonSet,
        Kind::ReplicaSet,
        Kind::ReplicationController,
        Kind::Job,
        Kind::CronJob,
        Kind::Pod,
        Kind::Rollout,
    ];

    pub const GATEWAY_ROUTES: [Kind; 5] =
        [Kind::HTTPRoute, Kind::GRPCRoute, Kind::TLSRoute, Kind::TCPRoute, Kind::UDPRoute];

    /// Finds a kind by its group and name. Versions of one group differ too little to matter here.
    pub fn find(api_version: &str, name: &str) -> Option<Kind> {
        Self::in_group(group_of(api_version), name)
    }

    pub fn in_group(group: &str, name: &str) -> Option<Kind> {
        Self::ALL.iter().copied().find(|kind| kind.name() == name && kind.group() == group)
    }

    const fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    pub const fn name(self) -> &'static str {
        self.row().name
    }

    pub const fn api_version(self) -> &'static str {
        self.row().api_version
    }

    pub fn group(self) -> &'static str {
        group_of(self.api_version())
    }

    /// The name of the kind in URLs and RBAC.
    pub const fn resource(self) -> &'static str {
        self.row().resource
    }

    pub const fn is_namespaced(self) -> bool {
        matches!(self.row().scope, Scope::Namespace)
    }

    pub const fn origin(self) -> Origin {
        self.row().origin
    }

    pub const fn when(self) -> When {
        self.row().when
    }

    pub const fn dependents(self) -> Dependents {
        self.row().dependents
    }

    /// Of its projection, as snapshots record it.
    pub const fn revision(self) -> u32 {
        self.row().revision
    }

    /// Whether it is served, or not, by the API server's own version and flags, and not by a CRD.
    pub fn is_gated(self) -> bool {
        self.origin() == Origin::Optional && matches!(self.group(), "admissionregistration.k8s.io" | "resource.k8s.io")
    }

    pub fn is_workload(self) -> bool {
        Self::WORKLOADS.contains(&self)
    }

    pub fn is_gateway_route(self) -> bool {
        Self::GATEWAY_ROUTES.contains(&self)
    }

    /// Whether having read it shows that the user may see what is judged. A kind that is not served counts as read too.
    pub fn shows_access(self) -> bool {
        self.is_admitted() && self.origin() == Origin::Core
    }

    /// Whether rules read only a corner of it. The rest may hold secrets, and its operator may make objects for it.
    pub fn is_opaque(self) -> bool {
        matches!(self, Self::Middleware | Self::HTTPRouteFilter | Self::ListenerRuleConfiguration | Self::Application)
            || matches!(
                self,
                Self::Issuer | Self::ClusterIssuer | Self::SecretStore | Self::ClusterSecretStore | Self::ScaledObject
            )
            || matches!(self.group(), "monitoring.coreos.com" | "networking.istio.io")
            || matches!(self.group(), "kyverno.io" | "policies.kyverno.io" | "mutations.gatekeeper.sh")
    }

    /// Whether the webhook judges it.
    pub fn is_admitted(self) -> bool {
        match self {
            Self::Service | Self::Ingress | Self::Gateway | Self::ListenerSet => true,
            Self::BackendTLSPolicy | Self::TargetGroupBinding => true,
            Self::HorizontalPodAutoscaler
            | Self::ScaledObject
            | Self::VerticalPodAutoscaler
            | Self::PodDisruptionBudget => true,
            Self::Rollout => false,
            _ => self.is_workload() || self.is_gateway_route(),
        }
    }

    /// Those that the webhook is sent, and the workloads that it is not.
    pub fn holds_pods_or_routes(self) -> bool {
        self.is_admitted() || self.is_workload()
    }

    /// The kinds that an API server may serve.
    pub fn served() -> impl Iterator<Item = Kind> {
        Self::ALL.iter().copied().filter(|kind| kind.origin() != Origin::Outside)
    }

    /// The kinds that the server keeps a watch on.
    pub fn watched() -> impl Iterator<Item = Kind> {
        Self::ALL.iter().copied().filter(|kind| !matches!(kind.when(), When::ForAudits | When::OnDemand))
    }

    pub fn plural(self) -> String {
        match self.name() {
            name if name.ends_with("ss") => format!("{name}es"),
            name if name.ends_with('s') => name.to_owned(),
            name if name.ends_with("ay") => format!("{name}s"),
            name => name.strip_suffix('y').map_or_else(|| format!("{name}s"), |stem| format!("{stem}ies")),
        }
    }
}

pub fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

impl fmt::Display for Kind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.name())
    }
}
