//! The kinds of object that Foregate reads.

use std::fmt;

macro_rules! kinds {
    ($($kind:ident $(as $name:literal)?: $api_version:literal, $plural:literal, $scope:ident, $origin:ident;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Kind { $($kind),* }

        impl Kind {
            pub const ALL: &[Kind] = &[$(Kind::$kind),*];

            const fn row(self) -> (&'static str, &'static str, &'static str, Scope, Origin) {
                match self {
                    $(Kind::$kind => ([$($name,)? stringify!($kind)][0], $api_version, $plural, Scope::$scope, Origin::$origin)),*
                }
            }
        }
    };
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

kinds! {
    Deployment: "apps/v1", "deployments", Namespace, Core;
    StatefulSet: "apps/v1", "statefulsets", Namespace, Core;
    DaemonSet: "apps/v1", "daemonsets", Namespace, Core;
    ReplicaSet: "apps/v1", "replicasets", Namespace, Core;
    Job: "batch/v1", "jobs", Namespace, Core;
    CronJob: "batch/v1", "cronjobs", Namespace, Core;
    Pod: "v1", "pods", Namespace, Core;
    Rollout: "argoproj.io/v1alpha1", "rollouts", Namespace, Optional;
    ControllerRevision: "apps/v1", "controllerrevisions", Namespace, Core;
    Service: "v1", "services", Namespace, Core;
    Ingress: "networking.k8s.io/v1", "ingresses", Namespace, Core;
    IngressClass: "networking.k8s.io/v1", "ingressclasses", Cluster, Core;
    IngressClassParams: "elbv2.k8s.aws/v1beta1", "ingressclassparams", Cluster, Optional;
    AutoModeClassParams as "IngressClassParams": "eks.amazonaws.com/v1", "ingressclassparams", Cluster, Optional;
    TargetGroupBinding: "elbv2.k8s.aws/v1beta1", "targetgroupbindings", Namespace, Optional;
    NetworkPolicy: "networking.k8s.io/v1", "networkpolicies", Namespace, Core;
    Event: "v1", "events", Namespace, Core;
    Node: "v1", "nodes", Cluster, Core;
    Namespace: "v1", "namespaces", Cluster, Core;
    ConfigMap: "v1", "configmaps", Namespace, Core;
    Secret: "v1", "secrets", Namespace, Core;
    Certificate: "cert-manager.io/v1", "certificates", Namespace, Optional;
    ExternalSecret: "external-secrets.io/v1", "externalsecrets", Namespace, Optional;
    SealedSecret: "bitnami.com/v1alpha1", "sealedsecrets", Namespace, Optional;
    SecretProviderClass: "secrets-store.csi.x-k8s.io/v1", "secretproviderclasses", Namespace, Optional;
    ServiceAccount: "v1", "serviceaccounts", Namespace, Core;
    Role: "rbac.authorization.k8s.io/v1", "roles", Namespace, Core;
    RoleBinding: "rbac.authorization.k8s.io/v1", "rolebindings", Namespace, Core;
    ClusterRole: "rbac.authorization.k8s.io/v1", "clusterroles", Cluster, Core;
    ClusterRoleBinding: "rbac.authorization.k8s.io/v1", "clusterrolebindings", Cluster, Core;
    LimitRange: "v1", "limitranges", Namespace, Core;
    ResourceQuota: "v1", "resourcequotas", Namespace, Core;
    PriorityClass: "scheduling.k8s.io/v1", "priorityclasses", Cluster, Core;
    RuntimeClass: "node.k8s.io/v1", "runtimeclasses", Cluster, Core;
    PersistentVolume: "v1", "persistentvolumes", Cluster, Core;
    PersistentVolumeClaim: "v1", "persistentvolumeclaims", Namespace, Core;
    StorageClass: "storage.k8s.io/v1", "storageclasses", Cluster, Core;
    CSIDriver: "storage.k8s.io/v1", "csidrivers", Cluster, Core;
    DeviceClass: "resource.k8s.io/v1", "deviceclasses", Cluster, Optional;
    MutatingWebhookConfiguration: "admissionregistration.k8s.io/v1", "mutatingwebhookconfigurations", Cluster, Core;
    NodePool: "karpenter.sh/v1", "nodepools", Cluster, Optional;
    EC2NodeClass: "karpenter.k8s.aws/v1", "ec2nodeclasses", Cluster, Optional;
    NodeClass: "eks.amazonaws.com/v1", "nodeclasses", Cluster, Optional;
    ClusterConfig: "eksctl.io/v1alpha5", "clusterconfigs", Cluster, Outside;
    AwsNetwork: "foregate.dev/v1", "awsnetworks", Cluster, Outside;
}

impl Kind {
    /// The kinds whose long-lived pods a Service is meant to select.
    pub const SERVING: [Kind; 5] =
        [Kind::Deployment, Kind::StatefulSet, Kind::DaemonSet, Kind::ReplicaSet, Kind::Rollout];

    /// Finds a kind by its group and name. Versions of one group differ too little to matter here.
    pub fn find(api_version: &str, name: &str) -> Option<Kind> {
        Self::in_group(group_of(api_version), name)
    }

    pub fn in_group(group: &str, name: &str) -> Option<Kind> {
        Self::ALL.iter().copied().find(|kind| kind.name() == name && kind.group() == group)
    }

    pub const fn name(self) -> &'static str {
        self.row().0
    }

    pub const fn api_version(self) -> &'static str {
        self.row().1
    }

    pub fn group(self) -> &'static str {
        group_of(self.api_version())
    }

    /// The name of the kind in URLs and RBAC.
    pub const fn resource(self) -> &'static str {
        self.row().2
    }

    pub const fn is_namespaced(self) -> bool {
        matches!(self.row().3, Scope::Namespace)
    }

    pub const fn origin(self) -> Origin {
        self.row().4
    }

    /// Whether the webhook judges it.
    pub const fn is_admitted(self) -> bool {
        use Kind::{CronJob, DaemonSet, Deployment, Ingress, Job, Pod, ReplicaSet, Service, StatefulSet};
        matches!(self, Deployment | StatefulSet | DaemonSet | ReplicaSet | Job | CronJob | Pod | Service | Ingress)
    }

    /// The kinds that an API server may serve.
    pub fn served() -> impl Iterator<Item = Kind> {
        Self::ALL.iter().copied().filter(|kind| kind.origin() != Origin::Outside)
    }

    /// The served kinds that the webhook keeps a watch on. Events, and the bindings that they name, matter only to an audit.
    pub fn watched() -> impl Iterator<Item = Kind> {
        Self::served().filter(|kind| !matches!(kind, Kind::Event | Kind::TargetGroupBinding))
    }

    pub fn plural(self) -> String {
        match self.name() {
            name if name.ends_with("ss") => format!("{name}es"),
            name if name.ends_with('s') => name.to_owned(),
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
