apiVersion: v1
kind: Service
metadata:
  name: covfarm
spec:
  selector: {app: covfarm-coordinator}
  ports:
    - {name: farm, port: 7411, targetPort: farm}
    - {name: http, port: 7412, targetPort: http}
---
# One replica, never more. Jobs and credentials are on its volume, and survive its pod.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: covfarm
spec:
  serviceName: covfarm
  replicas: 1
  selector:
    matchLabels: {app: covfarm-coordinator}
  template:
    metadata:
      labels: {app: covfarm-coordinator}
    spec:
      securityContext:
        runAsNonRoot: true
        runAsUser: 7411
        runAsGroup: 7411
        fsGroup: 7411
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      automountServiceAccountToken: false
      enableServiceLinks: false
      containers:
        - name: coordinator
          image: covfarm
          args:
            - coordinator
            - --state=/state/farm
            - --listen=:7411
            - --advertise=covfarm
            - --http=:7412
            # Less than the workers' --idle-exit, so that a job that none can run ends.
            - --patience=30
          ports:
            - {name: farm, containerPort: 7411}
            - {name: http, containerPort: 7412}
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: "1", memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: state, mountPath: /state}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce] # a block device: SQLite cannot rely on NFS's locks
        resources:
          requests: {storage: 20Gi}
