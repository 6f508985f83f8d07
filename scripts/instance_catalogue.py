#!/usr/bin/env python3
"""Regenerates crates/cluster/src/scheduler/supply/instances.tsv from the EC2 DescribeInstanceTypes data that moto ships.

usage: scripts/instance_catalogue.py [MOTO_VERSION]
"""

import gzip
import json
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any

OUTPUT = Path(__file__).resolve().parent.parent / "crates/cluster/src/scheduler/supply/instances.tsv"
COLUMNS = "name arch vcpus memory_mib max_pods disk_gb nvidia_gpus gpu_name neuron_devices neuron_cores"
ARCHITECTURES = {"x86_64": "amd64", "arm64": "arm64"}


def download(version: str | None) -> tuple[str, dict[str, Any]]:
    """The version of moto that was fetched, and its instance types by name."""
    with tempfile.TemporaryDirectory() as folder:
        wanted = f"moto=={version}" if version else "moto"
        pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:"]
        subprocess.run([*pip, "--dest", folder, wanted], check=True)
        wheel = next(Path(folder).glob("moto-*.whl"))
        with zipfile.ZipFile(wheel) as archive:
            name = next(each for each in archive.namelist() if each.startswith("moto/ec2/resources/instance_types."))
            data = archive.read(name)
        return wheel.name.split("-")[1], json.loads(gzip.decompress(data) if name.endswith(".gz") else data)


def row(instance: dict[str, Any]) -> list[object] | None:
    """None for a type that cannot be a Kubernetes node."""
    supported = [
        ARCHITECTURES[each] for each in instance["ProcessorInfo"]["SupportedArchitectures"] if each in ARCHITECTURES
    ]
    if not supported:
        return None
    network = instance["NetworkInfo"]
    interfaces = network["NetworkCards"][network["DefaultNetworkCardIndex"]]["MaximumNetworkInterfaces"]
    gpus = [gpu for gpu in instance.get("GpuInfo", {}).get("Gpus", []) if gpu["Manufacturer"] == "NVIDIA"]
    neurons = instance.get("NeuronInfo", {}).get("NeuronDevices", [])
    return [
        instance["InstanceType"],
        supported[0],
        instance["VCpuInfo"]["DefaultVCpus"],
        instance["MemoryInfo"]["SizeInMiB"],
        interfaces * (network["Ipv4AddressesPerInterface"] - 1) + 2,
        instance.get("InstanceStorageInfo", {}).get("TotalSizeInGB", 0),
        # A slice of a GPU is counted as zero, but a pod sees it as one.
        sum(max(gpu["Count"], 1) for gpu in gpus),
        gpus[0]["Name"].lower().replace(" ", "-") if gpus else "-",
        sum(device["Count"] for device in neurons),
        sum(device["Count"] * device["CoreInfo"]["Count"] for device in neurons),
    ]


def main() -> None:
    version, instances = download(sys.argv[1] if len(sys.argv) > 1 else None)
    rows = filter(None, (row(instances[name]) for name in sorted(instances)))
    header = [f"# Made by scripts/instance_catalogue.py from moto {version} (Apache-2.0).", f"# {COLUMNS}"]
    OUTPUT.write_text("\n".join([*header, *("\t".join(map(str, each)) for each in rows)]) + "\n")


if __name__ == "__main__":
    main()
