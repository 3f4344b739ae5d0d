#!/usr/bin/env bash
# Validates the image, Compose, Kubernetes and monitoring files. None of it needs an engine or a cluster.
set -euo pipefail
cd "$(dirname "$0")"
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

hadolint Dockerfile

compose=(docker compose)
command -v docker-compose >/dev/null && compose=(docker-compose)
CLINORM_TOKEN=x REDIS_PASSWORD=x SITE_LANGUAGE=es SITE_DATA=/data "${compose[@]}" config --quiet

kubectl kustomize kubernetes >"$scratch/manifests.yaml"
kubernetes-validate --strict "$scratch/manifests.yaml"

promtool check rules monitoring/alerts.yml
promtool test rules monitoring/alerts.test.yml
# The dashboard's queries, as rules, so that promtool parses them.
python3 - >"$scratch/dashboard.yml" <<'PYTHON'
import json
panels = json.load(open("monitoring/dashboard.json"))["panels"]
queries = [target["expr"].replace("$__rate_interval", "5m") for panel in panels for target in panel["targets"]]
rules = [{"record": f"query_{number}", "expr": query} for number, query in enumerate(queries)]
print(json.dumps({"groups": [{"name": "dashboard", "rules": rules}]}))
PYTHON
promtool check rules "$scratch/dashboard.yml"
