"""docker-compose.yml, as Compose itself reads it. No engine is needed for that."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from mixwell.settings import Settings, load_settings
from mixwell_stan.toolchain import conda_prefix

ROOT = Path(__file__).parents[1]
SECRETS = {
    "MIXWELL_API_KEYS": "trials:0123456789abcdef",
    "POSTGRES_PASSWORD": "one",
    "REDIS_PASSWORD": "two",
}


def config(folder, variables):
    shutil.copy(ROOT / "docker-compose.yml", folder)
    (folder / ".env").write_text("".join(f"{name}={value}\n" for name, value in variables.items()))
    compose = conda_prefix("docker-compose", ["docker-compose"], "Try again") / "bin/docker-compose"
    command = [compose, "config", "--format", "json"]
    return subprocess.run(command, cwd=folder, env={}, capture_output=True, text=True)


@pytest.mark.parametrize("secret", SECRETS)
def test_no_secret_has_a_default(tmp_path, secret):
    run = config(tmp_path, {name: value for name, value in SECRETS.items() if name != secret})
    assert run.returncode
    assert secret in run.stderr


def test_the_api_and_the_workers_share_their_settings_and_workers_can_scale(tmp_path):
    services = json.loads(config(tmp_path, SECRETS | {"MIXWELL_SLOTS": "3"}).stdout)["services"]
    api, worker = services["api"], services["worker"]
    assert (api["environment"], api["volumes"]) == (worker["environment"], worker["volumes"])
    assert load_settings(worker["environment"]).slots == 3
    assert [name for name, service in services.items() if "ports" in service] == ["api"]
    assert "container_name" not in worker


def test_the_manual_lists_every_setting():
    manual = (ROOT / "docs/deployment.md").read_text()
    assert [
        name for name in Settings.model_fields if f"`MIXWELL_{name.upper()}`" not in manual
    ] == []
