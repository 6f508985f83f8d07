apiVersion: apps/v1
kind: Deployment
metadata:
  name: invoices
  namespace: shop
spec:
  replicas: 2
  selector:
    matchLabels:
      app: invoices
  template:
    metadata:
      labels:
        app: invoices
    spec:
      nodeSelector:
        eks.amazonaws.com/nodegroup: batch
      containers:
        - name: invoices
          image: example.com/shop/invoices:1.0
