# Each alert is silent at one time, and fires at another with exactly these labels. A step is a minute.
rule_files: [cloister.rules.yaml]
tests:
  - name: CloisterCellDown
    interval: 1m
    input_series:
      - series: 'cloister_started{cloister_cell="eu-1"}'
        values: 1x9 stale
    promql_expr_test:
      - { eval_time: 12m, expr: 'ALERTS{alertname="CloisterCellDown", alertstate="firing"}', exp_samples: [] }
      - eval_time: 14m
        expr: 'ALERTS{alertname="CloisterCellDown", alertstate="firing"}'
        exp_samples:
          - labels: 'ALERTS{alertname="CloisterCellDown", alertstate="firing", severity="critical", cloister_cell="eu-1"}'
            value: 1

  - name: CloisterCellNotReady
    interval: 1m
    input_series:
      - series: 'cloister_ready{cloister_cell="eu-1"}'
        values: 1x9 0x20
    promql_expr_test:
      - { eval_time: 13m, expr: 'ALERTS{alertname="CloisterCellNotReady", alertstate="firing"}', exp_samples: [] }
      - eval_time: 16m
        expr: 'ALERTS{alertname="CloisterCellNotReady", alertstate="firing"}'
        exp_samples:
          - labels: 'ALERTS{alertname="CloisterCellNotReady", alertstate="firing", severity="critical", cloister_cell="eu-1"}'
            value: 1

  - name: CloisterCannotRecord
    interval: 1m
    input_series:
      - series: 'cloister_store_commit_failures_total{cloister_cell="eu-1"}'
        values: 0x9 1x30
      - series: 'cloister_started{cloister_cell="eu-1"}'
        values: -9000+0x60
    promql_expr_test:
      - { eval_time: 9m, expr: 'ALERTS{alertname="CloisterCannotRecord", alertstate="firing"}', exp_samples: [] }
      - eval_time: 10m
        expr: 'ALERTS{alertname="CloisterCannotRecord", alertstate="firing"}'
        exp_samples:
          - labels: 'ALERTS{alertname="CloisterCannotRecord", alertstate="firing", severity="critical", cloister_cell="eu-1"}'
            value: 1

  - name: CloisterDiskFilling
    interval: 1m
    input_series:
      - series: 'cloister_disk_free{cloister_cell="eu-1"}'
        values: 50x9 9x20
      - series: 'cloister_disk_size{cloister_cell="eu-1"}'
        values: 100x30
    promql_expr_test:
      - { eval_time: 18m, expr: 'ALERTS{alertname="CloisterDiskFilling", alertstate="firing"}', exp_samples: [] }
      - eval_time: 21m
        expr: 'ALERTS{alertname="CloisterDiskFilling", alertstate="firing"}'
        exp_samples:
          - labels: 'ALERTS{alertname="CloisterDiskFilling", alertstate="firing", severity="warning", cloister_cell="eu-1"}'
            value: 1

  - name: CloisterSlowCommits
    interval: 1m
    input_series:
      - series: 'cloister_store_commit_duration_bucket{cloister_cell="eu-1", le="0.128"}'
        values: 0+60x9 540x20
      - series: 'cloister_store_commit_duration_bucket{cloister_cell="eu-1", le="0.512"}'
        values: 0+60x30
      - series: 'cloister_store_commit_duration_bucket{cloister_cell="eu-1", le="+Inf"}'
        values: 0+60x30
    promql_expr_test:
      - { eval_time: 18m, expr: 'ALERTS{alertname="CloisterSlowCommits", alertstate="firing"}', exp_samples: [] }
      - eval_time: 24m
        expr: 'ALERTS{alertname="CloisterSlowCommits", alertstate="firing"}'
        exp_samples:
          - labels: 'ALERTS{alertname="CloisterSlowCommits", alertstate="firing", severity="warning", cloister_cell="eu-1"}'
            value: 1

  - name: CloisterTurnsFailing
    interval: 1m
    input_series:
      - series: 'cloister_turns_total{cloister_cell="eu-1", cloister_outcome="failed"}'
        values: 0+1x9 20+20x20
      - series: 'cloister_turns_total{cloister_cell="eu-1", cloister_outcome="completed"}'
        values: 0+100x30
      - series: 'cloister_turns_total{cloister_cell="eu-1", cloister_outcome="refused"}'
        values: 0+9000x30
    promql_expr_test:
      - { eval_time: 9m, expr: 'ALERTS{alertname="CloisterTurnsFailing", alertstate="firing"}', exp_samples: [] }
      - eval_time: 18m
        expr: 'ALERTS{alertname="CloisterTurnsFailing", alertstate="firing"}'
        exp_samples:
          - labels: 'ALERTS{alertname="CloisterTurnsFailing", alertstate="firing", severity="critical", cloister_cell="eu-1"}'
            value: 1

  - name: CloisterUnexpectedError
    interval: 1m
    input_series:
      - series: 'cloister_errors_unexpected_total{cloister_cell="eu-1"}'
        values: 0x9 1x30
      - series: 'cloister_started{cloister_cell="eu-1"}'
        values: -9000+0x60
    promql_expr_test:
      - { eval_time: 9m, expr: 'ALERTS{alertname="CloisterUnexpectedError", alertstate="firing"}', exp_samples: [] }
      - eval_time: 10m
        expr: 'ALERTS{alertname="CloisterUnexpectedError", alertstate="firing"}'
        exp_samples:
          - labels: 'ALERTS{alertname="CloisterUnexpectedError", alertstate="firing", severity="warning", cloister_cell="eu-1"}'
            value: 1

  - name: CloisterCutOff
    interval: 1m
    input_series:
      - series: 'cloister_fabric_state{cloister_cell="eu-1", cloister_state="cut_off"}'
        values: 0x9 1x9
    promql_expr_test:
      - { eval_time: 10m, expr: 'ALERTS{alertname="CloisterCutOff", alertstate="firing"}', exp_samples: [] }
      - eval_time: 11m
        expr: 'ALERTS{alertname="CloisterCutOff", alertstate="firing"}'
        exp_samples:
          - labels: 'ALERTS{alertname="CloisterCutOff", alertstate="firing", severity="warning", cloister_cell="eu-1"}'
            value: 1

  - name: CloisterOutOfFabric
    interval: 1m
    input_series:
      - series: 'cloister_fabric_state{cloister_cell="eu-1", cloister_state="stale"}'
        values: 0x9 1x9
      - series: 'cloister_fabric_state{cloister_cell="eu-1", cloister_state="joined"}'
        values: 1x9 0x9
    promql_expr_test:
      - { eval_time: 10m, expr: 'ALERTS{alertname="CloisterOutOfFabric", alertstate="firing"}', exp_samples: [] }
      - eval_time: 11m
        expr: 'ALERTS{alertname="CloisterOutOfFabric", alertstate="firing"}'
        exp_samples:
          - labels: 'ALERTS{alertname="CloisterOutOfFabric", alertstate="firing", severity="critical", cloister_cell="eu-1", cloister_state="stale"}'
            value: 1

  - name: CloisterPolicyBehind
    interval: 1m
    input_series:
      - series: 'cloister_fabric_policy_version{cloister_cell="eu-1", job="a"}'
        values: 1x30
      - series: 'cloister_fabric_policy_version{cloister_cell="eu-2", job="a"}'
        values: 1x9 2x20
      - series: 'cloister_fabric_policy_version{cloister_cell="other", job="b"}'
        values: 7x30
    promql_expr_test:
      - { eval_time: 13m, expr: 'ALERTS{alertname="CloisterPolicyBehind", alertstate="firing"}', exp_samples: [] }
      - eval_time: 16m
        expr: 'ALERTS{alertname="CloisterPolicyBehind", alertstate="firing"}'
        exp_samples:
          - labels: 'ALERTS{alertname="CloisterPolicyBehind", alertstate="firing", severity="warning", cloister_cell="eu-1", job="a"}'
            value: 1

  - name: CloisterCertificateExpiring
    interval: 1m
    input_series:
      - series: 'cloister_fabric_certificate_expiry{cloister_cell="eu-1"}'
        values: 1815000x20
    promql_expr_test:
      - { eval_time: 9m, expr: 'ALERTS{alertname="CloisterCertificateExpiring", alertstate="firing"}', exp_samples: [] }
      - eval_time: 11m
        expr: 'ALERTS{alertname="CloisterCertificateExpiring", alertstate="firing"}'
        exp_samples:
          - labels: 'ALERTS{alertname="CloisterCertificateExpiring", alertstate="firing", severity="warning", cloister_cell="eu-1"}'
            value: 1

  - name: CloisterWitnessAlarm
    interval: 1m
    input_series:
      - series: 'cloister_witness_logs{cloister_cell="eu-1", cloister_state="forked"}'
        values: 0x9 1x9
      - series: 'cloister_witness_logs{cloister_cell="eu-1", cloister_state="consistent"}'
        values: 2x19
    promql_expr_test:
      - { eval_time: 9m, expr: 'ALERTS{alertname="CloisterWitnessAlarm", alertstate="firing"}', exp_samples: [] }
      - eval_time: 10m
        expr: 'ALERTS{alertname="CloisterWitnessAlarm", alertstate="firing"}'
        exp_samples:
          - labels: 'ALERTS{alertname="CloisterWitnessAlarm", alertstate="firing", severity="critical", cloister_cell="eu-1", cloister_state="forked"}'
            value: 1

  - name: CloisterProofWithheld
    interval: 1m
    input_series:
      - series: 'cloister_witness_logs{cloister_cell="eu-1", cloister_state="withholding"}'
        values: 0x9 1x20
    promql_expr_test:
      - { eval_time: 18m, expr: 'ALERTS{alertname="CloisterProofWithheld", alertstate="firing"}', exp_samples: [] }
      - eval_time: 21m
        expr: 'ALERTS{alertname="CloisterProofWithheld", alertstate="firing"}'
        exp_samples:
          - labels: 'ALERTS{alertname="CloisterProofWithheld", alertstate="firing", severity="warning", cloister_cell="eu-1"}'
            value: 1

  - name: CloisterForgedMessages
    interval: 1m
    input_series:
      - series: 'cloister_fabric_ignored_total{cloister_cell="eu-1", cloister_reason="forged"}'
        values: 0x9 1x30
      - series: 'cloister_started{cloister_cell="eu-1"}'
        values: -9000+0x60
      - series: 'cloister_fabric_ignored_total{cloister_cell="eu-1", cloister_reason="stale"}'
        values: 0+1x30
    promql_expr_test:
      - { eval_time: 9m, expr: 'ALERTS{alertname="CloisterForgedMessages", alertstate="firing"}', exp_samples: [] }
      - eval_time: 10m
        expr: 'ALERTS{alertname="CloisterForgedMessages", alertstate="firing"}'
        exp_samples:
          - labels: 'ALERTS{alertname="CloisterForgedMessages", alertstate="firing", severity="warning", cloister_cell="eu-1", cloister_reason="forged"}'
            value: 1

  - name: CloisterModelCrashed
    interval: 1m
    input_series:
      - series: 'cloister_inference_unloads_total{cloister_cell="eu-1", gen_ai_request_model="small", cloister_reason="crash"}'
        values: 0x9 1x30
      - series: 'cloister_started{cloister_cell="eu-1"}'
        values: -9000+0x60
    promql_expr_test:
      - { eval_time: 9m, expr: 'ALERTS{alertname="CloisterModelCrashed", alertstate="firing"}', exp_samples: [] }
      - eval_time: 10m
        expr: 'ALERTS{alertname="CloisterModelCrashed", alertstate="firing"}'
        exp_samples:
          - labels: 'ALERTS{alertname="CloisterModelCrashed", alertstate="firing", severity="warning", cloister_cell="eu-1", gen_ai_request_model="small"}'
            value: 1

  - name: CloisterModelNotLoading
    interval: 1m
    input_series:
      - series: 'cloister_inference_loads_total{cloister_cell="eu-1", gen_ai_request_model="small", cloister_outcome="failed"}'
        values: 1x30
      - series: 'cloister_started{cloister_cell="eu-1"}'
        values: 0x30
    promql_expr_test:
      - { eval_time: 11m, expr: 'ALERTS{alertname="CloisterModelNotLoading", alertstate="firing"}', exp_samples: [] }
      - eval_time: 0m
        expr: 'ALERTS{alertname="CloisterModelNotLoading", alertstate="firing"}'
        exp_samples:
          - labels: 'ALERTS{alertname="CloisterModelNotLoading", alertstate="firing", severity="critical", cloister_cell="eu-1", gen_ai_request_model="small"}'
            value: 1

  - name: CloisterQueueBacklog
    interval: 1m
    input_series:
      - series: 'cloister_inference_queue_wait_sum{cloister_cell="eu-1", gen_ai_request_model="small"}'
        values: 0+10x9 600+600x20
      - series: 'cloister_inference_queue_wait_count{cloister_cell="eu-1", gen_ai_request_model="small"}'
        values: 0+10x30
    promql_expr_test:
      - { eval_time: 18m, expr: 'ALERTS{alertname="CloisterQueueBacklog", alertstate="firing"}', exp_samples: [] }
      - eval_time: 23m
        expr: 'ALERTS{alertname="CloisterQueueBacklog", alertstate="firing"}'
        exp_samples:
          - labels: 'ALERTS{alertname="CloisterQueueBacklog", alertstate="firing", severity="warning", cloister_cell="eu-1", gen_ai_request_model="small"}'
            value: 1

  - name: CloisterProviderDown
    interval: 1m
    input_series:
      - series: 'cloister_provider_circuit_open{cloister_cell="eu-1", gen_ai_provider_name="vendor"}'
        values: 0x9 1 0 1 1 0 1 1 1
    promql_expr_test:
      - { eval_time: 13m, expr: 'ALERTS{alertname="CloisterProviderDown", alertstate="firing"}', exp_samples: [] }
      - eval_time: 16m
        expr: 'ALERTS{alertname="CloisterProviderDown", alertstate="firing"}'
        exp_samples:
          - labels: 'ALERTS{alertname="CloisterProviderDown", alertstate="firing", severity="warning", cloister_cell="eu-1", gen_ai_provider_name="vendor"}'
            value: 1

  - name: CloisterInjectionWithheld
    interval: 1m
    input_series:
      - series: 'cloister_injections_withheld_total{cloister_cell="eu-1"}'
        values: 0x9 1x30
      - series: 'cloister_started{cloister_cell="eu-1"}'
        values: -9000+0x60
    promql_expr_test:
      - { eval_time: 9m, expr: 'ALERTS{alertname="CloisterInjectionWithheld", alertstate="firing"}', exp_samples: [] }
      - eval_time: 10m
        expr: 'ALERTS{alertname="CloisterInjectionWithheld", alertstate="firing"}'
        exp_samples:
          - labels: 'ALERTS{alertname="CloisterInjectionWithheld", alertstate="firing", severity="info", cloister_cell="eu-1"}'
            value: 1

  - name: CloisterDecisionsWaiting
    interval: 1m
    input_series:
      - series: 'cloister_decisions_pending{cloister_cell="eu-1"}'
        values: 0x9 1x250
    promql_expr_test:
      - { eval_time: 248m, expr: 'ALERTS{alertname="CloisterDecisionsWaiting", alertstate="firing"}', exp_samples: [] }
      - eval_time: 251m
        expr: 'ALERTS{alertname="CloisterDecisionsWaiting", alertstate="firing"}'
        exp_samples:
          - labels: 'ALERTS{alertname="CloisterDecisionsWaiting", alertstate="firing", severity="info", cloister_cell="eu-1"}'
            value: 1

  - name: CloisterBudgetNearlySpent
    interval: 1m
    input_series:
      - series: 'cloister_budget_spent{cloister_cell="eu-1", cloister_scope="workspace", cloister_owner="legal", cloister_budget="costPerMonth", instance="a"}'
        values: 50x20
      - series: 'cloister_budget_spent{cloister_cell="eu-1", cloister_scope="workspace", cloister_owner="legal", cloister_budget="costPerMonth", instance="b"}'
        values: 50x20
      - series: 'cloister_budget_spent{cloister_cell="eu-2", cloister_scope="workspace", cloister_owner="legal", cloister_budget="costPerMonth"}'
        values: 10x9 41x9
      - series: 'cloister_budget_limit{cloister_cell="eu-1", cloister_scope="workspace", cloister_owner="legal", cloister_budget="costPerMonth"}'
        values: 100x20
    promql_expr_test:
      - { eval_time: 9m, expr: 'ALERTS{alertname="CloisterBudgetNearlySpent", alertstate="firing"}', exp_samples: [] }
      - eval_time: 10m
        expr: 'ALERTS{alertname="CloisterBudgetNearlySpent", alertstate="firing"}'
        exp_samples:
          - labels: 'ALERTS{alertname="CloisterBudgetNearlySpent", alertstate="firing", severity="warning", cloister_scope="workspace", cloister_owner="legal", cloister_budget="costPerMonth"}'
            value: 1
