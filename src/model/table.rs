//! The one table of kinds. `Kind`, `Object`, the cluster's stores and the view's readers are all made from it.

/// Calls a macro with every row:
///
/// `Kind(projection) in store: apiVersion, resource, scope, origin, when it is read, dependents, revision;`
///
/// Workloads share a projection and a store. Raise a revision when an object of an older snapshot would be misread.
macro_rules! with_kinds {
    ($callback:ident) => {
        $callback! {
            Deployment: "apps/v1", "deployments", Namespace, Core, Confirmed, Routes, 1;
            StatefulSet: "apps/v1", "statefulsets", Namespace, Core, Confirmed, Routes, 1;
            DaemonSet: "apps/v1", "daemonsets", Namespace, Core, Confirmed, Everything, 1;
            ReplicaSet: "apps/v1", "replicasets", Namespace, Core, Confirmed, Neighbours, 1;
            ReplicationController: "v1", "replicationcontrollers", Namespace, Core, Confirmed, Neighbours, 1;
            Job: "batch/v1", "jobs", Namespace, Core, Watched, Neighbours, 1;
            CronJob: "batch/v1", "cronjobs", Namespace, Core, Watched, Neighbours, 1;
            Pod: "v1", "pods", Namespace, Core, Watched, Neighbours, 1;
            Rollout: "argoproj.io/v1alpha1", "rollouts", Namespace, Optional, Confirmed, Neighbours, 1;
            ControllerRevision(workload::ControllerRevision): "apps/v1", "controllerrevisions", Namespace, Core, Watched, Nothing, 1;
            Service(service::Service) in services: "v1", "services", Namespace, Core, Confirmed, Neighbours, 1;
            Ingress(ingress::Ingress) in ingresses: "networking.k8s.io/v1", "ingresses", Namespace, Core, Confirmed, Routes, 1;
            IngressClass(ingress_class::IngressClass) in ingress_classes: "networking.k8s.io/v1", "ingressclasses", Cluster, Core, Confirmed, Routes, 1;
            IngressClassParams(ingress_class::ClassParams) in class_params: "elbv2.k8s.aws/v1beta1", "ingressclassparams", Cluster, Optional, Confirmed, Routes, 1;
            AutoModeClassParams as "IngressClassParams"(ingress_class::ClassParams) in auto_class_params: "eks.amazonaws.com/v1", "ingressclassparams", Cluster, Optional, Confirmed, Routes, 1;
            GatewayClass(gateway::GatewayClass) in gateway_classes: "gateway.networking.k8s.io/v1", "gatewayclasses", Cluster, Optional, Confirmed, Routes, 1;
            Gateway(gateway::Gateway) in gateways: "gateway.networking.k8s.io/v1", "gateways", Namespace, Optional, Confirmed, Routes, 1;
            ListenerSet(gateway::Gateway) in listener_sets: "gateway.networking.k8s.io/v1", "listenersets", Namespace, Optional, Confirmed, Routes, 1;
            HTTPRoute(gateway_route::GatewayRoute) in http_routes: "gateway.networking.k8s.io/v1", "httproutes", Namespace, Optional, Confirmed, Routes, 1;
            GRPCRoute(gateway_route::GatewayRoute) in grpc_routes: "gateway.networking.k8s.io/v1", "grpcroutes", Namespace, Optional, Confirmed, Routes, 1;
            TLSRoute(gateway_route::GatewayRoute) in tls_routes: "gateway.networking.k8s.io/v1", "tlsroutes", Namespace, Optional, Confirmed, Routes, 1;
            TCPRoute(gateway_route::GatewayRoute) in tcp_routes: "gateway.networking.k8s.io/v1", "tcproutes", Namespace, Optional, Confirmed, Routes, 1;
            UDPRoute(gateway_route::GatewayRoute) in udp_routes: "gateway.networking.k8s.io/v1", "udproutes", Namespace, Optional, Confirmed, Routes, 1;
            ReferenceGrant(gateway::ReferenceGrant) in reference_grants: "gateway.networking.k8s.io/v1beta1", "referencegrants", Namespace, Optional, Confirmed, Routes, 1;
            BackendTLSPolicy(gateway::BackendTlsPolicy) in backend_tls_policies: "gateway.networking.k8s.io/v1", "backendtlspolicies", Namespace, Optional, ForAudits, Nothing, 1;
            LoadBalancerConfiguration(gateway_aws::LoadBalancerConfiguration) in balancer_configurations: "gateway.k8s.aws/v1beta1", "loadbalancerconfigurations", Namespace, Optional, Confirmed, Routes, 1;
            TargetGroupConfiguration(gateway_aws::TargetGroupConfiguration) in target_group_configurations: "gateway.k8s.aws/v1beta1", "targetgroupconfigurations", Namespace, Optional, Confirmed, Routes, 1;
            ListenerRuleConfiguration(gateway_aws::ListenerRuleConfiguration) in rule_configurations: "gateway.k8s.aws/v1beta1", "listenerruleconfigurations", Namespace, Optional, Confirmed, Neighbours, 1;
            Middleware(gateway::Extension) in middlewares: "traefik.io/v1alpha1", "middlewares", Namespace, Optional, Confirmed, Neighbours, 1;
            HTTPRouteFilter(gateway::Extension) in route_filters: "gateway.envoyproxy.io/v1alpha1", "httproutefilters", Namespace, Optional, Confirmed, Neighbours, 1;
            ServiceImport(gateway::Extension) in service_imports: "multicluster.x-k8s.io/v1alpha1", "serviceimports", Namespace, Optional, Confirmed, Routes, 1;
            TargetGroupBinding(gateway_aws::TargetGroupBinding) in target_group_bindings: "elbv2.k8s.aws/v1beta1", "targetgroupbindings", Namespace, Optional, ForAudits, Nothing, 1;
            NetworkPolicy(network_policy::NetworkPolicy) in network_policies: "networking.k8s.io/v1", "networkpolicies", Namespace, Core, Confirmed, Neighbours, 2;
            EndpointSlice(endpoints::EndpointSlice) in endpoint_slices: "discovery.k8s.io/v1", "endpointslices", Namespace, Core, ForAudits, Neighbours, 1;
            Endpoints(endpoints::Endpoints) in endpoints: "v1", "endpoints", Namespace, Outside, OnDemand, Neighbours, 1;
            HorizontalPodAutoscaler(scaler::Scaler) in horizontal_scalers: "autoscaling/v2", "horizontalpodautoscalers", Namespace, Core, Confirmed, Neighbours, 1;
            ScaledObject(scaler::Scaler) in scaled_objects: "keda.sh/v1alpha1", "scaledobjects", Namespace, Optional, Confirmed, Neighbours, 1;
            VerticalPodAutoscaler(scaler::Scaler) in vertical_scalers: "autoscaling.k8s.io/v1", "verticalpodautoscalers", Namespace, Optional, Confirmed, Neighbours, 1;
            PodDisruptionBudget(disruption::PodDisruptionBudget) in budgets: "policy/v1", "poddisruptionbudgets", Namespace, Core, Confirmed, Neighbours, 1;
            APIService(mutator::ApiService) in api_services: "apiregistration.k8s.io/v1", "apiservices", Cluster, Core, Watched, Everything, 1;
            Application(application::Application) in applications: "argoproj.io/v1alpha1", "applications", Namespace, Optional, ForAudits, Nothing, 1;
            Issuer(gateway::Extension) in issuers: "cert-manager.io/v1", "issuers", Namespace, Optional, Confirmed, Neighbours, 1;
            ClusterIssuer(gateway::Extension) in cluster_issuers: "cert-manager.io/v1", "clusterissuers", Cluster, Optional, Confirmed, Everything, 1;
            SecretStore(gateway::Extension) in secret_stores: "external-secrets.io/v1", "secretstores", Namespace, Optional, ForAudits, Neighbours, 1;
            ClusterSecretStore(gateway::Extension) in cluster_secret_stores: "external-secrets.io/v1", "clustersecretstores", Cluster, Optional, ForAudits, Everything, 1;
            ServiceMonitor(monitor::Monitor) in service_monitors: "monitoring.coreos.com/v1", "servicemonitors", Namespace, Optional, ForAudits, Nothing, 1;
            PodMonitor(monitor::Monitor) in pod_monitors: "monitoring.coreos.com/v1", "podmonitors", Namespace, Optional, ForAudits, Nothing, 1;
            Prometheus(monitor::Prometheus) in prometheuses: "monitoring.coreos.com/v1", "prometheuses", Namespace, Optional, ForAudits, Everything, 1;
            PrometheusAgent(monitor::Prometheus) in prometheus_agents: "monitoring.coreos.com/v1alpha1", "prometheusagents", Namespace, Optional, ForAudits, Everything, 1;
            Event(event::Event) in events: "v1", "events", Namespace, Core, ForAudits, Nothing, 1;
            Node(node::Node): "v1", "nodes", Cluster, Core, Watched, Everything, 1;
            Namespace(policy::Namespace) in namespaces: "v1", "namespaces", Cluster, Core, Confirmed, Neighbours, 1;
            ConfigMap(config_map::ConfigMap) in config_maps: "v1", "configmaps", Namespace, Core, Confirmed, Routes, 1;
            Secret(secret::Secret) in secrets: "v1", "secrets", Namespace, Core, IfAllowed, Neighbours, 1;
            Certificate(secret::Certificate) in certificates: "cert-manager.io/v1", "certificates", Namespace, Optional, Confirmed, Neighbours, 1;
            ExternalSecret(secret::ExternalSecret) in external_secrets: "external-secrets.io/v1", "externalsecrets", Namespace, Optional, Confirmed, Neighbours, 1;
            SealedSecret(secret::SealedSecret) in sealed_secrets: "bitnami.com/v1alpha1", "sealedsecrets", Namespace, Optional, Confirmed, Neighbours, 1;
            SecretProviderClass(secret::SecretProviderClass) in secret_provider_classes: "secrets-store.csi.x-k8s.io/v1", "secretproviderclasses", Namespace, Optional, Confirmed, Neighbours, 1;
            ServiceAccount(access::ServiceAccount) in service_accounts: "v1", "serviceaccounts", Namespace, Core, Confirmed, Neighbours, 1;
            Role(access::Role) in roles: "rbac.authorization.k8s.io/v1", "roles", Namespace, Core, Watched, Neighbours, 1;
            RoleBinding(access::Binding) in role_bindings: "rbac.authorization.k8s.io/v1", "rolebindings", Namespace, Core, Watched, Neighbours, 1;
            ClusterRole(access::Role) in cluster_roles: "rbac.authorization.k8s.io/v1", "clusterroles", Cluster, Core, Watched, Everything, 1;
            ClusterRoleBinding(access::Binding) in cluster_role_bindings: "rbac.authorization.k8s.io/v1", "clusterrolebindings", Cluster, Core, Watched, Everything, 1;
            LimitRange(policy::LimitRange) in limit_ranges: "v1", "limitranges", Namespace, Core, Confirmed, Neighbours, 1;
            ResourceQuota(policy::ResourceQuota) in quotas: "v1", "resourcequotas", Namespace, Core, Confirmed, Neighbours, 1;
            PriorityClass(policy::PriorityClass) in priority_classes: "scheduling.k8s.io/v1", "priorityclasses", Cluster, Core, Confirmed, Everything, 1;
            RuntimeClass(policy::RuntimeClass) in runtime_classes: "node.k8s.io/v1", "runtimeclasses", Cluster, Core, Confirmed, Everything, 1;
            PersistentVolume(storage::PersistentVolume) in volumes: "v1", "persistentvolumes", Cluster, Core, Confirmed, Everything, 1;
            PersistentVolumeClaim(storage::PersistentVolumeClaim) in claims: "v1", "persistentvolumeclaims", Namespace, Core, Confirmed, Neighbours, 1;
            StorageClass(storage::StorageClass) in storage_classes: "storage.k8s.io/v1", "storageclasses", Cluster, Core, Confirmed, Everything, 1;
            CSIDriver(storage::CsiDriver) in csi_drivers: "storage.k8s.io/v1", "csidrivers", Cluster, Core, Confirmed, Everything, 1;
            CSINode(storage::CsiNode) in csi_nodes: "storage.k8s.io/v1", "csinodes", Cluster, Core, Watched, Everything, 1;
            ResourceClaim(device::ResourceClaim) in resource_claims: "resource.k8s.io/v1", "resourceclaims", Namespace, Optional, Confirmed, Neighbours, 1;
            ResourceClaimTemplate(device::ResourceClaimTemplate) in resource_claim_templates: "resource.k8s.io/v1", "resourceclaimtemplates", Namespace, Optional, Confirmed, Neighbours, 1;
            DeviceClass(policy::DeviceClass) in device_classes: "resource.k8s.io/v1", "deviceclasses", Cluster, Optional, Confirmed, Everything, 1;
            MutatingWebhookConfiguration(mutator::MutatingWebhookConfiguration) in mutating_webhooks: "admissionregistration.k8s.io/v1", "mutatingwebhookconfigurations", Cluster, Core, Confirmed, Everything, 1;
            ValidatingWebhookConfiguration(mutator::ValidatingWebhookConfiguration) in validating_webhooks: "admissionregistration.k8s.io/v1", "validatingwebhookconfigurations", Cluster, Core, Watched, Nothing, 1;
            MutatingAdmissionPolicy(mutator::MutatingAdmissionPolicy) in mutating_policies: "admissionregistration.k8s.io/v1", "mutatingadmissionpolicies", Cluster, Optional, Confirmed, Everything, 1;
            MutatingAdmissionPolicyBinding(mutator::MutatingAdmissionPolicyBinding) in mutating_policy_bindings: "admissionregistration.k8s.io/v1", "mutatingadmissionpolicybindings", Cluster, Optional, Confirmed, Everything, 1;
            ClusterPolicy(mutation::RulePolicy): "kyverno.io/v1", "clusterpolicies", Cluster, Optional, Confirmed, Everything, 1;
            Policy(mutation::RulePolicy): "kyverno.io/v1", "policies", Namespace, Optional, Confirmed, Neighbours, 1;
            MutatingPolicy(mutation::CelPolicy): "policies.kyverno.io/v1", "mutatingpolicies", Cluster, Optional, Confirmed, Everything, 1;
            NamespacedMutatingPolicy(mutation::CelPolicy): "policies.kyverno.io/v1", "namespacedmutatingpolicies", Namespace, Optional, Confirmed, Neighbours, 1;
            Assign(mutation::GatekeeperMutator): "mutations.gatekeeper.sh/v1", "assign", Cluster, Optional, Confirmed, Everything, 1;
            AssignMetadata(mutation::GatekeeperMutator): "mutations.gatekeeper.sh/v1", "assignmetadata", Cluster, Optional, Confirmed, Everything, 1;
            AssignImage(mutation::GatekeeperMutator): "mutations.gatekeeper.sh/v1alpha1", "assignimage", Cluster, Optional, Confirmed, Everything, 1;
            ModifySet(mutation::GatekeeperMutator): "mutations.gatekeeper.sh/v1", "modifyset", Cluster, Optional, Confirmed, Everything, 1;
            Sidecar(istio::Sidecar) in istio_sidecars: "networking.istio.io/v1", "sidecars", Namespace, Optional, Confirmed, Neighbours, 1;
            NodePool(karpenter::NodePool) in node_pools: "karpenter.sh/v1", "nodepools", Cluster, Optional, Confirmed, Everything, 1;
            NodeOverlay(karpenter::NodeOverlay) in node_overlays: "karpenter.sh/v1alpha1", "nodeoverlays", Cluster, Optional, Confirmed, Everything, 1;
            EC2NodeClass(karpenter::NodeClass) in ec2_node_classes: "karpenter.k8s.aws/v1", "ec2nodeclasses", Cluster, Optional, Confirmed, Everything, 1;
            NodeClass(karpenter::NodeClass) in auto_node_classes: "eks.amazonaws.com/v1", "nodeclasses", Cluster, Optional, Confirmed, Everything, 1;
            ClusterConfig(eksctl::ClusterConfig) in eks_configs: "eksctl.io/v1alpha5", "clusterconfigs", Cluster, Outside, OnDemand, Everything, 1;
            AwsNetwork(aws::AwsNetwork) in aws_networks: "foregate.dev/v1", "awsnetworks", Cluster, Outside, OnDemand, Everything, 1;
            AwsAccess(aws_access::AwsAccess) in aws_access: "foregate.dev/v1", "awsaccesses", Cluster, Outside, OnDemand, Everything, 1;
            Image(image::Image) in images: "foregate.dev/v1", "images", Cluster, Outside, OnDemand, Nothing, 1;
            Other(manifest::Other): "foregate.dev/v1", "others", Namespace, Outside, OnDemand, Nothing, 1;
        }
    };
}
pub(crate) use with_kinds;
