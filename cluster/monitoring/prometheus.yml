# `make prometheus` copies this to DATA/prometheus/, from where the paths below start.
global:
  scrape_interval: 10s
  evaluation_interval: 10s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: ray
    authorization: {credentials_file: ../ray.token}
    file_sd_configs:
      - {files: [../prometheus-targets.json], refresh_interval: 10s}

  # A token sees one tenant. Add a job like this for each further one.
  - job_name: freshline
    authorization: {credentials_file: operator.token}
    file_sd_configs:
      - {files: [freshline-targets.json]}
