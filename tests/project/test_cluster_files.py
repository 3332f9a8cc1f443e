"""The files in cluster/, against their makers' schemas and linters and against what the docs promise.

Nothing is launched: scripts run with stand-ins for `ray`, `srun` and `gcloud`, which only record their calls.
"""

import ipaddress
import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import tomllib
from importlib.metadata import requires
from importlib.resources import files
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from raycl.errors import InputError
from raycl.plan.file import read_sweep
from raycl.sweep.capacity import Capacity, Nodes
from raycl.sweep.on_ray.autoscaler import stated_nodes

ROOT = Path(__file__).parents[2]
CLUSTER = ROOT / "cluster"
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
DEPENDENCIES = {need.name: need.specifier for need in map(Requirement, PYPROJECT["project"]["dependencies"])}
ALLOCATION = {
    "SLURM_JOB_ID": "7",
    "SLURM_JOB_NODELIST": "gpu[01-02]",
    "SLURM_CPUS_ON_NODE": "32",
    "SLURM_GPUS_ON_NODE": "4",
}
CLOUDS = pytest.mark.parametrize("cloud", ["aws", "gcp"])

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:ray")


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    for name in ("connect", "connect_ex"):
        monkeypatch.setattr(socket.socket, name, lambda _, address: pytest.fail(f"tried to connect to {address}"))


@pytest.fixture
def shell(tmp_path):
    """Runs bash with the stand-ins, and returns its result and their calls."""
    log = tmp_path / "calls"
    log.touch()
    for name, answer in {"ray": "a-token", "scontrol": "gpu01\ngpu02", "srun": "", "gcloud": ""}.items():
        (tmp_path / name).write_text(
            f"#!{sys.executable} -S\nimport json, os, sys\nprint({answer!r})\n"
            f"call = dict(command=[{name!r}, *sys.argv[1:]], environment=dict(os.environ))\n"
            f"with open({str(log)!r}, 'a') as log: print(json.dumps(call), file=log)\n"
        )
        (tmp_path / name).chmod(0o755)

    def run(*arguments, **variables):
        environment = {"PATH": f"{tmp_path}:{os.defpath}", "HOME": str(tmp_path), **variables}
        result = subprocess.run(["bash", *arguments], env=environment, capture_output=True, text=True)
        return result, [json.loads(line) for line in log.read_text().splitlines()]

    return run


def stand_in(file, script):
    file.write_text(f"#!/bin/bash\n{script}\n")
    file.chmod(0o755)


