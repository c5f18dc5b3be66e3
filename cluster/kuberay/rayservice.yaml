# Needs KubeRay 1.5.1 or later, PostgreSQL, an S3 bucket, Redis, and the Secret `freshline`. See docs/cluster.md.
apiVersion: ray.io/v1
kind: RayService
metadata:
  name: freshline
spec:
  serveConfigV2: |
    proxy_location: EveryNode
    http_options: {host: 0.0.0.0, port: 8000}
    logging_config: {enable_access_log: false}
    applications:
      - name: freshline
        import_path: freshline_serve.app:build
        args:
          config:
            data: /var/lib/freshline/data
            storage:
              database: postgresql://freshline@postgres/freshline
              segments: s3://example-bucket/freshline
            serving:
              gateways: {min: 2, max: 8, cpus: 1}
              retrievers: {min: 2, max: 8, cpus: 2}
              rerankers: {min: 1, max: 8, cpus: 2}
            sources:
              status: {kind: push, class: realtime, shards: 2}
              handbook: {kind: s3, url: "s3://example-bucket/handbook"}
  rayClusterConfig:
    rayVersion: "2.61.0"
    enableInTreeAutoscaling: true
    authOptions:
      mode: token # KubeRay makes the token, and gives it to every pod.
    # With Ray's own state in Redis, the workers go on answering while the head restarts.
    gcsFaultToleranceOptions:
      redisAddress: redis:6379
      redisPassword:
        valueFrom:
          secretKeyRef: {name: freshline, key: REDIS_PASSWORD}
    headGroupSpec:
      rayStartParams:
        num-cpus: "0"
      template:
        spec:
          containers:
            - name: ray-head
              image: freshline:0.2.0
              envFrom:
                - secretRef: {name: freshline}
              ports:
                - {name: gcs-server, containerPort: 6379}
                - {name: dashboard, containerPort: 8265}
                - {name: serve, containerPort: 8000}
                - {name: metrics, containerPort: 8080}
              volumeMounts:
                - {name: scratch, mountPath: /var/lib/freshline}
              resources:
                requests: {cpu: "2", memory: 8Gi}
                limits: {cpu: "2", memory: 8Gi}
          volumes:
            - {name: scratch, emptyDir: {}}
    workerGroupSpecs:
      - groupName: cpu
        replicas: 2
        minReplicas: 2
        maxReplicas: 8
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: ray-worker
                image: freshline:0.2.0
                envFrom:
                  - secretRef: {name: freshline}
                volumeMounts:
                  - {name: scratch, mountPath: /var/lib/freshline}
                resources:
                  requests: {cpu: "8", memory: 16Gi}
                  limits: {cpu: "8", memory: 16Gi}
            volumes:
              - {name: scratch, emptyDir: {}}
      # `embedding.device: auto` uses the GPUs that are there when a job starts, and asks for no more.
      # To have one, set `replicas` and `minReplicas` to 1.
      - groupName: gpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 1
        rayStartParams: {}
        template:
          spec:
            tolerations:
              - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
            containers:
              - name: ray-worker
                image: freshline:0.2.0
                envFrom:
                  - secretRef: {name: freshline}
                volumeMounts:
                  - {name: scratch, mountPath: /var/lib/freshline}
                resources:
                  requests: {cpu: "4", memory: 16Gi, nvidia.com/gpu: 1}
                  limits: {cpu: "4", memory: 16Gi, nvidia.com/gpu: 1}
            volumes:
              - {name: scratch, emptyDir: {}}
