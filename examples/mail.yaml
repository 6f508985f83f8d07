# Its pod reads its settings from a ConfigMap that nobody has created.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: mail
  namespace: shop
spec:
  selector:
    matchLabels:
      app: mail
  template:
    metadata:
      labels:
        app: mail
    spec:
      containers:
        - name: mail
          image: registry.k8s.io/pause:3.10
          envFrom:
            - configMapRef:
                name: mail-settings
          ports:
            - containerPort: 2525
---
apiVersion: v1
kind: Service
metadata:
  name: mail
  namespace: shop
spec:
  selector:
    app: mail
  ports:
    - port: 25
      targetPort: 2525
