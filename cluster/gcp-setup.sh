#!/bin/bash
# Create the network, firewall and service account that cluster/gcp.yaml uses. None of them costs anything.
set -euo pipefail

if [[ $# -lt 3 || ! $3 =~ ^[0-9]+(\.[0-9]+){3}$ ]]; then
  echo "Usage: $0 PROJECT BUCKET ADDRESS [REGION], where ADDRESS is your public IPv4 address." >&2
  exit 2
fi
project=$1 bucket=${2#gs://} address=$3 region=${4:-us-central1}
range=10.20.0.0/20
export CLOUDSDK_CORE_PROJECT=$project

gcloud storage buckets describe "gs://$bucket" >/dev/null  # fail before anything is created
gcloud services enable compute.googleapis.com iam.googleapis.com cloudresourcemanager.googleapis.com

# Ray lets the head manage every machine and stored object of the project, so nothing else may be there.
others=$(gcloud storage buckets list --format='value(name)')
others+=$'\n'$(gcloud compute instances list --format='value(name)')
if grep --invert-match --line-regexp --fixed-strings --regexp="$bucket" --regexp= <<<"$others" >&2; then
  echo "Ray's head could read or delete these buckets and machines of $project. Use a new project." >&2
  exit 2
fi

# First, because a new account takes some seconds to become known to other services.
gcloud iam service-accounts create raycl-worker

gcloud compute networks create raycl --subnet-mode=custom
gcloud compute networks subnets create raycl --network=raycl --region="$region" --range="$range"
gcloud compute firewall-rules create raycl-nodes --network=raycl --allow=tcp,udp,icmp --source-ranges="$range"
gcloud compute firewall-rules create raycl-ssh --network=raycl --allow=tcp:22 --source-ranges="$address/32"

gcloud storage buckets add-iam-policy-binding "gs://$bucket" --role=roles/storage.objectAdmin \
  --member="serviceAccount:raycl-worker@$project.iam.gserviceaccount.com"
