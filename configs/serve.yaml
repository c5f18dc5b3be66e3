# For `serve deploy configs/serve.yaml`. See docs/cluster.md.
# Secrets come from every node's environment: FRESHLINE_ROOT_TOKEN, PGPASSWORD, and the AWS_ variables.
proxy_location: EveryNode
http_options: {host: 0.0.0.0, port: 8000}
logging_config:
  enable_access_log: false # URLs name documents, and an erasure cannot reach into logs.

applications:
  - name: freshline
    import_path: freshline_serve.app:build
    args:
      # Freshline's settings, or the path of a file with them that every node can read.
      config:
        storage:
          database: postgresql://freshline@postgres.internal/freshline
          segments: s3://example-bucket/freshline
        serving:
          gateways: {min: 2, max: 8, cpus: 1}
          retrievers: {min: 2, max: 8, cpus: 2}
          rerankers: {min: 1, max: 8, cpus: 2}
        sources:
          status: {kind: push, class: realtime, shards: 2}
