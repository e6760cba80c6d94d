# Needs the image in a registry that the cluster reads, a volume claim "firth-models" that every replica
# can mount, and:  kubectl create secret generic firth --from-literal=api-keys=KEY1,KEY2
apiVersion: apps/v1
kind: Deployment
metadata:
  name: firth
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app: firth}
  template:
    metadata:
      labels: {app: firth}
    spec:
      enableServiceLinks: false  # or the Service below would set FIRTH_PORT to tcp://…
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: server
          image: firth:0.3.0
          args: [serve, /models, --preload, --drain, "5"]
          env:
            - name: FIRTH_API_KEYS
              valueFrom:
                secretKeyRef: {name: firth, key: api-keys}
          ports:
            - {name: http, containerPort: 8000}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 1
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
          resources:  # for about 500 MB of models
            requests: {cpu: "1", memory: 1Gi}
            limits: {cpu: "2", memory: 2Gi}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: models, mountPath: /models, readOnly: true}
            - {name: cache, mountPath: /var/cache/firth}
      volumes:
        - name: models
          persistentVolumeClaim: {claimName: firth-models, readOnly: true}
        - name: cache
          emptyDir: {sizeLimit: 2Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: firth
spec:
  selector: {app: firth}
  ports:
    - {name: http, port: 80, targetPort: http}
