# For `promtool test rules`. Each alert is quiet at one time, and fires at a later one.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - interval: 1m
    input_series:
      - {series: 'freshline_stale{tenant="default", source="kb"}', values: 0 0 1}
    alert_rule_test:
      - {alertname: FreshlineSourceStale, eval_time: 1m}
      - alertname: FreshlineSourceStale
        eval_time: 2m
        exp_alerts:
          - exp_labels: {tenant: default, source: kb, severity: page}
            exp_annotations: {summary: "default/kb is past its staleness limit"}

  - interval: 1m
    input_series:
      - {series: 'freshline_staleness_seconds{tenant="default", source="kb"}', values: 0+60x10}
      - {series: 'freshline_max_staleness_seconds{tenant="default", source="kb"}', values: 600x10}
      - {series: 'freshline_stale{tenant="default", source="kb"}', values: 0x10}
    alert_rule_test:
      - {alertname: FreshlineSourceNearlyStale, eval_time: 8m}
      - alertname: FreshlineSourceNearlyStale
        eval_time: 10m
        exp_alerts:
          - exp_labels: {tenant: default, source: kb, severity: ticket}
            exp_annotations: {summary: "default/kb has used 80% of its staleness limit"}

  - interval: 1m
    input_series:
      - {series: 'freshline_late_stage{tenant="default", source="kb", stage="replica lag"}', values: 1x3}
    alert_rule_test:
      - {alertname: FreshlineStageLate, eval_time: 1m}
      - alertname: FreshlineStageLate
        eval_time: 3m
        exp_alerts:
          - exp_labels: {tenant: default, source: kb, stage: replica lag, severity: ticket}
            exp_annotations: {summary: "default/kb is late: replica lag"}

  - interval: 1m
    input_series:
      - {series: 'freshline_error_budget_ratio{tenant="default", source="kb", stage="access"}', values: 0x6 -1x6}
      - {series: 'freshline_error_budget_ratio{tenant="default", source="kb", stage="detection"}', values: -1x13}
    alert_rule_test:
      - {alertname: FreshlineObjectiveBreached, eval_time: 6m}
      - alertname: FreshlineObjectiveBreached
        eval_time: 13m
        exp_alerts:
          - exp_labels: {tenant: default, source: kb, stage: access, severity: page}
            exp_annotations: {summary: "default/kb has spent its access error budget"}

  - interval: 1m
    input_series:
      - {series: 'freshline_canary_ok{tenant="default", source="kb"}', values: 0 1 1 0 0 0}
    alert_rule_test:
      - {alertname: FreshlineCanaryFailing, eval_time: 2m}
      - alertname: FreshlineCanaryFailing
        eval_time: 5m
        exp_alerts:
          - exp_labels: {tenant: default, source: kb, severity: page}
            exp_annotations: {summary: "The canary of default/kb fails"}

  - interval: 1m
    input_series:
      - {series: 'freshline_scan_failed{tenant="default", source="kb"}', values: 1x6}
    alert_rule_test:
      - {alertname: FreshlineScanFailing, eval_time: 4m}
      - alertname: FreshlineScanFailing
        eval_time: 6m
        exp_alerts:
          - exp_labels: {tenant: default, source: kb, severity: ticket}
            exp_annotations: {summary: "Scans of default/kb fail or are held"}

  - interval: 1m
    input_series:
      - {series: 'freshline_coverage_ratio{tenant="default", source="kb"}', values: 0.5x40}
      - {series: 'freshline_quarantined{tenant="default", source="kb"}', values: 0x19 3x20}
    alert_rule_test:
      - {alertname: FreshlineCoverageLow, eval_time: 19m}
      - alertname: FreshlineCoverageLow
        eval_time: 40m
        exp_alerts:
          - exp_labels: {tenant: default, source: kb, severity: ticket}
            exp_annotations: {summary: "Quarantined documents lower the coverage of default/kb"}

  - interval: 1m
    input_series:
      - {series: 'freshline_drift{tenant="default", source="kb"}', values: 0 2}
    alert_rule_test:
      - {alertname: FreshlineDrift, eval_time: 0m}
      - alertname: FreshlineDrift
        eval_time: 1m
        exp_alerts:
          - exp_labels: {tenant: default, source: kb, severity: ticket}
            exp_annotations: {summary: "Reconciliation repaired differences in default/kb"}

  - interval: 1m
    input_series:
      - {series: 'up{job="freshline", instance="gateway"}', values: 1 1 0 0}
      - {series: 'up{job="ray", instance="node"}', values: 0x3}
    alert_rule_test:
      - {alertname: FreshlineDown, eval_time: 1m}
      - alertname: FreshlineDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {job: freshline, instance: gateway, severity: page}
            exp_annotations: {summary: "gateway or its database does not answer"}

  - interval: 1m
    input_series:
      - {series: 'ray_freshline_searches_total{tenant="default", status="evidence-ready"}', values: 0+1000x21}
      - {series: 'ray_freshline_searches_total{tenant="default", status="budget-exceeded"}', values: 0+1x10 110+100x10}
    alert_rule_test:
      - {alertname: FreshlineBudgetsExceeded, eval_time: 10m}
      - alertname: FreshlineBudgetsExceeded
        eval_time: 20m
        exp_alerts:
          - exp_labels: {tenant: default, severity: page}
            exp_annotations: {summary: "More than 1% of the searches of default run out of time"}
