"""The manual's fenced blocks run as they stand. Indented ones need the user's own files."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest

from rsa_spark.model.recipe import load_recipe
from tests.conftest import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(sh|python|toml)\n(.*?)^```", re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text())], ids=lambda p: p.name
)
def test_snippets_run(job, page, tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    for language, code in BLOCK.findall(page.read_text()):
        if language == "python":
            exec(code, {"__name__": __name__})
        elif language == "toml":
            Path("recipe.toml").write_text(code)
            assert load_recipe("recipe.toml").stages
        else:
            run_commands(job, code)


def run_commands(job, code):
    for line in code.splitlines():
        program, *arguments = shlex.split(line, comments=True)
        if program == "rsa-spark":
            printed = job(*arguments).out
            out = arguments[arguments.index("-o") + 1] if "-o" in arguments else "-"
            assert printed if out == "-" else Path(out).exists()
        else:  # CI runs these itself
            assert program == "source" or f"make {arguments[0]}\n" in (ROOT / ".ci/run").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_the_experiments_in_the_makefile_name_their_inputs():
    """They take hours, so no test runs them, and make reads an unknown variable as nothing."""
    dry_run = ["make", "--dry-run", "--warn-undefined-variables", "DATA=data"]
    targets = ["reproduce", "models", "figures", "template-figure-fast", "propensities"]
    made = subprocess.run([*dry_run, *targets], cwd=ROOT, capture_output=True, text=True)
    assert (made.returncode, made.stderr) == (0, "")
