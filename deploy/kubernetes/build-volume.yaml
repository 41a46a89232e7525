# The sources and the instrumented build, which every pod sees as /work. Tests write there, as
# user 7411.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: covfarm-build
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 100Gi}
