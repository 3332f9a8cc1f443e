# One sweep on Kubernetes, with KubeRay 1.6 or later: a head with no GPU, and 0 to 4 spot GPU workers.
# The cluster is deleted when the sweep ends. docs/cluster-kubernetes.md has the steps.
# Replace YOUR_IMAGE (built from cluster/Dockerfile) and YOUR_BUCKET, then:
#
#   kubectl apply -f cluster/rayjob.yaml            kubectl delete -f cluster/rayjob.yaml
apiVersion: v1
kind: ServiceAccount                # give this account the bucket, so that no key is needed
metadata:
  name: raycl
---
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: raycl
spec:
  entrypoint: python -m raycl.sweep sweeps/clap.yaml
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: 2.61.0
    authOptions: {mode: token}      # KubeRay generates the token, and keeps it in a Secret
    enableInTreeAutoscaling: true
    autoscalerOptions: {version: v2, idleTimeoutSeconds: 300}

    headGroupSpec:
      serviceType: ClusterIP
      rayStartParams: {num-cpus: "0", disable-usage-stats: "true"}    # no CPUs, so it takes no runs
      template:
        metadata:
          annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}
        spec:
          serviceAccountName: raycl
          restartPolicy: Never
          securityContext: &user {runAsNonRoot: true, fsGroup: 1000}
          containers:
            - name: head
              image: &image YOUR_IMAGE
              env:                  # the sweep's driver runs here. MLFLOW_TRACKING_URI would go here too.
                - {name: RAYCL_OUTPUT, value: "gs://YOUR_BUCKET/results"}
                # How far the sweep may grow the cluster. Keep it true to the workers' maxReplicas and limits.
                - {name: RAYCL_MAX_NODES, value: "{count: 4, cpus: 6, gpus: 1}"}
              resources:
                # Each Ray Train trainer keeps about 1 GB of memory here. The storage is for Ray's logs in /tmp:
                # Autopilot gives 1 GiB unless asked, allows a pod 10, and evicts one that uses more.
                limits: {cpu: 4, memory: 24Gi, ephemeral-storage: 8Gi}
              volumeMounts: &mounts
                - {name: cache, mountPath: /home/raycl/.cache}
          volumes: &volumes         # for datasets, weights and features. It is deleted with its pod.
            - name: cache
              ephemeral:
                volumeClaimTemplate:
                  spec:
                    accessModes: [ReadWriteOnce]
                    resources:
                      requests: {storage: 100Gi}

    workerGroupSpecs:
      - groupName: gpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 4
        rayStartParams: {}
        template:
          spec:
            serviceAccountName: raycl
            restartPolicy: Never
            securityContext: *user
            nodeSelector:           # Google Kubernetes Engine's labels. Elsewhere, name your own spot GPU nodes.
              cloud.google.com/gke-spot: "true"
              cloud.google.com/gke-accelerator: nvidia-l4
              cloud.google.com/gke-gpu-driver-version: latest
            tolerations:
              - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
            containers:
              - name: worker
                image: *image
                resources:
                  limits: {cpu: 6, memory: 24Gi, ephemeral-storage: 8Gi, nvidia.com/gpu: 1}
                volumeMounts: *mounts
            volumes: *volumes
