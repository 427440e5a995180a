apiVersion: 1
providers:
  - name: cloister
    type: file
    folder: Cloister
    options: { path: /etc/dashboards }
