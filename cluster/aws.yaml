# A Ray cluster on AWS: a head with no GPU, and 0 to 4 spot GPU workers. docs/cluster-aws.md has the steps.
# Replace YOUR_GROUP and YOUR_BUCKET, then, from the root of the checkout:
#
#   ray up cluster/aws.yaml            ray down cluster/aws.yaml
cluster_name: raycl
auth_mode: token
max_workers: &max_workers 4
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-west-2                 # that of the stack and the bucket
  cache_stopped_nodes: false        # or Ray would only stop nodes, and their disks would go on costing
auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}             # so it takes no runs
    node_config: &node
      InstanceType: r6i.xlarge      # 32 GB: each running Ray Train trainer keeps about 1 GB here
      ImageId: resolve:ssm:/aws/service/deeplearning/ami/x86_64/base-oss-nvidia-driver-gpu-ubuntu-24.04/latest/ami-id
      IamInstanceProfile: {Name: raycl-head}
      InstanceInitiatedShutdownBehavior: terminate    # so that powering off deletes the disk too
      # Without a group of yours, Ray makes one that opens SSH to the world.
      SecurityGroupIds: [YOUR_GROUP]
      # The second hop lets MLflow's container use this node's role.
      MetadataOptions: {HttpTokens: required, HttpPutResponseHopLimit: 2}
      BlockDeviceMappings:
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 200, VolumeType: gp3, Encrypted: true, DeleteOnTermination: true}
  gpu:
    min_workers: 0
    max_workers: *max_workers
    resources: {CPU: 8, GPU: 1}     # keep these true to the instance type
    node_config:
      <<: *node
      InstanceType: g6.2xlarge      # one L4, of 24 GB
      IamInstanceProfile: {Name: raycl-worker}
      InstanceMarketOptions: {MarketType: spot}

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
  - bash ~/raycl-source/cluster/install.sh boto3
worker_setup_commands:
  - bash ~/raycl-source/cluster/install.sh --requirements ~/raycl-versions.txt

# A job's driver inherits the environment of the head's `ray start`. MLFLOW_TRACKING_URI would go there too.
head_start_ray_commands:
  - ray stop
  # The head deletes itself after two hours without a job, a sweep or a terminal in use.
  - >-
    setsid --fork flock --nonblock ~/raycl-idle.lock bash ~/raycl-source/cluster/idle.sh 120
    sudo poweroff
    </dev/null >>~/raycl-idle.log 2>&1
  - >-
    ulimit -n 65536;
    RAYCL_OUTPUT=s3://YOUR_BUCKET/results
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
