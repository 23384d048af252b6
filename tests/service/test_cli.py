"""The `deixis` command."""

import base64
import json
import os
import pty
import subprocess

import pytest

from deixis.models.errors import SetupError
from deixis.schemas import Turn
from deixis.service.ask import ask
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


@pytest.fixture
def answer(tmp_path, capsys):
    def run(content, question="What is its color?", caption=None, model=None):
        (tmp_path / "file").write_bytes(
            content if isinstance(content, bytes) else json.dumps(content).encode()
        )
        ask(tmp_path / "file", [question], caption, model, "cpu", as_json=False)
        return capsys.readouterr().out.split("\t")[0]

    return run


def test_ask_takes_a_requests_body_and_options_replace_its_fields(answer):
    body = {"scene": TABLE, "caption": "There is a sphere."}
    assert answer(body) == answer(TABLE | {"caption": body["caption"]}) == "blue"
    assert answer(body, caption="There is a red cube.") == "red"
    assert answer(body | {"model": "pento-de"}, model="clevr") == "blue"
    count = "How many objects are there?"
    assert answer({"image": base64.b64encode(sample_image()).decode()}, count) == answer(
        sample_image(), count
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "it is empty"),
        (" \r\n".encode("utf-16"), "it is empty"),
        (b'// the table\n{"objects": []}', r"comments \(line 1,"),
        ('# grün\n{"objects": []}'.encode("latin-1"), "UTF-8"),
        (b'{"objects": [\n/* none */]}', r"comments \(line 2,"),
        (b"objects:\n- x: 0.2", "expected JSON"),
        (b"\0\0\0\x18ftypheic\0\0\0\0", "not one of PNG"),
        ({"scene": TABLE, "Caption": "There is a sphere."}, "Caption"),
        ({"scene": TABLE, "model": "pento-de"}, "resolver"),
    ],
)
def test_ask_says_what_is_wrong_with_a_file(answer, content, cause):
    with pytest.raises(SetupError, match=cause):
        answer(content)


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
        (["ask", "service/samples/five-objects.json", "--model", "pento-de"], "resolver"),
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
