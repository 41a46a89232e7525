# A fixed number of workers, for a cluster without KEDA. They leave after five minutes without
# work. The Job is then deleted, so that applying it again starts them anew.
apiVersion: batch/v1
kind: Job
metadata:
  name: covfarm-workers
spec:
  parallelism: 8
  ttlSecondsAfterFinished: 60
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
          args: [worker, --access=/access/worker.access, --slots=4, --idle-exit=300, --spool=/spool]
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