def lint(program, *arguments):
    path = shutil.which(program, path=f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    result = subprocess.run([path or program, *arguments], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def launcher(cloud):
    """With Ray's defaults filled in, since those are what would open a port or install another Ray."""
    from ray.autoscaler._private.util import prepare_config

    return prepare_config(yaml.safe_load((CLUSTER / f"{cloud}.yaml").read_text()))


def node_configs(cloud):
    return {name: kind["node_config"] for name, kind in launcher(cloud)["available_node_types"].items()}


def start_options(arguments):
    from ray.scripts.scripts import start

    return start.make_context("start", list(arguments)).params


def stack():
    from cfnlint.decode import cfn_yaml

    return cfn_yaml.load(str(CLUSTER / "aws-stack.yaml"))["Resources"]


def ray_job():
    account, job = yaml.safe_load_all((CLUSTER / "rayjob.yaml").read_text())
    return account, job["spec"], job["spec"]["rayClusterSpec"]


def autoscaling(platform):
    if platform != "kubernetes":
        return launcher(platform)
    from ray.autoscaler._private.kuberay.autoscaling_config import _derive_autoscaling_config_from_ray_cr

    return _derive_autoscaling_config_from_ray_cr({"metadata": {"name": "a", "namespace": "b"}, "spec": ray_job()[2]})


@pytest.mark.parametrize("platform", ["aws", "gcp", "kubernetes"])
def test_ray_accepts_a_cluster_that_grows_from_no_workers_and_shrinks_back(platform, tmp_path, monkeypatch):
    from ray.autoscaler._private.util import validate_config

    config = autoscaling(platform)
    validate_config(config)
    kinds = config["available_node_types"]
    head, worker = kinds[config["head_node_type"]], kinds["gpu"]
    assert len(kinds) == 2
    assert (head["resources"]["CPU"], head["resources"].get("GPU", 0), head["max_workers"]) == (0, 0, 0)
    assert (worker["min_workers"], worker["max_workers"], config["max_workers"]) == (0, 4, 4)
    assert config["idle_timeout_minutes"] == 5

    nodes = Nodes(worker["resources"]["CPU"], worker["resources"]["GPU"], worker["max_workers"])
    monkeypatch.setenv("HOME", str(tmp_path))
    if platform == "kubernetes":
        for variable in ray_job()[2]["headGroupSpec"]["template"]["spec"]["containers"][0]["env"]:
            monkeypatch.setenv(variable["name"], variable["value"])
    else:
        (tmp_path / "ray_bootstrap_config.yaml").write_text(json.dumps(config))  # as `ray up` leaves it on the head
    assert [kind for kind in stated_nodes() if kind.cpus] == [nodes]
    encoding = Capacity([nodes], read_sweep(ROOT / "sweeps/clap.yaml"), parallel=12).encoding()
    assert (encoding.cpus, encoding.gpus) == (nodes.cpus, 1)


@pytest.mark.parametrize("cloud, scheme", [("aws", "s3"), ("gcp", "gs")])
def test_a_job_on_the_head_writes_to_the_bucket(cloud, scheme, shell, monkeypatch):
    config = launcher(cloud)
    _, calls = shell("-c", config["head_start_ray_commands"][-1])
    monkeypatch.setenv("RAYCL_OUTPUT", calls[0]["environment"]["RAYCL_OUTPUT"])
    assert read_sweep(ROOT / "sweeps/clap.yaml").output == f"{scheme}://YOUR_BUCKET/results"

    head = start_options(calls[0]["command"][2:])
    assert (head["head"], head["num_cpus"], head["dashboard_host"]) == (True, 0, "127.0.0.1")
    assert head["autoscaling_config"] == "~/ray_bootstrap_config.yaml"
    _, calls = shell("-c", config["worker_start_ray_commands"][-1], RAY_HEAD_IP="10.0.0.1")
    assert start_options(calls[-1]["command"][2:])["address"] == f"10.0.0.1:{head['port']}"


@CLOUDS
def test_nodes_install_the_checkout_and_are_deleted_when_done(cloud):
    config = launcher(cloud)
    assert config["auth_mode"] == "token"
    assert config["provider"]["cache_stopped_nodes"] is False
    (head,), (worker,) = (map(shlex.split, config[f"{kind}_setup_commands"]) for kind in ("head", "worker"))
    assert head[:2] == worker[:2] == ["bash", "~/raycl-source/cluster/install.sh"]
    assert worker[2:] == ["--requirements", *config["cluster_synced_files"]]
    assert f">{worker[-1]}\n" in (CLUSTER / "install.sh").read_text()


def test_ray_starts_without_the_machine_images_cuda_and_nccl_settings(shell, tmp_path):
    (tmp_path / "raycl-uv").mkdir()
    for program in ("curl", "raycl-uv/uv"):
        (tmp_path / program).write_text("#!/bin/sh\n")
        (tmp_path / program).chmod(0o755)
    assert shell(CLUSTER / "install.sh")[0].returncode == 0
    image = {"NCCL_NET": "gIB", "NCCL_TUNER_CONFIG_PATH": "/usr/local/gib", "LD_LIBRARY_PATH": "/usr/local/gib/lib64"}
    _, [call] = shell("-c", "source ~/.bashrc; ray start", **image, OTHER="kept")
    assert (set(image) & set(call["environment"]), call["environment"]["OTHER"]) == (set(), "kept")


@pytest.mark.parametrize("text", ["4", "{count: 4, cpus: 8", "{count: 4, cups: 8}"])
def test_a_mistyped_largest_size_is_refused(text, monkeypatch):
    monkeypatch.setenv("RAYCL_MAX_NODES", text)
    with pytest.raises(InputError, match="RAYCL_MAX_NODES"):
        stated_nodes()


def test_nodes_and_the_image_get_all_that_the_package_is_built_from():
    wheel = PYPROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]
    needed = {"pyproject.toml", "LICENSE", PYPROJECT["project"]["readme"], *wheel["packages"], *wheel["force-include"]}
    needed.add("constraints.txt")
    assert all((ROOT / name).exists() for name in needed)
    rules = [line for line in (ROOT / ".dockerignore").read_text().splitlines() if not line.startswith("#")]
    assert rules[0] == "*" and {rule[1:] for rule in rules if rule.startswith("!")} == needed
    for cloud in ("aws", "gcp"):
        assert launcher(cloud)["file_mounts"] == {f"~/raycl-source/{name}": name for name in {*needed, "cluster"}}


def test_aws_nodes_are_valid_requests():
    from botocore.session import Session
    from botocore.validate import validate_parameters

    request = Session().get_service_model("ec2").operation_model("RunInstances").input_shape
    nodes = node_configs("aws")
    for node in nodes.values():
        validate_parameters(node | {"MinCount": 1, "MaxCount": 1}, request)
        assert node["InstanceType"] in request.members["InstanceType"].enum
    assert nodes["gpu"]["InstanceMarketOptions"] == {"MarketType": "spot"}
    assert "InstanceMarketOptions" not in nodes["head"]


def test_aws_stack_passes_its_linter():
    lint("cfn-lint", CLUSTER / "aws-stack.yaml")


def test_aws_nodes_reach_the_bucket_and_admit_ssh_from_one_address():
    resources = {name: resource["Properties"] for name, resource in stack().items()}
    profiles = {each["InstanceProfileName"]: each for each in resources.values() if "InstanceProfileName" in each}
    for node in node_configs("aws").values():
        assert node["SecurityGroupIds"] == ["YOUR_GROUP"]
        (role,) = profiles[node["IamInstanceProfile"]["Name"]]["Roles"]
        assert resources[role["Ref"]]["ManagedPolicyArns"] == [{"Ref": "UseBucket"}]
    ssh = {"IpProtocol": "tcp", "FromPort": 22, "ToPort": 22, "CidrIp": {"Fn::Sub": "${Address}/32"}}
    assert resources["Group"]["SecurityGroupIngress"] == [ssh]
    assert resources["BetweenNodes"]["SourceSecurityGroupId"] == resources["BetweenNodes"]["GroupId"]


def test_gcp_nodes_are_valid_requests():
    schemas = json.loads((files("googleapiclient") / "discovery_cache/documents/compute.v1.json").read_bytes())
    types = {"object": dict, "array": list, "boolean": bool, "integer": int, "string": str}

    def check(value, schema):
        schema = schemas["schemas"].get(schema.get("$ref"), schema)
        assert isinstance(value, int if schema.get("format") == "int64" else types[schema["type"]]), value
        assert value in schema.get("enum", [value])
        if isinstance(value, dict):
            for key, item in value.items():
                check(item, schema["properties"][key])
        elif isinstance(value, list):
            for item in value:
                check(item, schema["items"])

    nodes, place = node_configs("gcp"), launcher("gcp")["provider"]
    for node in nodes.values():
        check(node, {"$ref": "Instance"})
        assert node["disks"][0]["initializeParams"]["diskType"].startswith(f"zones/{place['availability_zone']}/")
    assert nodes["gpu"]["scheduling"].items() >= {
        ("provisioningModel", "SPOT"),
        ("instanceTerminationAction", "DELETE"),
    }
    assert "scheduling" not in nodes["head"]


def test_gcp_nodes_reach_the_bucket_and_admit_ssh_from_one_address(shell):
    result, calls = shell(CLUSTER / "gcp-setup.sh", "YOUR_PROJECT", "gs://results", "203.0.113.7")
    assert result.returncode == 0, result.stderr
    commands = "\n".join(shlex.join(call["command"]) for call in calls)
    region, inside = re.search(r"subnets create raycl .*--region=(\S+) --range=(\S+)", commands).groups()
    assert ipaddress.ip_network(inside).is_private
    rules = re.findall(r"firewall-rules create \S+ --network=raycl --allow=(\S+) --source-ranges=(\S+)", commands)
    assert rules == [("tcp,udp,icmp", inside), ("tcp:22", "203.0.113.7/32")]
    assert commands.count("firewall-rules") == 2

    nodes = node_configs("gcp")
    assert region == launcher("gcp")["provider"]["region"]
    for node in nodes.values():
        assert [each["subnetwork"] for each in node["networkInterfaces"]] == [f"regions/{region}/subnetworks/raycl"]
    (account,) = nodes["gpu"]["serviceAccounts"]
    assert f"gs://results --role=roles/storage.objectAdmin --member=serviceAccount:{account['email']}" in commands


@pytest.mark.parametrize("address", ["", "0.0.0.0/0", "2001:db8::7"])
def test_gcp_setup_creates_nothing_without_a_single_address(shell, address):
    result, calls = shell(CLUSTER / "gcp-setup.sh", "project", "bucket", address)
    assert (result.returncode, calls) == (2, [])
    assert "IPv4 address" in result.stderr


def test_ray_job_has_valid_pods_that_share_an_account_and_an_image():
    from kubernetes_validate import validate

    account, _, cluster = ray_job()
    validate(account, "1.35", strict=True)
    for group in [cluster["headGroupSpec"], *cluster["workerGroupSpecs"]]:
        validate({"apiVersion": "v1", "kind": "Pod", **group["template"]}, "1.35", strict=True)
        pod = group["template"]["spec"]
        assert (pod["serviceAccountName"], pod["containers"][0]["image"]) == (account["metadata"]["name"], "YOUR_IMAGE")
        assert pod["containers"][0]["resources"]["limits"]["ephemeral-storage"] == "8Gi"
        parameters = group["rayStartParams"].items()
        start_options(f"--{name}" if value == "true" else f"--{name}={value}" for name, value in parameters)


def test_ray_job_runs_a_shipped_sweep_on_spot_nodes_behind_a_token(monkeypatch, tmp_path):
    _, job, cluster = ray_job()
    head, (workers,) = cluster["headGroupSpec"], cluster["workerGroupSpecs"]
    for variable in head["template"]["spec"]["containers"][0]["env"]:
        monkeypatch.setenv(variable["name"], variable["value"])
    monkeypatch.chdir(tmp_path)
    *command, file = shlex.split(job["entrypoint"])
    assert command == ["python", "-m", "raycl.sweep"]
    assert read_sweep(Path(file)).output == "gs://YOUR_BUCKET/results"

    assert job["shutdownAfterJobFinishes"] and cluster["enableInTreeAutoscaling"] and workers["replicas"] == 0
    assert cluster["authOptions"] == {"mode": "token"}
    assert head["serviceType"] == "ClusterIP" and not head.get("enableIngress")
    assert workers["template"]["spec"]["nodeSelector"]["cloud.google.com/gke-spot"] == "true"


def test_slurm_starts_ray_on_each_node_and_passes_the_sweep_on_unchanged(shell):
    from ray.scripts.symmetric_run import symmetric_run

    sweep = ["my sweeps/a.yaml", "seeds=[0, 1]", "--dry-run"]
    result, calls = shell(CLUSTER / "slurm.sh", *sweep, **ALLOCATION)
    command, environment = calls[-1]["command"], calls[-1]["environment"]
    assert command[:5] == ["srun", "--ntasks=2", "--cpus-per-task=32", "ray", "symmetric-run"]
    separator = command.index("--")
    assert command[separator + 5 :] == ["env", "RAY_ADDRESS=gpu01:6379", "python", "-m", "raycl.sweep", *sweep]
    options = symmetric_run.make_context("symmetric-run", command[5:separator]).params
    assert (options["address"], options["min_nodes"]) == ("gpu01:6379", 2)
    assert start_options(options["ray_args_and_entrypoint"]).items() >= {("num_cpus", 32), ("num_gpus", 4)}
    assert (environment["RAY_AUTH_MODE"], environment["RAY_AUTH_TOKEN"]) == ("token", "a-token")
    assert environment["RAY_py_gcs_connect_timeout_s"] == environment["RAY_SYMMETRIC_RUN_CLUSTER_WAIT_TIMEOUT"]
    assert "a-token" not in result.stdout + result.stderr + " ".join(command)


@pytest.mark.parametrize(("ray_starts", "sweep_status", "status"), [(True, 0, 0), (True, 2, 2), (False, 0, 1)])
def test_a_slurm_job_succeeds_only_if_its_sweep_did(shell, tmp_path, ray_starts, sweep_status, status):
    run_entrypoint = 'while [[ $1 != -- ]]; do shift; done; "${@:2}"' if ray_starts else "true"
    stand_in(tmp_path / "srun", 'while [[ $1 == --* ]]; do shift; done; "$@"')
    stand_in(tmp_path / "ray", f'[[ $1 == symmetric-run ]] || exit 0; echo "$RAY_TMPDIR"; {run_entrypoint}')
    stand_in(tmp_path / "python", f"exit {sweep_status}")
    result, _ = shell(CLUSTER / "slurm.sh", "sweeps/clap.yaml", **ALLOCATION)
    scratch = Path(result.stdout.strip())
    assert (scratch.name[:4], scratch.stat().st_mode & 0o777) == ("ray-", 0o700)
    shutil.rmtree(scratch)
    assert (result.returncode, "Ray failed to start" in result.stderr) == (status, not ray_starts)


@pytest.mark.parametrize(("cloud", "ending"), [("aws", "sudo poweroff"), ("gcp", "gcloud compute instances delete")])
def test_a_head_ends_itself_after_two_hours_in_a_row_without_work(cloud, ending, shell, tmp_path):
    (tmp_path / "raycl-source").symlink_to(ROOT)
    stand_in(tmp_path / "setsid", 'shift; "$@"')
    stand_in(tmp_path / "sleep", "echo >>~/minutes")
    stand_in(tmp_path / "pgrep", "mapfile past <~/minutes; ((${#past[@]} == 3))")
    stand_in(tmp_path / "find", "mapfile past <~/minutes; ((${#past[@]} != 5)) || echo /dev/pts/0")
    for program in ("sudo", "gcloud"):
        stand_in(tmp_path / program, f'echo {program} "$@"')
    config = launcher(cloud)
    assert shell("-c", config["head_start_ray_commands"][-2])[0].returncode == 0
    assert (tmp_path / "minutes").read_text().count("\n") == 5 + 120
    assert (said := (tmp_path / "raycl-idle.log").read_text()).startswith(ending)
    if cloud == "gcp":
        assert f"--zone={config['provider']['availability_zone']} " in said
    else:
        assert node_configs(cloud)["head"]["InstanceInitiatedShutdownBehavior"] == "terminate"


@CLOUDS
def test_a_worker_powers_off_a_quarter_of_an_hour_after_its_ray_ends(cloud, shell, tmp_path):
    (tmp_path / "raycl-source").symlink_to(ROOT)
    stand_in(tmp_path / "setsid", 'shift; "$@"')
    stand_in(tmp_path / "sleep", "echo >>~/minutes")
    stand_in(tmp_path / "pgrep", "mapfile past <~/minutes; [[ $2 == raylet/raylet ]] && ((${#past[@]} <= 20))")
    stand_in(tmp_path / "find", "true")
    stand_in(tmp_path / "sudo", 'echo sudo "$@"')
    assert shell("-c", launcher(cloud)["worker_start_ray_commands"][-2])[0].returncode == 0
    assert (tmp_path / "minutes").read_text().count("\n") == 20 + 15
    assert (tmp_path / "raycl-idle.log").read_text() == "sudo poweroff\n"
    assert (files("ray") / "core/src/ray/raylet/raylet").is_file()


@pytest.mark.parametrize(("kind", "name"), [("buckets", "results-old"), ("instances", "thesis")])
def test_gcp_setup_refuses_a_project_that_holds_anything_else(shell, tmp_path, kind, name):
    listing = f"[[ $2$3 == bucketslist ]] && echo results; [[ $2$3 == {kind}list ]] && echo {name}"
    stand_in(tmp_path / "gcloud", f'echo "$@" >>~/asked; {listing}; true')
    result, _ = shell(CLUSTER / "gcp-setup.sh", "project", "results", "203.0.113.7")
    assert (result.returncode, result.stderr.splitlines()[:-1]) == (2, [name])
    assert "create" not in (tmp_path / "asked").read_text()


def test_nodes_and_the_image_can_load_transformers_models(shell, tmp_path):
    (tmp_path / "raycl-uv").mkdir()
    stand_in(tmp_path / "curl", "true")
    stand_in(tmp_path / "raycl-uv/uv", 'echo "$@"')
    assert f"{ROOT.resolve()}[transformers]" in shell(CLUSTER / "install.sh")[0].stdout
    [code] = re.findall(r'RUN python -c "(.*?)"', (CLUSTER / "Dockerfile").read_text().replace("\\\n", ""))
    listed = subprocess.check_output([sys.executable, "-S", "-c", code], cwd=ROOT, text=True).splitlines()
    assert {Requirement(line).name for line in listed} == {*DEPENDENCIES, "transformers"}


def test_slurm_script_starts_nothing_outside_an_allocation(shell):
    result, calls = shell(CLUSTER / "slurm.sh", "sweeps/clap.yaml")
    assert (result.returncode, calls) == (2, [])
    assert "sbatch" in result.stderr


@pytest.mark.skipif(not shutil.which("shellcheck"), reason="needs shellcheck, from the system's packages")
def test_scripts_pass_shellcheck():
    lint("shellcheck", *CLUSTER.glob("*.sh"))


def test_dockerfiles_pass_their_linter():
    # Its slow checks would ask a registry about the base images.
    lint("tally", "lint", "--no-config", "--slow-checks=off", "--fail-level=warning", *CLUSTER.rglob("Dockerfile"))


def test_mlflow_server_is_valid_and_reachable_from_its_machine_alone():
    lint("check-jsonschema", "--builtin-schema=vendor.compose-spec", CLUSTER / "mlflow/compose.yaml")
    services = yaml.safe_load((CLUSTER / "mlflow/compose.yaml").read_text())["services"]
    mlflow, postgres = services["mlflow"], services["postgres"]
    assert mlflow["ports"] == ["127.0.0.1:5000:5000"] and "--port=5000" in mlflow["command"]
    assert "ports" not in postgres
    assert mlflow["environment"]["PGPASSWORD"] == postgres["environment"]["POSTGRES_PASSWORD"]
    assert re.fullmatch(r"\$\{POSTGRES_PASSWORD:\?.+\}", mlflow["environment"]["PGPASSWORD"])  # it has no default


@pytest.mark.parametrize(
    "name", sorted(str(path.relative_to(CLUSTER)) for path in CLUSTER.rglob("*") if path.is_file())
)
def test_no_file_admits_the_world_or_holds_a_secret(name):
    forbidden = r"0\.0\.0\.0/0|::/0|RAY_AUTH_MODE\W+disabled|AKIA[A-Z0-9]{16}|PRIVATE KEY|://[^/\s]+:[^/\s]+@"
    assert not re.search(forbidden, (CLUSTER / name).read_text())


def test_versions_agree_with_the_package():
    assert ray_job()[2]["rayVersion"] in DEPENDENCIES["ray"]
    server = (CLUSTER / "mlflow/Dockerfile").read_text()
    assert re.search(r"mlflow==(\S+)", server)[1] in DEPENDENCIES["mlflow"]
    texts = server + (CLUSTER / "Dockerfile").read_text() + (CLUSTER / "install.sh").read_text()
    pythons = re.findall(r"(?:FROM python:|--python )([\d.]+)", texts)
    assert len(pythons) == 3
    assert all(python in SpecifierSet(PYPROJECT["project"]["requires-python"]) for python in pythons)


def test_the_gcp_driver_is_new_enough_for_pytorch():
    cuda = re.search(r"cuda-toolkit\S*==(\d+)", " ".join(requires("torch")))
    if not cuda:
        pytest.skip("this PyTorch is not a CUDA build")
    first_driver = {"13": 580}[cuda[1]]
    image = node_configs("gcp")["gpu"]["disks"][0]["initializeParams"]["sourceImage"]
    assert int(image.rpartition("-nvidia-")[2]) >= first_driver
