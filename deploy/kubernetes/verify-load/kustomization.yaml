# Completes only if every shard of the load has finished, and DESTINATION has exactly the points of SOURCE.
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
        name: tsload-verify-load
      spec:
        template:
          spec:
            initContainers:
              - name: status
                args:
                  - status
                  - /state/$(SHARDS)-shards
                envFrom:
                  - configMapRef:
                      name: tsload
                volumeMounts:
                  - name: state
                    mountPath: /state
                    readOnly: true
            containers:
              - name: tsload
                args:
                  - verify
                  - $(SOURCE)
                  - --server=$(DESTINATION)
                  - --exact
                  - --shard=$(JOB_COMPLETION_INDEX)/$(SHARDS)
            volumes:
              - name: state
                persistentVolumeClaim:
                  claimName: tsload-state

# status takes its image, resources and security context from the other container.
replacements:
  - source: {kind: Job, fieldPath: spec.template.spec.containers.0.image}
    targets:
      - select: {kind: Job}
        fieldPaths: [spec.template.spec.initContainers.0.image]
        options: {create: true}
  - source: {kind: Job, fieldPath: spec.template.spec.containers.0.resources}
    targets:
      - select: {kind: Job}
        fieldPaths: [spec.template.spec.initContainers.0.resources]
        options: {create: true}
  - source: {kind: Job, fieldPath: spec.template.spec.containers.0.securityContext}
    targets:
      - select: {kind: Job}
        fieldPaths: [spec.template.spec.initContainers.0.securityContext]
        options: {create: true}
