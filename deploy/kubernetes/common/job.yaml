# What the four Jobs have in common. The folders beside this one each add a name and a command.
apiVersion: batch/v1
kind: Job
metadata:
  name: tsload
spec:
  completionMode: Indexed
  # Each -1 in this file becomes SHARDS of settings.env.
  completions: -1
  parallelism: -1
  # This is never exceeded. It makes the API server refuse fewer completions than there are shards.
  maxFailedIndexes: -1

  # Exit codes 3 (the environment), 130 (interrupted) and 137 (killed, or out of memory) match no rule, so they
  # are retried this often. Keep it low: a wrong password is 3 too, and IoTDB locks an account after repeated failures.
  backoffLimitPerIndex: 4
  podFailurePolicy:
    rules:
      # A pod that was evicted or preempted, or lost its node, is replaced without using up a retry.
      - action: Ignore
        onPodConditions:
          - type: DisruptionTarget
      # Bad data (1) and wrong usage (2) would only fail again. The other shards go on.
      - action: FailIndex
        onExitCodes:
          operator: In
          values: [1, 2]

  template:
    spec:
      restartPolicy: Never
      # On SIGTERM tsload aborts its uploads, and exits with 130.
      terminationGracePeriodSeconds: 60
      # Shards prefer nodes of their own. This also makes the API server refuse SHARDS=0, a Job that would be complete at once.
      topologySpreadConstraints:
        - maxSkew: -1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: tsload
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: tsload
          image: IMAGE # of settings.env
          command: [tsload, --workers=$(WORKERS), --memory=$(MEMORY_MIB)MiB]
          # The requests become --workers and --memory. The limit on memory leaves room for the kernel's buffers.
          resources:
            requests:
              cpu: 4
              memory: 1Gi
              ephemeral-storage: 20Gi
            limits:
              cpu: 4
              memory: 1280Mi
              ephemeral-storage: 20Gi
          env:
            - name: WORKERS
              valueFrom:
                resourceFieldRef:
                  resource: requests.cpu
            - name: MEMORY_MIB
              valueFrom:
                resourceFieldRef:
                  resource: requests.memory
                  divisor: 1Mi
            # Half of ephemeral-storage. The free space that tsload sees in /tmp is the whole node's.
            - name: TSLOAD_S3_SPACE
              value: 10GiB
          envFrom:
            - configMapRef:
                name: tsload
            - secretRef:
                name: tsload
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: temporary
              mountPath: /tmp
      volumes:
        # For what is read from S3 and written to it. It counts as ephemeral-storage.
        - name: temporary
          emptyDir: {}
