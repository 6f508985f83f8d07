# Refers to a Secret, which the snapshot could not read, and to a ConfigMap, which it shows to be absent.
apiVersion: apps/v1
kind: Deployment
metadata: {name: mailer, namespace: shop}
spec:
  selector: {matchLabels: {app: mailer}}
  template:
    metadata: {labels: {app: mailer}}
    spec:
      containers:
        - name: mailer
          image: example.com/mailer:1
          envFrom: [{secretRef: {name: smtp}}, {configMapRef: {name: templates}}]
