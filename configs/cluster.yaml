# For `freshline up --address auto --config configs/cluster.yaml`. See docs/cluster.md.
# Secrets come from every node's environment: PGPASSWORD, and the AWS_ variables.
storage:
  database: postgresql://freshline@postgres.internal/freshline
  segments: s3://example-bucket/freshline

embedding: {device: auto, workers: auto}

serving:
  gateways: {min: 2, max: 8, cpus: 1}
  retrievers: {min: 2, max: 8, cpus: 2}
  rerankers: {min: 1, max: 8, cpus: 2}

sources:
  status: {kind: push, class: realtime, shards: 2}
  # Any node may read it, so it has to be mounted at this path on all of them.
  handbook: {kind: folder, path: /mnt/shared/handbook, watch: false, interval: 1m}
