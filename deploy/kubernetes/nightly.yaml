apiVersion: batch/v1
kind: CronJob
metadata:
  name: covfarm-nightly
spec:
  schedule: "0 2 * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0 # failed tests are a result, not a reason to run them all again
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
            - name: submit
              image: covfarm
              workingDir: /work
              command: [covfarm-nightly]
              args:
                - /work/coverage # gets the bundles and the report; options of submit follow
                - --access=/access/client.access
                - --owner=nightly
                - --deadline=21600
                - --shared-fs
                - --lit=build/test
                - --lit-program=build/bin/llvm-lit
                - --output=nightly.profdata
                - --summary=nightly.json
                - --per-test=nightly.index
              resources:
                requests: {cpu: 100m, memory: 256Mi}
              securityContext:
                allowPrivilegeEscalation: false
                capabilities: {drop: [ALL]}
              volumeMounts:
                - {name: access, mountPath: /access, readOnly: true}
                - {name: build, mountPath: /work}
          volumes:
            - name: access
              secret: {secretName: covfarm-client}
            - name: build
              persistentVolumeClaim: {claimName: covfarm-build}
