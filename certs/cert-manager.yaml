# Generated from deploy/chart by deploy/generate.sh.
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: foregate-ca
  namespace: "foregate"
  labels:
    app.kubernetes.io/instance: foregate
    app.kubernetes.io/name: foregate
spec:
  isCA: true
  commonName: Foregate CA
  secretName: foregate-ca
  duration: 87600h
  privateKey: {algorithm: ECDSA, rotationPolicy: Never}
  issuerRef:
    name: foregate-bootstrap
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: foregate
  namespace: "foregate"
  labels:
    app.kubernetes.io/instance: foregate
    app.kubernetes.io/name: foregate
spec:
  secretName: foregate-issued
  dnsNames: [foregate.foregate.svc]
  usages: [digital signature, server auth]
  privateKey: {algorithm: ECDSA}
  issuerRef:
    name: foregate-ca
---
# A long-lived CA stands between, so that renewing the server's certificate leaves the caBundle as it is.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: foregate-bootstrap
  namespace: "foregate"
  labels:
    app.kubernetes.io/instance: foregate
    app.kubernetes.io/name: foregate
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: foregate-ca
  namespace: "foregate"
  labels:
    app.kubernetes.io/instance: foregate
    app.kubernetes.io/name: foregate
spec:
  ca:
    secretName: foregate-ca
