//! The kinds with a projection. `Kind`, `Object`, the cluster's stores and the view's readers are all made from it.

/// Calls a macro with every row:
///
/// `Kind(projection) in store: apiVersion, resource, scope, origin, when it is read, reach, revision, [traits];`
///
/// `kind.rs` explains the columns.
///
/// Workloads share a projection and a store. Raise a revision when an object of an older snapshot would be misread.
#[macro_export]
macro_rules! with_kinds {
    ($callback:ident) => {
        $callback! {
            Deployment: "apps/v1", "deployments", Namespace, Core, Confirmed, Routes, 1, [Workload, Serving, Admitted, ShortName("deploy")];
            StatefulSet: "apps/v1", "statefulsets", Namespace, Core, Confirmed, Routes, 1, [Workload, Serving, Admitted, ShortName("sts")];
            DaemonSet: "apps/v1", "daemonsets", Namespace, Core, Confirmed, Cluster, 1, [Workload, Serving, Admitted, ShortName("ds")];
            ReplicaSet: "apps/v1", "replicasets", Namespace, Core, Confirmed, Namespace, 1, [Workload, Serving, Admitted, ShortName("rs")];
            ReplicationController: "v1", "replicationcontrollers", Namespace, Core, Confirmed, Namespace, 1, [Workload, Serving, Admitted];
            Job: "batch/v1", "jobs", Namespace, Core, Watched, Namespace, 1, [Workload, Admitted];
            CronJob: "batch/v1", "cronjobs", Namespace, Core, Watched, Namespace, 1, [Workload, Admitted, ShortName("cj")];
            Pod: "v1", "pods", Namespace, Core, Watched, Namespace, 1, [Workload, Admitted, ShortName("po")];
            Rollout: "argoproj.io/v1alpha1", "rollouts", Namespace, Optional, Confirmed, Namespace, 1, [Workload, Serving, Admitted];
            ControllerRevision(workload::ControllerRevision): "apps/v1", "controllerrevisions", Namespace, Core, Watched, Nothing, 1, [];
            Service(service::Service) in services: "v1", "services", Namespace, Core, Confirmed, Namespace, 1, [CarriesTraffic, Admitted, WarnsOnUpdate, WarnsOnDelete, ShortName("svc")];
            Ingress(ingress::Ingress) in ingresses: "networking.k8s.io/v1", "ingresses", Namespace, Core, Confirmed, Routes, 1, [CarriesTraffic, Admitted, ShortName("ing")];
            IngressClass(ingress_class::IngressClass) in ingress_classes: "networking.k8s.io/v1", "ingressclasses", Cluster, Core, Confirmed, Routes, 1, [WarnsOnDelete];
            IngressClassParams(ingress_class::ClassParams) in class_params: "elbv2.k8s.aws/v1beta1", "ingressclassparams", Cluster, Optional, Confirmed, Routes, 1, [];
            AutoModeClassParams as "IngressClassParams"(ingress_class::ClassParams) in auto_class_params: "eks.amazonaws.com/v1", "ingressclassparams", Cluster, Optional, Confirmed, Routes, 1, [];
            GatewayClass(gateway::GatewayClass) in gateway_classes: "gateway.networking.k8s.io/v1", "gatewayclasses", Cluster, Optional, Confirmed, Routes, 1, [WarnsOnDelete, ShortName("gc")];
            Gateway(gateway::Gateway) in gateways: "gateway.networking.k8s.io/v1", "gateways", Namespace, Optional, Confirmed, Routes, 1, [CarriesTraffic, Admitted, WarnsOnDelete, ShortName("gtw")];
            ListenerSet(gateway::Gateway) in listener_sets: "gateway.networking.k8s.io/v1", "listenersets", Namespace, Optional, Confirmed, Routes, 1, [CarriesTraffic, Admitted];
            HTTPRoute(gateway_route::GatewayRoute) in http_routes: "gateway.networking.k8s.io/v1", "httproutes", Namespace, Optional, Confirmed, Routes, 2, [GatewayRoute, CarriesTraffic, Admitted];
            GRPCRoute(gateway_route::GatewayRoute) in grpc_routes: "gateway.networking.k8s.io/v1", "grpcroutes", Namespace, Optional, Confirmed, Routes, 1, [GatewayRoute, CarriesTraffic, Admitted];
            TLSRoute(gateway_route::GatewayRoute) in tls_routes: "gateway.networking.k8s.io/v1", "tlsroutes", Namespace, Optional, Confirmed, Routes, 1, [GatewayRoute, CarriesTraffic, Admitted];
            TCPRoute(gateway_route::GatewayRoute) in tcp_routes: "gateway.networking.k8s.io/v1", "tcproutes", Namespace, Optional, Confirmed, Routes, 1, [GatewayRoute, CarriesTraffic, Admitted];
            UDPRoute(gateway_route::GatewayRoute) in udp_routes: "gateway.networking.k8s.io/v1", "udproutes", Namespace, Optional, Confirmed, Routes, 1, [GatewayRoute, CarriesTraffic, Admitted];
            ReferenceGrant(gateway::ReferenceGrant) in reference_grants: "gateway.networking.k8s.io/v1beta1", "referencegrants", Namespace, Optional, Confirmed, Routes, 1, [WarnsOnDelete];
            BackendTLSPolicy(gateway::BackendTlsPolicy) in backend_tls_policies: "gateway.networking.k8s.io/v1", "backendtlspolicies", Namespace, Optional, ForAudits, Nothing, 1, [Admitted];
            LoadBalancerConfiguration(gateway_aws::LoadBalancerConfiguration) in balancer_configurations: "gateway.k8s.aws/v1beta1", "loadbalancerconfigurations", Namespace, Optional, Confirmed, Routes, 1, [];
            TargetGroupConfiguration(gateway_aws::TargetGroupConfiguration) in target_group_configurations: "gateway.k8s.aws/v1beta1", "targetgroupconfigurations", Namespace, Optional, Confirmed, Routes, 1, [];
            ListenerRuleConfiguration(gateway_aws::ListenerRuleConfiguration) in rule_configurations: "gateway.k8s.aws/v1beta1", "listenerruleconfigurations", Namespace, Optional, Confirmed, Namespace, 1, [Opaque];
            IngressRoute(traefik::IngressRoute) in ingress_routes: "traefik.io/v1alpha1", "ingressroutes", Namespace, Optional, Confirmed, Namespace, 1, [CustomRoute, CarriesTraffic, Admitted, Opaque];
            IngressRouteTCP(traefik::IngressRoute): "traefik.io/v1alpha1", "ingressroutetcps", Namespace, Optional, Confirmed, Namespace, 1, [CustomRoute, CarriesTraffic, Admitted, Opaque];
            IngressRouteUDP(traefik::IngressRoute): "traefik.io/v1alpha1", "ingressrouteudps", Namespace, Optional, Confirmed, Namespace, 1, [CustomRoute, CarriesTraffic, Admitted, Opaque];
            TraefikService(gateway::Extension) in traefik_services: "traefik.io/v1alpha1", "traefikservices", Namespace, Optional, Confirmed, Namespace, 1, [Admitted, Opaque];
            Middleware(traefik::Middleware) in middlewares: "traefik.io/v1alpha1", "middlewares", Namespace, Optional, Confirmed, Routes, 1, [Admitted, WarnsOnDelete, Opaque];
            OpenShiftRoute as "Route"(openshift::Route): "route.openshift.io/v1", "routes", Namespace, Optional, Confirmed, Namespace, 1, [CustomRoute, CarriesTraffic, Admitted, Opaque];
            HTTPRouteFilter(gateway::Extension) in route_filters: "gateway.envoyproxy.io/v1alpha1", "httproutefilters", Namespace, Optional, Confirmed, Namespace, 1, [Opaque];
            EnvoyProxy(gateway::Extension) in envoy_proxies: "gateway.envoyproxy.io/v1alpha1", "envoyproxies", Namespace, Optional, Confirmed, Routes, 1, [Opaque];
            ServiceImport(gateway::Extension) in service_imports: "multicluster.x-k8s.io/v1alpha1", "serviceimports", Namespace, Optional, Confirmed, Routes, 1, [];
            TargetGroupBinding(gateway_aws::TargetGroupBinding) in target_group_bindings: "elbv2.k8s.aws/v1beta1", "targetgroupbindings", Namespace, Optional, ForAudits, Nothing, 1, [Admitted];
            NetworkPolicy(network_policy::NetworkPolicy) in network_policies: "networking.k8s.io/v1", "networkpolicies", Namespace, Core, Confirmed, Namespace, 2, [WarnsOnCreate, WarnsOnUpdate, ShortName("netpol")];
            EndpointSlice(endpoints::EndpointSlice) in endpoint_slices: "discovery.k8s.io/v1", "endpointslices", Namespace, Core, ForAudits, Namespace, 1, [];
            Endpoints(endpoints::Endpoints) in endpoints: "v1", "endpoints", Namespace, Outside, OnDemand, Namespace, 1, [];
            HorizontalPodAutoscaler(scaler::Scaler) in horizontal_scalers: "autoscaling/v2", "horizontalpodautoscalers", Namespace, Core, Confirmed, Namespace, 1, [Admitted, ShortName("hpa")];
            ScaledObject(scaler::Scaler) in scaled_objects: "keda.sh/v1alpha1", "scaledobjects", Namespace, Optional, Confirmed, Namespace, 1, [Admitted, Opaque];
            VerticalPodAutoscaler(scaler::Scaler) in vertical_scalers: "autoscaling.k8s.io/v1", "verticalpodautoscalers", Namespace, Optional, Confirmed, Namespace, 1, [Admitted];
            PodDisruptionBudget(disruption::PodDisruptionBudget) in budgets: "policy/v1", "poddisruptionbudgets", Namespace, Core, Confirmed, Namespace, 1, [Admitted, ShortName("pdb")];
            APIService(mutator::ApiService) in api_services: "apiregistration.k8s.io/v1", "apiservices", Cluster, Core, Watched, Cluster, 1, [];
            Application(application::Application) in applications: "argoproj.io/v1alpha1", "applications", Namespace, Optional, ForAudits, Nothing, 1, [Opaque];
            Issuer(issuer::Issuer) in issuers: "cert-manager.io/v1", "issuers", Namespace, Optional, Confirmed, Namespace, 1, [Opaque];
            ClusterIssuer(issuer::Issuer) in cluster_issuers: "cert-manager.io/v1", "clusterissuers", Cluster, Optional, Confirmed, Cluster, 1, [Opaque];
            SecretStore(secret_store::SecretStore) in secret_stores: "external-secrets.io/v1", "secretstores", Namespace, Optional, ForAudits, Namespace, 1, [Opaque];
            ClusterSecretStore(secret_store::SecretStore) in cluster_secret_stores: "external-secrets.io/v1", "clustersecretstores", Cluster, Optional, ForAudits, Cluster, 1, [Opaque];
            ServiceMonitor(monitor::Monitor) in service_monitors: "monitoring.coreos.com/v1", "servicemonitors", Namespace, Optional, ForAudits, Nothing, 1, [Opaque];
            PodMonitor(monitor::Monitor) in pod_monitors: "monitoring.coreos.com/v1", "podmonitors", Namespace, Optional, ForAudits, Nothing, 1, [Opaque];
            Prometheus(monitor::Prometheus) in prometheuses: "monitoring.coreos.com/v1", "prometheuses", Namespace, Optional, ForAudits, Cluster, 1, [Admitted, Opaque];
            PrometheusAgent(monitor::Prometheus) in prometheus_agents: "monitoring.coreos.com/v1alpha1", "prometheusagents", Namespace, Optional, ForAudits, Cluster, 1, [Admitted, Opaque];
            Event(event::Event) in events: "v1", "events", Namespace, Core, ForAudits, Nothing, 1, [];
            Node(node::Node): "v1", "nodes", Cluster, Core, Watched, Cluster, 1, [ShortName("no")];
            Namespace(policy::Namespace) in namespaces: "v1", "namespaces", Cluster, Core, Confirmed, Namespace, 1, [WarnsOnUpdate, ShortName("ns")];
            ConfigMap(config_map::ConfigMap) in config_maps: "v1", "configmaps", Namespace, Core, Confirmed, Routes, 1, [WarnsOnUpdate, WarnsOnDelete, NeededByEveryUser, HashedName, ShortName("cm")];
            Secret(secret::Secret) in secrets: "v1", "secrets", Namespace, Core, IfAllowed, Namespace, 1, [WarnsOnUpdate, WarnsOnDelete, HashedName];
            Certificate(secret::Certificate) in certificates: "cert-manager.io/v1", "certificates", Namespace, Optional, Confirmed, Namespace, 1, [Admitted];
            ExternalSecret(secret::ExternalSecret) in external_secrets: "external-secrets.io/v1", "externalsecrets", Namespace, Optional, Confirmed, Namespace, 1, [];
            SealedSecret(secret::SealedSecret) in sealed_secrets: "bitnami.com/v1alpha1", "sealedsecrets", Namespace, Optional, Confirmed, Namespace, 1, [];
            SecretProviderClass(secret::SecretProviderClass) in secret_provider_classes: "secrets-store.csi.x-k8s.io/v1", "secretproviderclasses", Namespace, Optional, Confirmed, Namespace, 1, [];
            ServiceAccount(access::ServiceAccount) in service_accounts: "v1", "serviceaccounts", Namespace, Core, Confirmed, Namespace, 1, [WarnsOnDelete, NeededByEveryUser, ShortName("sa")];
            Role(access::Role) in roles: "rbac.authorization.k8s.io/v1", "roles", Namespace, Core, Watched, Namespace, 1, [];
            RoleBinding(access::Binding) in role_bindings: "rbac.authorization.k8s.io/v1", "rolebindings", Namespace, Core, Watched, Namespace, 1, [];
            ClusterRole(access::Role) in cluster_roles: "rbac.authorization.k8s.io/v1", "clusterroles", Cluster, Core, Watched, Cluster, 1, [];
            ClusterRoleBinding(access::Binding) in cluster_role_bindings: "rbac.authorization.k8s.io/v1", "clusterrolebindings", Cluster, Core, Watched, Cluster, 1, [];
            LimitRange(policy::LimitRange) in limit_ranges: "v1", "limitranges", Namespace, Core, Confirmed, Namespace, 1, [WarnsOnCreate, WarnsOnUpdate];
            ResourceQuota(policy::ResourceQuota) in quotas: "v1", "resourcequotas", Namespace, Core, Confirmed, Namespace, 1, [WarnsOnCreate, WarnsOnUpdate, ShortName("quota")];
            PriorityClass(policy::PriorityClass) in priority_classes: "scheduling.k8s.io/v1", "priorityclasses", Cluster, Core, Confirmed, Cluster, 1, [WarnsOnDelete, NeededByEveryUser, ShortName("pc")];
            RuntimeClass(policy::RuntimeClass) in runtime_classes: "node.k8s.io/v1", "runtimeclasses", Cluster, Core, Confirmed, Cluster, 1, [WarnsOnDelete, NeededByEveryUser];
            PersistentVolume(storage::PersistentVolume) in volumes: "v1", "persistentvolumes", Cluster, Core, Confirmed, Cluster, 1, [ShortName("pv")];
            PersistentVolumeClaim(storage::PersistentVolumeClaim) in claims: "v1", "persistentvolumeclaims", Namespace, Core, Confirmed, Namespace, 1, [WarnsOnDelete, NeededByEveryUser, ShortName("pvc")];
            StorageClass(storage::StorageClass) in storage_classes: "storage.k8s.io/v1", "storageclasses", Cluster, Core, Confirmed, Cluster, 1, [WarnsOnDelete, ShortName("sc")];
            CSIDriver(storage::CsiDriver) in csi_drivers: "storage.k8s.io/v1", "csidrivers", Cluster, Core, Confirmed, Cluster, 1, [];
            CSINode(storage::CsiNode) in csi_nodes: "storage.k8s.io/v1", "csinodes", Cluster, Core, Watched, Cluster, 1, [];
            ResourceClaim(device::ResourceClaim) in resource_claims: "resource.k8s.io/v1", "resourceclaims", Namespace, Optional, Confirmed, Namespace, 1, [Gated];
            ResourceClaimTemplate(device::ResourceClaimTemplate) in resource_claim_templates: "resource.k8s.io/v1", "resourceclaimtemplates", Namespace, Optional, Confirmed, Namespace, 1, [Gated];
            DeviceClass(policy::DeviceClass) in device_classes: "resource.k8s.io/v1", "deviceclasses", Cluster, Optional, Confirmed, Cluster, 1, [Gated];
            MutatingWebhookConfiguration(mutator::MutatingWebhookConfiguration) in mutating_webhooks: "admissionregistration.k8s.io/v1", "mutatingwebhookconfigurations", Cluster, Core, Confirmed, Cluster, 1, [];
            ValidatingWebhookConfiguration(mutator::ValidatingWebhookConfiguration) in validating_webhooks: "admissionregistration.k8s.io/v1", "validatingwebhookconfigurations", Cluster, Core, Watched, Nothing, 1, [];
            MutatingAdmissionPolicy(mutator::MutatingAdmissionPolicy) in mutating_policies: "admissionregistration.k8s.io/v1", "mutatingadmissionpolicies", Cluster, Optional, Confirmed, Cluster, 1, [Gated];
            MutatingAdmissionPolicyBinding(mutator::MutatingAdmissionPolicyBinding) in mutating_policy_bindings: "admissionregistration.k8s.io/v1", "mutatingadmissionpolicybindings", Cluster, Optional, Confirmed, Cluster, 1, [Gated];
            ClusterPolicy(mutation::RulePolicy): "kyverno.io/v1", "clusterpolicies", Cluster, Optional, Confirmed, Cluster, 1, [Opaque];
            Policy(mutation::RulePolicy): "kyverno.io/v1", "policies", Namespace, Optional, Confirmed, Namespace, 1, [Opaque];
            MutatingPolicy(mutation::CelPolicy): "policies.kyverno.io/v1", "mutatingpolicies", Cluster, Optional, Confirmed, Cluster, 1, [Opaque];
            NamespacedMutatingPolicy(mutation::CelPolicy): "policies.kyverno.io/v1", "namespacedmutatingpolicies", Namespace, Optional, Confirmed, Namespace, 1, [Opaque];
            Assign(mutation::GatekeeperMutator): "mutations.gatekeeper.sh/v1", "assign", Cluster, Optional, Confirmed, Cluster, 1, [Opaque];
            AssignMetadata(mutation::GatekeeperMutator): "mutations.gatekeeper.sh/v1", "assignmetadata", Cluster, Optional, Confirmed, Cluster, 1, [Opaque];
            AssignImage(mutation::GatekeeperMutator): "mutations.gatekeeper.sh/v1alpha1", "assignimage", Cluster, Optional, Confirmed, Cluster, 1, [Opaque];
            ModifySet(mutation::GatekeeperMutator): "mutations.gatekeeper.sh/v1", "modifyset", Cluster, Optional, Confirmed, Cluster, 1, [Opaque];
            Sidecar(istio::Sidecar) in istio_sidecars: "networking.istio.io/v1", "sidecars", Namespace, Optional, Confirmed, Namespace, 1, [Opaque];
            VirtualService(istio::VirtualService) in virtual_services: "networking.istio.io/v1", "virtualservices", Namespace, Optional, Confirmed, Routes, 1, [CustomRoute, CarriesTraffic, Admitted, Opaque, ShortName("vs")];
            DestinationRule(istio::DestinationRule) in destination_rules: "networking.istio.io/v1", "destinationrules", Namespace, Optional, Confirmed, Routes, 1, [Admitted, WarnsOnUpdate, WarnsOnDelete, Opaque, ShortName("dr")];
            ServiceEntry(istio::ServiceEntry) in service_entries: "networking.istio.io/v1", "serviceentries", Namespace, Optional, Confirmed, Routes, 1, [Opaque, ShortName("se")];
            IstioGateway as "Gateway"(istio::Gateway) in istio_gateways: "networking.istio.io/v1", "gateways", Namespace, Optional, Confirmed, Routes, 1, [CarriesTraffic, Admitted, WarnsOnDelete, Opaque, ShortName("gw")];
            NodePool(karpenter::NodePool) in node_pools: "karpenter.sh/v1", "nodepools", Cluster, Optional, Confirmed, Cluster, 1, [Admitted, WarnsOnUpdate, WarnsOnDelete];
            NodeClaim(karpenter::NodeClaim) in node_claims: "karpenter.sh/v1", "nodeclaims", Cluster, Optional, ForAudits, Nothing, 1, [];
            NodeOverlay(karpenter::NodeOverlay) in node_overlays: "karpenter.sh/v1alpha1", "nodeoverlays", Cluster, Optional, Confirmed, Cluster, 1, [];
            EC2NodeClass(karpenter::NodeClass) in ec2_node_classes: "karpenter.k8s.aws/v1", "ec2nodeclasses", Cluster, Optional, Confirmed, Cluster, 1, [Admitted];
            NodeClass(karpenter::NodeClass) in auto_node_classes: "eks.amazonaws.com/v1", "nodeclasses", Cluster, Optional, Confirmed, Cluster, 1, [Admitted];
            ClusterConfig(eksctl::ClusterConfig) in eks_configs: "eksctl.io/v1alpha5", "clusterconfigs", Cluster, Outside, OnDemand, Cluster, 1, [];
            AwsNetwork(aws::AwsNetwork) in aws_networks: "foregate.dev/v1", "awsnetworks", Cluster, Outside, OnDemand, Cluster, 1, [];
            AwsAccess(aws_access::AwsAccess) in aws_access: "foregate.dev/v1", "awsaccesses", Cluster, Outside, OnDemand, Cluster, 1, [];
            Image(image::Image) in images: "foregate.dev/v1", "images", Cluster, Outside, OnDemand, Nothing, 1, [];
            Other(manifest::Other): "foregate.dev/v1", "others", Namespace, Outside, OnDemand, Nothing, 1, [];
        }
    };
}
