# Splits SOURCE into OUT. It needs no state volume, since each shard keeps its manifest in OUT.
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
        name: tsload-split
      spec:
        template:
          spec:
            containers:
              - name: tsload
                args:
                  - split
                  - $(SOURCE)
                  - --out=$(OUT)
                  - --interval=$(INTERVAL)
                  - --merge=$(MERGE)
                  - --shard=$(JOB_COMPLETION_INDEX)/$(SHARDS)
