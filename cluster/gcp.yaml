# A Ray cluster on Google Cloud: a head with no GPU, and 0 to 4 spot GPU workers. docs/cluster-gcp.md has the steps.
# Replace YOUR_PROJECT and YOUR_BUCKET, then, from the root of the checkout:
#
#   ray up cluster/gcp.yaml            ray down cluster/gcp.yaml
cluster_name: raycl
auth_mode: token
max_workers: &max_workers 4
idle_timeout_minutes: 5

provider:
  type: gcp
  project_id: YOUR_PROJECT
  region: us-central1               # the disk type, the subnetwork and `--zone` below name the place too
  availability_zone: us-central1-a
  cache_stopped_nodes: false
auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:                             # Ray gives it a service account of its own making
    resources: {CPU: 0}             # so it takes no runs
    node_config: &node
      machineType: e2-highmem-4     # 32 GB: each running Ray Train trainer keeps about 1 GB here
      disks:
        - boot: true
          autoDelete: true
          type: PERSISTENT
          initializeParams:
            diskSizeGb: 200
            diskType: zones/us-central1-a/diskTypes/pd-balanced
            sourceImage: projects/deeplearning-platform-release/global/images/family/common-cu129-ubuntu-2404-nvidia-580
      networkInterfaces:
        # Not the project's default network, which opens SSH to the world.
        - subnetwork: regions/us-central1/subnetworks/raycl
          accessConfigs: [{type: ONE_TO_ONE_NAT, name: External NAT}]
      metadata:
        items: [{key: enable-oslogin, value: "FALSE"}]    # OS Login would ignore Ray's SSH key
  gpu:
    min_workers: 0
    max_workers: *max_workers
    resources: {CPU: 8, GPU: 1}     # keep these true to the machine type
    node_config:
      <<: *node
      machineType: g2-standard-8    # one L4, of 24 GB
      scheduling:
        provisioningModel: SPOT
        instanceTerminationAction: DELETE    # a stopped worker's disk would go on costing
        onHostMaintenance: TERMINATE
        automaticRestart: false
      serviceAccounts:
        - email: raycl-worker@YOUR_PROJECT.iam.gserviceaccount.com
          scopes: [https://www.googleapis.com/auth/cloud-platform]

# Ray reads every file under a mount, even an excluded one, so these are named one by one.
# Its warning about mounting single files concerns Docker, which these nodes do not use.
file_mounts:
  ~/raycl-source/raycl: raycl
  ~/raycl-source/sweeps: sweeps
  ~/raycl-source/cluster: cluster
  ~/raycl-source/pyproject.toml: pyproject.toml
  ~/raycl-source/constraints.txt: constraints.txt
  ~/raycl-source/README.md: README.md
  ~/raycl-source/LICENSE: LICENSE
rsync_exclude: [__pycache__]
cluster_synced_files: [~/raycl-versions.txt]

setup_commands: []                  # the default installs a nightly Ray
head_setup_commands:
  - bash ~/raycl-source/cluster/install.sh google-api-python-client
worker_setup_commands:
  - bash ~/raycl-source/cluster/install.sh --requirements ~/raycl-versions.txt

# A job's driver inherits the environment of the head's `ray start`. MLFLOW_TRACKING_URI would go there too.
head_start_ray_commands:
  - ray stop
  # The head deletes itself after two hours without a job, a sweep or a terminal in use.
  - >-
    setsid --fork flock --nonblock ~/raycl-idle.lock bash ~/raycl-source/cluster/idle.sh 120
    bash -c 'gcloud compute instances delete "$(hostname --short)" --zone=us-central1-a --quiet || sudo poweroff'
    </dev/null >>~/raycl-idle.log 2>&1
  - >-
    ulimit -n 65536;
    RAYCL_OUTPUT=gs://YOUR_BUCKET/results
    ray start --head --port=6379 --num-cpus=0 --dashboard-host=127.0.0.1 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  # The head's autoscaler removes workers. If the head is deleted first, a worker's Ray ends, and it powers off.
  - >-
    WORK=raylet/raylet
    setsid --fork flock --nonblock ~/raycl-idle.lock bash ~/raycl-source/cluster/idle.sh 15
    sudo poweroff
    </dev/null >>~/raycl-idle.log 2>&1
  - ulimit -n 65536; ray start --address="$RAY_HEAD_IP:6379"
