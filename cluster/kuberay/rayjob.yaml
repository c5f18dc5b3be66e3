# A backfill on a cluster of its own, which goes when the job ends. It writes to the ledger of a service that is
# running, or has run, with the same storage and source. See docs/cluster.md.
apiVersion: v1
kind: ConfigMap
metadata:
  name: freshline-backfill
data:
  freshline.yaml: |
    data: /var/lib/freshline/data
    storage:
      database: postgresql://freshline@postgres/freshline
      segments: s3://example-bucket/freshline
    sources:
      handbook: {kind: s3, url: "s3://example-bucket/handbook"}
---
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: freshline-backfill
spec:
  entrypoint: python -m freshline_cluster.job backfill handbook --config /etc/freshline/freshline.yaml
  backoffLimit: 3 # Each try goes on where the last one ended.
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions:
      mode: token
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
              volumeMounts:
                - {name: scratch, mountPath: /var/lib/freshline}
                - {name: config, mountPath: /etc/freshline, readOnly: true}
              resources:
                requests: {cpu: "2", memory: 8Gi}
                limits: {cpu: "2", memory: 8Gi}
          volumes:
            - {name: scratch, emptyDir: {}}
            - {name: config, configMap: {name: freshline-backfill}}
    workerGroupSpecs:
      - groupName: cpu
        replicas: 2
        minReplicas: 2
        maxReplicas: 2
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
      # To embed on a GPU, set `replicas` and `minReplicas` to 1. The job then waits until that pod runs.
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
