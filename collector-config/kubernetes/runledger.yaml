# Three replicas. Build the image from ../Dockerfile, push it to your registry and name it below. Then:
#   kubectl create secret generic runledger --from-literal=token=$(openssl rand -hex 24) \
#     --from-literal=read-token=$(openssl rand -hex 24) --from-literal=postgres-password=$(openssl rand -hex 24)
#   kubectl apply -f kubernetes/
# The page is at runledger-page:4319.
apiVersion: v1
kind: ConfigMap
metadata:
  name: runledger
data:
  # Replace this with your agents' policy, so that prices, classes and thresholds agree.
  runledger.yaml: |
    processor:
      forward: []
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: runledger
spec:
  serviceName: runledger
  # collector.yaml lists each replica.
  replicas: 3
  podManagementPolicy: Parallel
  selector:
    matchLabels: { app: runledger }
  template:
    metadata:
      labels: { app: runledger }
    spec:
      terminationGracePeriodSeconds: 15
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: { runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000 }
      containers:
        - name: runledger
          image: runledger
          env:
            - { name: RUNLEDGER_CONFIG, value: /etc/runledger/runledger.yaml }
            - { name: RUNLEDGER_STORE, value: "postgres://runledger@postgres/runledger" }
            - name: PGPASSWORD
              valueFrom: { secretKeyRef: { name: runledger, key: postgres-password } }
            - name: RUNLEDGER_TOKEN
              valueFrom: { secretKeyRef: { name: runledger, key: token } }
            - name: RUNLEDGER_READ_TOKEN
              valueFrom: { secretKeyRef: { name: runledger, key: read-token } }
          ports:
            - { name: otlp-grpc, containerPort: 4317 }
            - { name: otlp-http, containerPort: 4318 }
            - { name: page, containerPort: 4319 }
          livenessProbe:
            httpGet: { path: /healthz, port: otlp-http }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: otlp-http }
            timeoutSeconds: 5
          resources:
            requests: { cpu: 250m, memory: 512Mi }
            limits: { memory: 1Gi }
          securityContext: { allowPrivilegeEscalation: false }
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: policy, mountPath: /etc/runledger, readOnly: true }
      volumes:
        - name: policy
          configMap: { name: runledger }
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        resources: { requests: { storage: 20Gi } }
---
# Gives each replica a name, which it keeps while it is not ready: its traces must wait for it.
apiVersion: v1
kind: Service
metadata:
  name: runledger
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: { app: runledger }
  ports:
    - { name: otlp-grpc, port: 4317 }
    - { name: otlp-http, port: 4318 }
---
# Any replica's page covers all runs.
apiVersion: v1
kind: Service
metadata:
  name: runledger-page
spec:
  selector: { app: runledger }
  ports:
    - { name: page, port: 4319 }
