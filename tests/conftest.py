"""Real server processes, for every test that needs one."""

import os

import pytest

from tests.service.processes import Server

os.environ.setdefault("OMP_NUM_THREADS", "1")  # before torch loads: the cores go to pytest's workers


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One server with the default settings. Tests that share it leave its limits and its life alone."""
    with Server(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.fixture
def start_server(tmp_path_factory):
    """`start_server("--workers", 2, env={...}, port=..., data_dir=...)`; stopped after the test."""
    started = []

    def start(*arguments, **options):
        started.append(Server(tmp_path_factory.mktemp("server"), *arguments, **options))
        return started[-1].start()

    yield start
    for running in started:
        running.kill()
