# The cluster that corpus.py checks charts against: EKS with room to spare, and no webhook that would soften a verdict.
---
apiVersion: v1
kind: Node
metadata:
  name: node-a
  labels:
    eks.amazonaws.com/nodegroup: main
    kubernetes.io/arch: amd64
    kubernetes.io/hostname: node-a
    kubernetes.io/os: linux
    topology.kubernetes.io/zone: eu-west-1a
status:
  allocatable: {cpu: 31850m, memory: 120Gi, ephemeral-storage: 180Gi, pods: "234"}
  nodeInfo: {kubeletVersion: v1.34.3-eks-0000000}
---
apiVersion: v1
kind: Node
metadata:
  name: node-b
  labels:
    eks.amazonaws.com/nodegroup: main
    kubernetes.io/arch: amd64
    kubernetes.io/hostname: node-b
    kubernetes.io/os: linux
    topology.kubernetes.io/zone: eu-west-1b
status:
  allocatable: {cpu: 31850m, memory: 120Gi, ephemeral-storage: 180Gi, pods: "234"}
  nodeInfo: {kubeletVersion: v1.34.3-eks-0000000}
---
apiVersion: v1
kind: Node
metadata:
  name: node-c
  labels:
    eks.amazonaws.com/nodegroup: main
    kubernetes.io/arch: amd64
    kubernetes.io/hostname: node-c
    kubernetes.io/os: linux
    topology.kubernetes.io/zone: eu-west-1c
status:
  allocatable: {cpu: 31850m, memory: 120Gi, ephemeral-storage: 180Gi, pods: "234"}
  nodeInfo: {kubeletVersion: v1.34.3-eks-0000000}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: gp3
  annotations: {storageclass.kubernetes.io/is-default-class: "true"}
provisioner: ebs.csi.aws.com
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: ebs.csi.aws.com}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata:
  name: nginx
  annotations: {ingressclass.kubernetes.io/is-default-class: "true"}
spec: {controller: k8s.io/ingress-nginx}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: coredns, namespace: kube-system}
spec:
  template:
    metadata:
      labels: {k8s-app: kube-dns}
    spec:
      containers:
        - name: coredns
          image: coredns
          ports:
            - {name: dns, containerPort: 53, protocol: UDP}
            - {name: dns-tcp, containerPort: 53}
            - {name: metrics, containerPort: 9153}
