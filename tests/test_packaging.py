import json
import os
import shutil
import subprocess
import sys

from tests.site import ROOT


def test_the_wheel_runs_the_demo_outside_the_checkout(tmp_path):
    source, installed = tmp_path / "source", tmp_path / "installed"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-build-isolation"]
    subprocess.run([*pip, "--target", installed, source], check=True)
    shutil.rmtree(source)
    for original in ROOT.glob("worker/**/*.nb[ci]"):  # compiling again would take half a minute
        if (copy := installed / original.relative_to(ROOT)).parent.is_dir():
            shutil.copy(original, copy)
    environment = os.environ | {"PYTHONPATH": str(installed)}

    def output(*command):
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    assert str(installed) in output(sys.executable, "-c", "import worker; print(worker.__file__)")
    lines = output(installed / "bin" / "estream", "demo").splitlines()
    assert {"appearance", "disappearance", "merge", "split"} <= {
        json.loads(line)["kind"] for line in lines
    }
