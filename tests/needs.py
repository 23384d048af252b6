"""What `make test` installs where it may. A test that lacks it skips, or with CI=true fails."""

import os
import shutil
from importlib import import_module
from importlib.util import find_spec

import pytest


def missing(reason):
    __tracebackhide__ = True
    if os.environ.get("CI", "").lower() in ("true", "1"):
        pytest.fail(f"{reason}, and with CI=true that is no reason to skip", pytrace=False)
    pytest.skip(reason, allow_module_level=True)


def program(*names):
    """The path of the first that is installed. Servers lie in /usr/sbin, which a user's PATH lacks."""
    paths = (shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin") for name in names)
    return next(filter(None, paths), None) or missing(f"{names[0]} is not installed")


def module(name, why_not):
    return import_module(name) if find_spec(name) else missing(f"{name} is not installed: {why_not}")
