import re
import shlex
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import trace_jax as tj
from tiny_llama import write_llama
from tiny_models import fast_model, random_tokens
from trace_jax import cli

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path.read_text(encoding="utf-8") for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])}


def examples(page, language):
    return "\n".join(re.findall(f"```{language}\n(.*?)```", PAGES[page], re.DOTALL))


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page, "python") and page != "devices.md"])
def test_the_python_examples_run(page, monkeypatch):
    Path("hub").mkdir()
    write_llama(Path("hub"), {"vocab_size": 7000})
    monkeypatch.setattr("huggingface_hub.snapshot_download", lambda name, **_: "hub")
    exec(examples(page, "python"), {"__name__": __name__})


@pytest.mark.parametrize("page", ["README.md", "own-log.md"])
def test_the_commands_run(page, monkeypatch):
    monkeypatch.setattr("trace_jax.storage.cache.cache_compiled_programs", lambda: None)
    commands = re.findall(r"trace-jax ([^&#\n]*)", examples(page, "sh"))
    assert len(commands) > 2
    for command in ["example events.csv", "example your-log.csv", *commands]:
        result = CliRunner().invoke(cli.app, shlex.split(command))
        assert result.exit_code == 0, (command, result.output)


def test_the_example_for_several_hosts_runs_on_loopback():
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    code = examples("devices.md", "python")
    code = code.replace('"first-host:12355"', f"{address!r}, coordinator_bind_address={address!r}")
    assert address in code
    tj.save_pretrained("model", *fast_model("short window"))
    np.save("sequences.npy", random_tokens((4, 8), 11))
    processes = [subprocess.Popen([sys.executable, "-c", code, number]) for number in "01"]
    try:
        assert [process.wait(300) for process in processes] == [0, 0]
    finally:
        for process in processes:
            process.kill()
    assert np.load("cmi.npy").any(axis=(1, 2)).tolist() == [True] * 4


def test_links_lead_to_pages_and_headings():
    for page, text in PAGES.items():
        folder = ROOT if (ROOT / page).exists() else ROOT / "docs"
        for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            assert (folder / target).exists(), (page, target)
            headings = re.findall("^#+ (.*)", PAGES.get(Path(target).name or page, ""), re.MULTILINE)
            assert heading in ["", *(re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings)]
