#!/usr/bin/env python3
"""Prints the licences that a packaged binary must come with. Arguments go to `cargo tree`."""

import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# One folder down lie the C libraries that a crate builds, such as librdkafka and OpenSSL.
PATTERNS = [depth + name for depth in ("", "*/") for name in ("LICEN[CS]E*", "COPYING*", "NOTICE*")]


def cargo(*args: str) -> str:
    return subprocess.check_output(["cargo", *args, "--locked"], cwd=ROOT, encoding="utf-8")


def main() -> None:
    # Build dependencies count, since vendored OpenSSL is one.
    tree = cargo("tree", "--edges", "no-dev", "--prefix", "none", *sys.argv[1:])
    used = {" ".join(line.split()[:2]) for line in tree.splitlines()}
    holders: dict[str, list[str]] = defaultdict(list)
    holders[(ROOT / "LICENSE").read_text(encoding="utf-8").strip()].append("Hubdeck")
    for font in sorted((ROOT / "assets/licences").iterdir()):
        holders[font.read_text(encoding="utf-8").strip()].append(f"the font {font.stem}")
    for package in json.loads(cargo("metadata", "--format-version", "1"))["packages"]:
        name = f"{package['name']} v{package['version']}"
        if name in used and package["source"]:
            folder = Path(package["manifest_path"]).parent
            files = sorted(file for pattern in PATTERNS for file in folder.glob(pattern) if file.is_file())
            texts = [file.read_text(encoding="utf-8", errors="replace").strip() for file in files]
            for text in dict.fromkeys(texts or [f"Licensed under {package['license']}."]):
                holders[text].append(name)
    for text, names in holders.items():
        sys.stdout.buffer.write(f"{'=' * 78}\n{', '.join(names)}\n\n{text}\n\n".encode())


main()
