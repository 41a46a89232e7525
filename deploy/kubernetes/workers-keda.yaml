# KEDA starts workers while tests wait. Each leaves by itself, so none is stopped in mid-test.
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: covfarm
spec:
  secretTargetRef:
    - {parameter: token, name: covfarm-http, key: http.token}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledJob
metadata:
  name: covfarm-worker
spec:
  maxReplicaCount: 32
  pollingInterval: 10
  successfulJobsHistoryLimit: 2
  failedJobsHistoryLimit: 5
  rollout: {strategy: gradual}
  triggers:
    # The number counts running tests too, because KEDA subtracts the running workers from it.
    - type: metrics-api
      metadata:
        url: http://covfarm.covfarm.svc:7412/v1/scale?slots=4
        valueLocation: workers
        targetValue: "1"
        authMode: bearer
      authenticationRef: {name: covfarm}
  jobTargetRef:
    backoffLimit: 0
    podFailurePolicy: # a worker that was stopped has given its tests back, and has not failed
      rules:
        - action: Ignore
          onExitCodes: {containerName: worker, operator: In, values: [75]}
        - action: Ignore
          onPodConditions:
            - {type: DisruptionTarget, status: "True"}
    template:
      spec:
        restartPolicy: Never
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
          - name: worker
            image: covfarm
            args: [worker, --access=/access/worker.access, --slots=4, --idle-exit=60, --spool=/spool]
            resources:
              requests: {cpu: "4", memory: 8Gi}
            securityContext:
              allowPrivilegeEscalation: false
              capabilities: {drop: [ALL]}
            volumeMounts:
              - {name: access, mountPath: /access, readOnly: true}
              - {name: spool, mountPath: /spool}
              - {name: build, mountPath: /work}
        volumes:
          - name: access
            secret: {secretName: covfarm-worker}
          - name: spool # a container's /dev/shm is too small
            emptyDir: {medium: Memory, sizeLimit: 2Gi}
          - name: build
            persistentVolumeClaim: {claimName: covfarm-build}
