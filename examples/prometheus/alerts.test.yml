# promtool test rules alerts.test.yml
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'tracemend_finding_runs{agent="a",harness_version="bad",kind="call-loop"}', values: 0+2x90}
      - {series: 'tracemend_finding_eligible_runs{agent="a",harness_version="bad",kind="call-loop"}', values: 0+10x90}
      - {series: 'tracemend_finding_runs{agent="a",harness_version="mended",kind="call-loop"}', values: 900+0x90}
      - {series: 'tracemend_finding_eligible_runs{agent="a",harness_version="mended",kind="call-loop"}', values: 1000+10x90}
    alert_rule_test:
      - eval_time: 90m
        alertname: AgentFindingRateHigh
        exp_alerts:
          - exp_labels: {severity: warning, agent: a, harness_version: bad, kind: call-loop}
            exp_annotations: {summary: call-loop in over 10% of the runs of a bad}
