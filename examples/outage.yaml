# A small cluster during an outage, as `kubectl get -o yaml` would show it, cut down to what matters.
apiVersion: v1
kind: Node
metadata: {name: general-a}
status:
  allocatable: {cpu: 3920m, memory: 14Gi, pods: "58"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: nginx}
spec: {controller: k8s.io/ingress-nginx}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: ingress-nginx, namespace: ingress}
spec:
  selector: {matchLabels: {app: ingress-nginx}}
  template:
    metadata: {labels: {app: ingress-nginx}}
    spec:
      containers: [{name: controller, image: "registry.k8s.io/ingress-nginx/controller:v1.15.0"}]
status: {replicas: 1, updatedReplicas: 1, readyReplicas: 1}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: shop, namespace: shop}
spec:
  ingressClassName: nginx
  rules:
    - host: shop.example.com
      http:
        paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]
status:
  loadBalancer: {ingress: [{ip: 192.0.2.10}]}
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: shop}
spec:
  selector: {app: web}
  ports: [{port: 80, targetPort: 3000}]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata:
  name: web-8k2pq
  namespace: shop
  labels: {kubernetes.io/service-name: web, endpointslice.kubernetes.io/managed-by: endpointslice-controller.k8s.io}
addressType: IPv4
ports: [{port: 3000}]
endpoints: [{addresses: [10.0.1.9], conditions: {ready: false}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - name: web
          image: shop/web:2.2
          ports: [{containerPort: 3000}]
          resources: {limits: {memory: 64Mi}}
status: {replicas: 1, updatedReplicas: 1}
---
apiVersion: v1
kind: Pod
metadata:
  name: web-55fb99df45-l2jt4
  namespace: shop
  creationTimestamp: "2026-01-31T09:00:00Z"
  labels: {app: web, pod-template-hash: 55fb99df45}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-55fb99df45, controller: true}]
spec:
  nodeName: general-a
  containers:
    - name: web
      image: shop/web:2.2
      ports: [{containerPort: 3000}]
      resources: {limits: {memory: 64Mi}}
status:
  phase: Running
  conditions: [{type: Ready, status: "False"}]
  containerStatuses:
    - name: web
      ready: false
      restartCount: 6
      state: {waiting: {reason: CrashLoopBackOff}}
      lastState: {terminated: {reason: OOMKilled, exitCode: 137, finishedAt: "2026-01-31T09:12:00Z"}}
