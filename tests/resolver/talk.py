"""Speaking to a resolver, and running `deixis-train`, in one line each."""

from typer.testing import CliRunner

from deixis.models.scene import read_scene
from deixis.models.text import split_words
from deixis.training.cli import build_app


def hear(resolver, objects, text):
    """The scores after the last word of `text`."""
    scene = resolver.encode_scene(read_scene({"objects": objects}, resolver.domain, resolver.max_objects))
    state = resolver.initial_state
    for word in ["", *split_words(text)]:
        [(state, scores)] = resolver.step([state], [word], [1], [scene])
    return scores


def run(*arguments):
    result = CliRunner().invoke(build_app(), list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output
