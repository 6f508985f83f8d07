#!/usr/bin/env python3
"""Renders Helm charts, checks each, and prints every rule's count of findings, so that a rule's noise is seen.

Each chart is rendered with its default values, and with each values file in its `ci` folder.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
# Without a cluster, charts that ask what it serves fall back on versions that were removed long ago.
SERVED = ["policy/v1/PodDisruptionBudget", "networking.k8s.io/v1/Ingress", "autoscaling/v2/HorizontalPodAutoscaler"]
CAPABILITIES = ["--kube-version", "1.34.3", "--api-versions", ",".join(SERVED)]


@dataclass
class Install:
    chart: Path
    values: Path | None
    findings: list[dict[str, Any]] = field(default_factory=list)
    not_rendered: str | None = None
    not_checked: str | None = None

    def __str__(self) -> str:
        return str(self.values or self.chart)


def installs(folder: Path) -> Iterator[Install]:
    """Those of every chart at or below a folder. A chart's own subcharts are rendered with it."""
    if (folder / "Chart.yaml").is_file():
        yield Install(folder, None)
        yield from (Install(folder, values) for values in sorted(folder.glob("ci/*.y*ml")))
        return
    for child in sorted(folder.iterdir()):
        if child.is_dir() and not child.is_symlink() and not child.name.startswith("."):
            yield from installs(child)


def first_line(output: bytes) -> str:
    return output.decode(errors="replace").strip().partition("\n")[0]


def check(install: Install, options: argparse.Namespace) -> None:
    values = ["--values", str(install.values)] if install.values else []
    render = [options.helm, "template", "release", str(install.chart), *CAPABILITIES, *values]
    rendered = subprocess.run(render, capture_output=True, check=False)
    if rendered.returncode != 0 or b"kind" not in rendered.stdout:
        install.not_rendered = first_line(rendered.stderr) or "it has no objects"
        return
    command = [options.foregate, "check", "-", "--cluster", options.cluster, "--format", "json"]
    checked = subprocess.run(command, input=rendered.stdout, capture_output=True, check=False)
    report = json.loads(checked.stdout or "{}")
    install.findings = report.get("findings", [])
    if checked.returncode not in (0, 1):
        install.not_checked = first_line(checked.stderr) or json.dumps(report.get("problems"))


def print_counts(checked: list[Install]) -> None:
    findings = Counter(finding["rule"] for each in checked for finding in each.findings)
    acted_on = Counter(one["rule"] for each in checked for one in each.findings if one["action"] != "warn")
    touched = Counter(rule for each in checked for rule in {finding["rule"] for finding in each.findings})
    print(f"{'rule':<30}{'findings':>10}{'installs':>10}{'denied or patched':>19}")
    for rule, count in sorted(findings.items(), key=lambda entry: (-entry[1], entry[0])):
        print(f"{rule:<30}{count:>10}{touched[rule]:>10}{acted_on[rule]:>19}")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, help="charts, or folders that hold charts at any depth")
    parser.add_argument("--list", type=Path, help="a file with more such folders, one on a line")
    parser.add_argument("--foregate", default=str(ROOT / "target/debug/foregate"), help="default: the debug build")
    parser.add_argument("--helm", default=os.environ.get("HELM", "helm"))
    parser.add_argument("--cluster", default=str(ROOT / "scripts/corpus-cluster.yaml"), help="default: a plain EKS one")
    parser.add_argument("--show", metavar="PREFIX", help="print the findings of the rules that start with this")
    options = parser.parse_args()
    if options.list:
        if not options.list.is_file():
            parser.error(f"{options.list} is not a file")
        lines = options.list.read_text(encoding="utf-8-sig").splitlines()
        options.folders += [Path(line.strip()) for line in lines if line.strip() and not line.startswith("#")]
    for folder in options.folders:
        if not folder.is_dir():
            parser.error(f"{folder} is not a folder")
    for program in ("helm", "foregate"):
        if not shutil.which(getattr(options, program)):
            parser.error(f"cannot run {getattr(options, program)}; give its path with --{program}")
    return options


def main() -> int:
    options = parse_options()
    corpus = [install for folder in options.folders for install in installs(folder)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda install: check(install, options), corpus))
    for install in corpus:
        if install.not_rendered:
            print(f"{install}: not rendered: {install.not_rendered}", file=sys.stderr)
        if install.not_checked:
            print(f"{install}: not checked: {install.not_checked}", file=sys.stderr)
        for finding in install.findings:
            if options.show is not None and finding["rule"].startswith(options.show):
                print(f"{install}: {finding['action']} [{finding['rule']}] {finding['message']}")
    checked = [install for install in corpus if not install.not_rendered and not install.not_checked]
    print_counts(checked)
    print(f"{len(checked)} of {len(corpus)} installs checked, {sum(not each.findings for each in checked)} quiet")
    return 0 if checked and not any(install.not_checked for install in corpus) else 2


if __name__ == "__main__":
    sys.exit(main())
