# Two workers on a secured cluster. Build the image from the Dockerfile, and see docs/deploying.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: readings-estream
spec:
  replicas: 2 # up to the topic's partitions
  selector:
    matchLabels: { app: readings-estream }
  template:
    metadata:
      labels: { app: readings-estream }
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "9464" }
    spec:
      automountServiceAccountToken: false
      containers:
        - name: worker
          image: estream-worker:0.2.0
          args: [run]
          env:
            - { name: ESTREAM_KAFKA__BROKERS, value: "kafka:9093" }
            - { name: ESTREAM_REGISTRY__URL, value: "http://schema-registry:8081" }
            - { name: ESTREAM_INPUT__TOPIC, value: readings }
            - { name: ESTREAM_INPUT__FEATURES, value: "volts,load.amps" }
            - { name: ESTREAM_KAFKA__PROPERTIES__SECURITY_PROTOCOL, value: SASL_SSL }
            - { name: ESTREAM_KAFKA__PROPERTIES__SASL_MECHANISM, value: SCRAM-SHA-512 }
            - { name: ESTREAM_KAFKA__PROPERTIES__SASL_USERNAME, value: estream }
            - name: ESTREAM_KAFKA__PROPERTIES__SASL_PASSWORD
              valueFrom:
                secretKeyRef: { name: estream, key: password }
          ports:
            - { name: metrics, containerPort: 9464 }
          livenessProbe:
            httpGet: { path: /live, port: metrics }
            initialDelaySeconds: 15
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /ready, port: metrics }
            timeoutSeconds: 5
          resources:
            requests: { cpu: "1", memory: 512Mi }
            limits: { memory: 1Gi } # more with a model per key
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
