# A small EKS cluster, as `kubectl get -o yaml` would show it, cut down to what matters.
apiVersion: v1
kind: Namespace
metadata:
  name: shop
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata:
  name: alb
spec:
  controller: ingress.k8s.aws/alb
---
apiVersion: v1
kind: Node
metadata:
  name: general-a
  labels:
    eks.amazonaws.com/nodegroup: general
    kubernetes.io/hostname: general-a
    node.kubernetes.io/instance-type: m5.xlarge
status:
  capacity: {cpu: "4", memory: 16Gi, pods: "58"}
  allocatable: {cpu: 3920m, memory: 14Gi, pods: "58"}
---
apiVersion: v1
kind: Node
metadata:
  name: general-b
  labels:
    eks.amazonaws.com/nodegroup: general
    kubernetes.io/hostname: general-b
    node.kubernetes.io/instance-type: m5.xlarge
status:
  capacity: {cpu: "4", memory: 16Gi, pods: "58"}
  allocatable: {cpu: 3920m, memory: 14Gi, pods: "58"}
---
apiVersion: v1
kind: Node
metadata:
  name: batch-a
  labels:
    eks.amazonaws.com/nodegroup: batch
    kubernetes.io/hostname: batch-a
    node.kubernetes.io/instance-type: c5.large
spec:
  taints:
    - {key: dedicated, value: batch, effect: NoSchedule}
status:
  capacity: {cpu: "2", memory: 4Gi, pods: "29"}
  allocatable: {cpu: 1930m, memory: 3Gi, pods: "29"}
