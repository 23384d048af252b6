"""The examples of the docs, current and released, run as written, and links lead somewhere."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests import needs
from tests.service.processes import PATIENCE, ROOT, environment

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
RELEASED = sorted(Path(__file__).with_name("released").glob("*.txt"))
"""The examples of 0.1.1's pages, word for word. Never edit them: name a break in UPGRADE_STEPS."""
UPGRADE_STEPS = {  # each is in the changelog
    r"\bfrom (models|service|training)\b": r"from deixis.\1",
    r'SHIPPED_BUNDLES / "clevr" / "detector"': '"clevr-detector"',
}
BLOCK = re.compile(r"(?<!<!-- not run -->\n)^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
STRICT_SHELL = 'set -euo pipefail\ncurl() { command curl --fail-with-body --noproxy "*" "$@"; }\n'


def examples(page):
    """One program per language: a page's blocks build on each other. Of the shell's, those that ask."""
    programs, text, name = {}, page.read_text(), page.stem
    if page in RELEASED:
        name = f"released-{name}"
        for old, new in UPGRADE_STEPS.items():
            text = re.sub(old, new, text)
    for language, code in BLOCK.findall(text):
        if language == "python" or re.search(r"\bcurl |\bdeixis ask ", code):
            programs[language] = programs.get(language, "") + code
    return [
        pytest.param(language, program, id=f"{name}-{language}") for language, program in programs.items()
    ]


@pytest.mark.parametrize(
    ("language", "program"), [example for page in PAGES + RELEASED for example in examples(page)]
)
def test_examples_run_and_print_what_they_show(server, language, program):
    for name in re.findall(r"\b(curl|jq) ", program):
        needs.program(name)
    program = program.replace("127.0.0.1:8000", f"127.0.0.1:{server.port}").replace(".venv/bin/", "")
    command = (
        [sys.executable, "-c", program] if language == "python" else ["bash", "-c", STRICT_SHELL + program]
    )
    variables = environment()
    variables["PATH"] = f"{Path(sys.executable).parent}:{variables['PATH']}"
    run = subprocess.run(command, cwd=ROOT, env=variables, capture_output=True, text=True, timeout=PATIENCE)
    assert run.returncode == 0, run.stdout + run.stderr

    unread = run.stdout
    for shown in re.findall(r"# => (.*)", program):
        for part in shown.split("..."):
            assert part.strip() in unread, run.stdout
            unread = unread.partition(part.strip())[2] if part.strip() else unread


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        assert not anchor or anchor in anchors(path), f"{target}#{anchor}"
