apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - job.yaml

labels:
  - pairs:
      app.kubernetes.io/name: tsload
    includeTemplates: true

# The ConfigMap's name ends in a hash of its contents, so a retry has the settings that its Job began with.
configMapGenerator:
  - name: tsload
    envs: [settings.env]

# The Secret's name does not, so a retry has the latest keys.
secretGenerator:
  - name: tsload
    envs: [secret.env]
    options:
      disableNameSuffixHash: true

replacements:
  - source: {kind: ConfigMap, fieldPath: data.SHARDS}
    targets:
      - select: {kind: Job}
        fieldPaths:
          - spec.completions
          - spec.parallelism
          - spec.maxFailedIndexes
          - spec.template.spec.topologySpreadConstraints.0.maxSkew
  - source: {kind: ConfigMap, fieldPath: data.IMAGE}
    targets:
      - select: {kind: Job}
        fieldPaths: [spec.template.spec.containers.0.image]
