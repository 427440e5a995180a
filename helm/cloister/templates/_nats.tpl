{{- define "cloister.natsConf" -}}
server_name = {{ include "cloister.id" . | quote }}
port = {{ int .Values.nats.port }}
http_port = {{ int .Values.nats.monitorPort }}
jetstream = { store_dir = "/data" }
accounts = {
  "cloister" = {
    jetstream = enabled
    users = [{
      user = "cell"
      password = $QUOTED_PASSWORD
      permissions = {
        publish = ["cloister.>", "$KV.>", "$JS.>"]
        subscribe = ["cloister.>", "_INBOX.>"]
      }
    }]
  }
}
{{- with .Values.nats.cluster.routes }}
cluster = {
  name = "cloister"
  port = {{ int $.Values.nats.cluster.port }}
  advertise = {{ quote $.Values.nats.cluster.advertise }}
  routes = [{{ range . }}{{ if ne . $.Values.nats.cluster.advertise }}"nats://{{ . }}", {{ end }}{{ end }}]
  tls = { cert_file = "/etc/nats-tls/tls.crt", key_file = "/etc/nats-tls/tls.key", ca_file = "/etc/nats-tls/ca.crt" }
}
{{- end }}
{{- end }}
