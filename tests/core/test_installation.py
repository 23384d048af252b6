"""What an installation holds, and that it leaves a user's own modules alone."""

import shutil
import subprocess
import sys
from zipfile import ZipFile

import pytest

from tests.service.processes import ROOT, environment

LINKED = ("models", "service", "training")


def copy_sources(folder):
    """What the Dockerfile copies, which must be all that a build needs."""
    for line in (ROOT / ".dockerignore").read_text().splitlines():
        if line.startswith("!") and (source := ROOT / line[1:]).is_dir():
            shutil.copytree(source, folder / source.name, True, shutil.ignore_patterns("__pycache__"))
        elif line.startswith("!"):
            shutil.copy(source, folder)
    return folder


def build(sources, hook):
    """Calls the build backend as pip does, and returns the one file that it makes."""
    program = f"from setuptools import build_meta; build_meta.{hook}({hook!r})"
    run = subprocess.run([sys.executable, "-c", program], cwd=sources, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    [made] = (sources / hook).iterdir()
    return made


def files_under(folder):
    """Without following links."""
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    return copy_sources(tmp_path_factory.mktemp("sources"))


@pytest.fixture(scope="module")
def wheel(sources):
    return build(sources, "build_wheel")


def assert_is_one_whole_package(wheel, sources):
    shipped = {f"deixis/{name}" for name in files_under(sources / "deixis") - set(LINKED)}
    shipped |= {f"deixis/{top}/{name}" for top in LINKED for name in files_under(sources / top)}
    with ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == shipped


def test_a_wheel_is_one_package_with_every_file(wheel, sources):
    assert_is_one_whole_package(wheel, sources)


def test_so_is_a_wheel_from_the_sdist_of_a_checkout_without_links(tmp_path):
    sources = copy_sources(tmp_path)
    for name in LINKED:  # as git writes a link where the file system has none
        (sources / "deixis" / name).unlink()
        (sources / "deixis" / name).write_text(f"../{name}")
    shutil.unpack_archive(build(sources, "build_sdist"), tmp_path / "unpacked")
    [unpacked] = (tmp_path / "unpacked").iterdir()
    assert_is_one_whole_package(build(unpacked, "build_wheel"), sources)


@pytest.fixture(scope="module", params=["wheel", "editable"])
def site(request, sources, wheel, tmp_path_factory):
    """A site-packages folder with Deixis alone in it."""
    folder = tmp_path_factory.mktemp("site")
    shutil.unpack_archive(
        wheel if request.param == "wheel" else build(sources, "build_editable"), folder, "zip"
    )
    return folder


@pytest.mark.parametrize("files", [["yolo.py"], ["yolo.py", "__init__.py"]], ids=["namespace", "package"])
@pytest.mark.parametrize("variables", [{"PYTHONPATH": ""}, {"PYTHONPATH": "."}], ids=["script", "PYTHONPATH"])
def test_a_project_with_its_own_models_folder_imports_both(site, sources, tmp_path, files, variables):
    (tmp_path / "models").mkdir()
    for name in files:
        (tmp_path / "models" / name).write_text("OWNER = 'the user'")
    (tmp_path / "robot.py").write_text(f"""
import site
from importlib.util import find_spec
site.addsitedir({str(site)!r})

import models.yolo, deixis.models.errors, deixis.service.dialogs, deixis.training
assert models.yolo.OWNER == "the user"
assert deixis.models.errors.__file__.startswith(({str(site)!r}, {str(sources)!r}))
assert not any(map(find_spec, ["service", "training", "models.errors"]))
""")
    command = [sys.executable, "-S", "robot.py"]  # without the installation that runs these tests
    run = subprocess.run(command, cwd=tmp_path, env=environment(variables), capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
