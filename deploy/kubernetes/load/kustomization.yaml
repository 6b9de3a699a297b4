# Loads SOURCE into DESTINATION.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - ../common
  - state.yaml

patches:
  - target: {kind: Job}
    options: {allowNameChange: true}
    patch: |
      apiVersion: batch/v1
      kind: Job
      metadata:
        name: tsload-load
      spec:
        template:
          spec:
            containers:
              - name: tsload
                args:
                  - load
                  - $(SOURCE)
                  - --to=$(DESTINATION)
                  - --shard=$(JOB_COMPLETION_INDEX)/$(SHARDS)
                  - --state=/state/$(SHARDS)-shards
                volumeMounts:
                  - name: state
                    mountPath: /state
            volumes:
              - name: state
                persistentVolumeClaim:
                  claimName: tsload-state
