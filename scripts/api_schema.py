#!/usr/bin/env python3
"""Writes the fields and types of Kubernetes' built-in kinds, from releases of the k8s-openapi crate.

Each line is `kind API_VERSION KIND SCOPE TYPE` or `type NAME FIELD=TYPE...`. A list is `[TYPE]`, and a map `{TYPE}`.
`@FIRST-LAST` after a kind's type or a field gives the minor versions that have it; an end that is left out is open.
"""

import os
import re
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

TABLE = Path(__file__).resolve().parent.parent / "crates/validation/src/built_in/types.txt"

# Each release of the crate has only a few minor versions of Kubernetes.
RELEASES = {"0.20.0": range(25, 28), "0.24.0": range(28, 33), "0.29.0": range(33, 38)}
MINORS = [minor for minors in RELEASES.values() for minor in minors]

# Nobody writes these by hand, or their keys are the user's own.
UNCHECKED = ("Status", "JSONSchemaProps", "ManagedFieldsEntry")

SCALARS = {
    "String": "string",
    "bool": "boolean",
    "i32": "int32",
    "i64": "integer",
    "f64": "number",
    "ByteString": "bytes",
    "Quantity": "quantity",
    "IntOrString": "int-or-string",
    "Time": "string",
    "MicroTime": "string",
}


def crate_folder(release: str) -> Path:
    # Outside a workspace, cargo downloads exactly this release.
    command = ["cargo", "info", f"k8s-openapi@{release}"]
    subprocess.run(command, cwd=tempfile.gettempdir(), check=True, stdout=subprocess.DEVNULL)
    home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
    return next(home.glob(f"registry/src/*/k8s-openapi-{release}"))


def short(path: str) -> str:
    """`core.v1.Pod` for `io.k8s.api.core.v1.Pod` or `crate::api::core::v1::Pod`."""
    return ".".join(re.split(r"::|\.", path)[-3:])


def type_of(rust: str) -> str:
    outer, _, inner = rust.removesuffix(">").partition("<")
    outer_name = outer.split("::")[-1]
    if outer_name in ("Option", "Box"):
        return type_of(inner)
    if outer_name == "Vec":
        return f"[{type_of(inner)}]"
    if outer_name == "BTreeMap":
        return "{" + type_of(inner.partition(", ")[2]) + "}"
    return SCALARS.get(outer_name) or short(outer)


def fields_of(source: str) -> dict[str, str]:
    """Each field as it is written, with its type."""
    types = dict(re.findall(r"^    pub (\w+): (.+),$", source, re.MULTILINE))
    names = re.findall(r'"([^"]+)" => Field::Key_(\w+),', source)
    return {written: type_of(types.get(name, "String")) for written, name in names}


def span(own: set[int], around: set[int]) -> str:
    """Nothing for what is there for as long as the thing around it."""
    first = str(min(own)) if min(own) > min(around) else ""
    last = str(max(own)) if max(own) < max(around) else ""
    return f"@{first}-{last}" if first or last else ""


class Table:
    def __init__(self) -> None:
        self.structs: dict[str, dict[str, str]] = defaultdict(dict)
        self.kinds: dict[str, str] = {}
        # By a struct's name and a field's. The empty field is the struct itself.
        self.minors: dict[tuple[str, str], set[int]] = defaultdict(set)
        # A field's type may be renamed. Each earlier name, with the later one.
        self.renamed: set[tuple[str, str]] = set()

    def add(self, source: str, minor: int) -> None:
        definition = re.match(r"// Generated from definition (\S+)", source)
        if not definition or "Field::Key_" not in source:
            return
        name = short(definition.group(1))
        self.minors[name, ""].add(minor)
        for field, own in fields_of(source).items():
            earlier = self.structs[name].get(field, own)
            if earlier != own:
                self.renamed.add((earlier.strip("[]{}"), own.strip("[]{}")))
            self.structs[name][field] = own
            self.minors[name, field].add(minor)
        kind = re.search(r'API_VERSION: .* = "(.+)";[^}]* KIND: .* = "(.+)";[^}]*crate::(Namespace|Cluster)', source)
        if kind:
            self.kinds[name] = f"{kind.group(1)} {kind.group(2)} {kind.group(3)} {name}"

    def keep_fields_of_renamed_types(self) -> None:
        """A cluster from before the renaming accepts the fields of the earlier type."""
        for earlier, later in sorted(self.renamed):
            if earlier not in self.structs or later not in self.structs:
                continue
            before = {minor for minor in self.minors[earlier, ""] if minor < min(self.minors[later, ""])}
            self.minors[later, ""] |= before
            for field, own in self.structs[earlier].items():
                if self.minors[earlier, field] & before:
                    self.structs[later].setdefault(field, own)
                    self.minors[later, field] |= self.minors[earlier, field] & before

    def checked(self, written: str) -> str:
        inner = written.strip("[]{}")
        is_checked = inner in SCALARS.values() or inner in self.structs and not inner.endswith(UNCHECKED)
        return written if is_checked else written.replace(inner, "any")

    def lines(self) -> list[str]:
        reached: set[str] = set()
        waiting = [name for name in self.kinds if self.checked(name) == name]
        while waiting:
            name = waiting.pop()
            reached.add(name)
            inner = {self.checked(own).strip("[]{}") for own in self.structs[name].values()}
            waiting += [each for each in inner if each in self.structs and each not in reached]

        lines = ["# Generated by scripts/api_schema.py from Kubernetes' OpenAPI description (Apache-2.0)."]
        for name in sorted(reached & self.kinds.keys()):
            lines.append(f"kind {self.kinds[name]}{span(self.minors[name, ''], set(MINORS))}")
        for name in sorted(reached):
            fields = [
                f"{field}={self.checked(own)}{span(self.minors[name, field], self.minors[name, ''])}"
                for field, own in sorted(self.structs[name].items())
            ]
            lines.append(f"type {name} {' '.join(fields)}")
        return lines


def main() -> None:
    table = Table()
    for release, minors in RELEASES.items():
        folder = crate_folder(release)
        for minor in minors:
            for path in sorted(folder.glob(f"src/v1_{minor}/**/*.rs")):
                table.add(path.read_text(), minor)
    table.keep_fields_of_renamed_types()
    TABLE.write_text("\n".join(table.lines()) + "\n")


if __name__ == "__main__":
    main()
