"""`make setup` says what a machine lacks before it downloads anything."""

import shutil
import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("system", "python", "message"),
    [
        ("Darwin arm64", sys.executable, "needs Linux on x86-64, and this is Darwin arm64"),
        ("Linux x86_64", "python3.9", "needs Python 3.11, 3.12 or 3.13"),
        ("Linux x86_64", sys.executable, "needs a C compiler"),
    ],
)
def test_it_names_what_is_missing(root, tmp_path, system, python, message):
    for name in ("Makefile", "pyproject.toml", "requirements.lock"):
        shutil.copy(root / name, tmp_path)
    (tmp_path / "uname").write_text(f"#!/bin/sh\necho {system}\n")
    (tmp_path / "uname").chmod(0o755)
    command = [shutil.which("make"), "setup", f"PYTHON={python}"]
    done = subprocess.run(command, cwd=tmp_path, env={"PATH": str(tmp_path)}, capture_output=True, text=True)
    assert (done.returncode, message in done.stdout, (tmp_path / ".venv").exists()) == (2, True, False)
