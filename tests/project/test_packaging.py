"""What is installed is complete, and runs from anywhere."""

import subprocess
import sys
import sysconfig
import tomllib
import venv
from importlib.metadata import packages_distributions

import grimp
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from tests import running
from tests.project.manual import ROOT

PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
DECLARED = [
    Requirement(line)
    for group in (
        PYPROJECT["project"]["dependencies"],
        *PYPROJECT["project"]["optional-dependencies"].values(),
    )
    for line in group
]


def test_every_import_is_a_declared_dependency():
    graph = grimp.build_graph("app", "core", include_external_packages=True, cache_dir=None)
    imported = {module.partition(".")[0] for module in graph.modules}
    declared = {canonicalize_name(requirement.name) for requirement in DECLARED}
    providers = {"simdjson": ["pysimdjson"]} | packages_distributions()  # absent on Python 3.14
    undeclared = [
        module
        for module in imported - sys.stdlib_module_names - {"app", "core"}
        if declared.isdisjoint(map(canonicalize_name, providers.get(module, ())))
    ]
    assert undeclared == []


def test_lock_satisfies_the_declared_dependencies():
    lines = (ROOT / "requirements.lock").read_text().splitlines()
    pins = [line.split()[0].split("==") for line in lines if not line.lstrip().startswith("#")]
    unmet = [
        str(wanted)
        for wanted in (*DECLARED, *map(Requirement, PYPROJECT["dependency-groups"]["dev"]))
        if not any(
            name == canonicalize_name(wanted.name) and version in wanted.specifier
            for name, version in pins
        )
    ]
    assert unmet == [], "run make lock"


def test_the_readme_gives_the_range_of_pythons_that_installs():
    allowed = SpecifierSet(PYPROJECT["project"]["requires-python"])
    versions = [f"3.{minor}" for minor in range(30) if f"3.{minor}" in allowed]
    assert f"Python {versions[0]} to {versions[-1]}" in (ROOT / "README.md").read_text()


def test_the_client_commands_need_nothing_that_windows_lacks():
    windows = {"sys_platform": "win32"}
    assert "uvloop" not in [r.name for r in DECLARED if not r.marker or r.marker.evaluate(windows)]
    program = """
import importlib, os, pkgutil, signal, sys
import httpx, numpy, pydantic, rich.progress
sys.modules.update(dict.fromkeys(["fcntl", "resource", "termios", "uvloop"]))
del os.register_at_fork, os.fork, os.pread, os.killpg, signal.SIGKILL, signal.SIGHUP
from app.cli import arguments, commands
for module in pkgutil.iter_modules(commands.__path__):
    importlib.import_module(f"app.cli.commands.{module.name}")
for _, configure in arguments.COMMANDS.values():
    configure(arguments.ArgumentParser())
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def install_wheel(folder):
    """An environment with the wheel, which borrows this one's libraries but not its logitd."""
    home = folder / "environment"
    venv.create(home, symlinks=True)
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder]
    subprocess.run(build, cwd=ROOT, check=True)
    (wheel,) = folder.glob("*.whl")
    install = [sys.executable, "-m", "uv", "pip", "install", "--no-deps", "--no-cache", wheel]
    subprocess.run([*install, "--python", home / "bin/python"], check=True)
    (packages,) = home.glob("lib/*/site-packages")
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    return home / "bin/logitd"


def test_wheel_runs_beside_another_projects_app_and_core(tmp_path, monkeypatch):
    logitd = install_wheel(tmp_path)
    for package in ("app", "core"):
        (tmp_path / package).mkdir()
        (tmp_path / package / "__init__.py").write_text("raise SystemExit('the wrong package')")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(running, "LOGITD", str(logitd))
    # Workers and large fits are new processes, which must each find the right packages.
    header, _, rows = (ROOT / "examples/exams.csv").read_text().partition("\n")
    (tmp_path / "many.csv").write_text(f"{header}\n{rows * 4000}")

    with running.running(workers=2) as service:
        train = [logitd, "train", "many.csv", "--target", "admitted", "--name", "exams"]
        subprocess.run([*train, "--url", service.url], check=True)
        body = {"model_id": "exams", "features": [[35, 35], [95, 95]]}
        assert service.client.post("/predict", json=body).json()["predictions"] == [0, 1]
        assert "<svg" in service.client.get("/models/exams/report").text
        assert service.client.get("/docs/swagger-ui.css").status_code == 200
