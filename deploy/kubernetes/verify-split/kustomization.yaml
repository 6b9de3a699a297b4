# Completes only if every shard of the split has finished, and OUT has exactly the points of SOURCE.
# It is one pod, because with --shard verify would not see a shard that is missing or had other settings, or a file that is extra.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - ../common

patches:
  - target: {kind: Job}
    options: {allowNameChange: true}
    patch: |
      apiVersion: batch/v1
      kind: Job
      metadata:
        name: tsload-verify-split
      spec:
        completions: 1
        parallelism: 1
        maxFailedIndexes: 1
        template:
          spec:
            containers:
              - name: tsload
                args:
                  - verify
                  - $(OUT)
                  - --source=$(SOURCE)
