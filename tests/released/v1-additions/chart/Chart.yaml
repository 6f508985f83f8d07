apiVersion: v2
name: foregate
description: Admission webhook that stops Kubernetes specs that can never work
type: application
version: 0.1.0
appVersion: 0.1.0
