# The shards' journals, from which a retry goes on. Each shard has a folder of its own here.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: tsload-state
  labels:
    app.kubernetes.io/name: tsload
spec:
  # Pods on any node write to it. If your default class cannot do that, add a storageClassName.
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 10Gi
