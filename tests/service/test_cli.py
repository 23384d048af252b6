"""The `deixis` command."""

import json
import os
import pty
import subprocess

import pytest

from deixis.schemas import Turn
from tests.service.processes import DEIXIS, PATIENCE, ROOT, run_deixis
from tests.service.talk import ANSWERS, QUESTIONS, TABLE, sample_image


@pytest.fixture
def scene(tmp_path):
    """As Notepad saves it."""
    (tmp_path / "scene.json").write_text(json.dumps(TABLE, indent=2), encoding="utf-8-sig", newline="\r\n")
    return tmp_path / "scene.json"


def test_ask_prints_a_line_for_each_question_with_the_answer_first(scene):
    run = run_deixis(
        "ask", scene, QUESTIONS[0], "What color is the brown cone next to the moon?", QUESTIONS[1]
    )
    assert [line.split("\t")[0] for line in run.stdout.splitlines()] == ["red", "declined", "large"]
    assert (run.returncode, run.stderr) == (0, "")


def test_ask_reads_piped_questions_and_writes_json(scene):
    run = run_deixis("ask", scene, "--json", input="\n\n".join(QUESTIONS))
    turns = [Turn.model_validate_json(line) for line in run.stdout.splitlines()]
    assert [(turn.turn, turn.answer) for turn in turns] == list(enumerate(ANSWERS, 1))


def test_ask_sees_in_an_image_what_the_server_sees(server, tmp_path):
    (tmp_path / "picture").write_bytes(sample_image())
    objects = server.http.post("/v1/dialogs", files={"image": sample_image()}).json()["objects"]
    run = run_deixis("ask", tmp_path / "picture", "How many objects are there?")
    assert run.stdout.split()[0] == str(len(objects))


def test_ask_holds_a_conversation_at_a_terminal_and_outlives_a_slip(scene):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"???\nWhat is its color?\n\x04")
    command = [*DEIXIS, "ask", scene, "--caption", "There is a sphere."]
    run = subprocess.run(command, cwd=ROOT, stdin=terminal, capture_output=True, text=True, timeout=PATIENCE)
    assert run.returncode == 0
    assert "a: large red metal cube" in run.stderr
    assert "> blue\t" in run.stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["ask", "nowhere.png"], "cannot read nowhere.png"),
        (["ask", "pyproject.toml", "Why?"], "pyproject.toml: "),
        (["ask", "pyproject.toml", "--model", "pento-de"], "resolver"),
        (["ask"], "IMAGE_OR_SCENE"),
        (["serve", "--port", "many"], "--port"),
        (["serve", "--port", "0", "--store", "postgres://"], "redis://"),
        (["serve", "--allow-origin", "localhost:3000"], "http://localhost:3000"),
    ],
)
def test_an_error_is_one_line(arguments, cause):
    run = run_deixis(*arguments)
    [line] = run.stderr.splitlines()
    assert run.returncode != 0
    assert cause in line


def test_a_busy_port_says_what_to_do(server):
    run = run_deixis("serve", env={"DEIXIS_PORT": server.port})
    assert run.returncode == 1
    assert run.stderr.startswith(f"deixis: port {server.port} is in use")
    assert "--port" in run.stderr


@pytest.mark.parametrize("command", [[], ["serve"], ["ask"]])
def test_help_has_examples(command):
    assert "Examples:" in run_deixis(*command, "--help").stdout
