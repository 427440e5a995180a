global:
  scrape_interval: 15s
  evaluation_interval: 15s
rule_files: [../alerts/cloister.rules.yaml]
scrape_configs:
  - job_name: cloister
    static_configs:
      - targets: ["eu-1:9464", "eu-2:9464", "us-1:9464"]
