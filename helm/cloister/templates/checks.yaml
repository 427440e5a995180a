{{- /* Combinations that cannot work. The schema checks each value alone, but its messages cannot give reasons. */}}
{{- $inFabric := include "cloister.inFabric" . }}

{{- if gt (int .Values.replicas) 1 }}
{{- if not .Values.store }}{{ fail "More than one replica needs `store`: on SQLite each would keep a log of its own." }}{{ end }}
{{- if not .Values.keysSecret }}{{ fail "More than one replica needs `keysSecret`, since replicas share one identity." }}{{ end }}
{{- if .Values.persistence.existingClaim }}{{ fail "persistence.existingClaim is for one replica. Leave it out, and each gets a volume." }}{{ end }}
{{- end }}

{{- if not .Values.persistence.enabled }}
{{- if not (and .Values.store .Values.keysSecret) }}{{ fail "Without persistence a restart loses the log and its key. Enable it, or set `store` and `keysSecret`." }}{{ end }}
{{- if .Values.persistence.existingClaim }}{{ fail "persistence.existingClaim needs persistence.enabled." }}{{ end }}
{{- end }}

{{- if and .Values.bundles.claim .Values.bundles.image }}{{ fail "Give bundles.claim or bundles.image, not both." }}{{ end }}
{{- if include "cloister.bundles" . }}
{{- if not (or .Values.bundles.claim .Values.bundles.image .Values.persistence.existingClaim) }}{{ fail "A model has a `bundle`, so set bundles.claim or bundles.image." }}{{ end }}
{{- if not (or .Values.trust.modelKeys .Values.keysSecret .Values.persistence.existingClaim) }}{{ fail "A model has a `bundle`, so put its signer's public key in trust.modelKeys." }}{{ end }}
{{- end }}

{{- $providers := list }}
{{- range .Values.providers }}{{ $providers = append $providers .name }}{{ end }}
{{- range .Values.models }}
{{- if eq (empty .bundle) (empty .provider) }}{{ fail (printf "The model %s needs either a bundle or a provider." .name) }}{{ end }}
{{- if and .provider (not (has .provider $providers)) }}{{ fail (printf "The model %s names the provider %s, which is not in `providers`." .name .provider) }}{{ end }}
{{- end }}

{{- if and $inFabric .Values.policy }}{{ fail "`policy` is for a lone cell. In a fabric, publish it with `cloister fabric apply`." }}{{ end }}
{{- if and .Values.fabric (not $inFabric) }}{{ fail "`fabric` needs fabric.nats or nats.enabled." }}{{ end }}
{{- if and .Values.certificate (or .Values.keysSecret (not $inFabric)) }}{{ fail "`certificate` is for a fabric's cell that keeps its keys on its volume. With keysSecret, put fabric.json in the Secret." }}{{ end }}

{{- if .Values.nats.enabled }}
{{- if not .Values.nats.passwordSecret }}{{ fail "nats.enabled needs nats.passwordSecret." }}{{ end }}
{{- if and .Values.networkPolicy.enabled (not (include "cloister.dns" .)) }}{{ fail "The cell finds the chart's NATS by name, so networkPolicy.egress.dns cannot be empty. For no DNS, give an address in fabric.nats." }}{{ end }}
{{- range keys .Values.fabric | sortAlpha }}
{{- if not (has . (list "copies" "maxStale")) }}{{ fail (printf "fabric.%s is for a NATS of your own. Remove it, or nats.enabled." .) }}{{ end }}
{{- end }}
{{- if .Values.nats.cluster.routes }}
{{- if not (and .Values.nats.cluster.tlsSecret .Values.nats.cluster.advertise) }}{{ fail "nats.cluster.routes needs nats.cluster.tlsSecret and nats.cluster.advertise." }}{{ end }}
{{- if and .Values.networkPolicy.enabled (not .Values.nats.cluster.peers) }}{{ fail "nats.cluster.routes needs nats.cluster.peers, or the servers cannot reach each other." }}{{ end }}
{{- end }}
{{- end }}

{{- if and .Values.ingress.enabled (not .Values.ingress.host) }}{{ fail "ingress.enabled needs ingress.host." }}{{ end }}

{{- $ports := list (int .Values.http.port) (int .Values.admin.port) (int .Values.metrics.port) }}
{{- if ne (len (uniq $ports)) 3 }}{{ fail "http.port, admin.port and metrics.port must differ." }}{{ end }}

{{- $variables := list }}
{{- range include "cloister.env" . | fromYamlArray }}
{{- if has .name $variables }}{{ fail (printf "The variable %s is set twice: by the chart, `env` or `secretEnv`." .name) }}{{ end }}
{{- $variables = append $variables .name }}
{{- end }}

{{- /* Below the full tier the cell reads no vendor's key. */}}
{{- $sections := list .Values.store .Values.fabric .Values.oidc }}
{{- range concat .Values.providers .Values.toolServers }}
{{- if or .selfHosted (eq $.Values.cell.tier "full") }}{{ $sections = append $sections . }}{{ end }}
{{- end }}
{{- range compact $sections }}
{{- range $key, $named := . }}
{{- if hasSuffix "Env" $key }}
{{- range toStrings $named }}
{{- if not (has . $variables) }}{{ fail (printf "%s names the variable %s. Add it to secretEnv." $key .) }}{{ end }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{- /* The settings that name a file, and whatever else looks meant for a Secret or a ConfigMap. */}}
{{- $files := append .Values.trust.modelKeys .Values.privateCa }}
{{- if kindIs "string" .Values.policy }}{{ $files = append $files .Values.policy }}{{ end }}
{{- range compact (list .Values.http.tls .Values.admin.tls .Values.fabric.tls) }}{{ $files = concat $files (values . | sortAlpha) }}{{ end }}
{{- range concat (list .Values.fabric .Values.oidc) .Values.providers .Values.toolServers | compact }}
{{- $files = concat $files (list .caFile .credsFile) }}
{{- end }}
{{- range regexFindAll `(?i)["=]/(secrets?|config-?maps?)/[^\s"]*` (toJson (list .Values.env .Values.toolServers)) -1 }}
{{- $files = append $files (substr 1 -1 .) }}
{{- end }}
{{- $mounts := include "cloister.mounts" . | fromYamlArray }}
{{- range $file := compact $files }}
{{- $mounted := false }}
{{- range $mounts }}
{{- $folder := get . "mountPath" | clean }}
{{- /* Nobody can put a file in these two. */}}
{{- if and (not (has $folder (list "/etc/cloister" "/tmp"))) (hasPrefix (print $folder "/") (print (clean $file) "/")) }}{{ $mounted = true }}{{ end }}
{{- end }}
{{- if not $mounted }}{{ fail (printf "Nothing is mounted at %s. Write /secrets/NAME/KEY or /configmaps/NAME/KEY, or add its folder to extraVolumeMounts." $file) }}{{ end }}
{{- end }}
