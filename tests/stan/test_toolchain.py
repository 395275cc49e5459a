import pytest

from mixwell_stan import toolchain
from mixwell_stan.programs import executable


def test_a_host_that_cannot_reach_the_channel_is_told_what_to_set(tmp_path, monkeypatch):
    monkeypatch.setenv("MIXWELL_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("MIXWELL_CONDA_CHANNEL", (tmp_path / "no-such-channel").as_uri())
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CMDSTAN", raising=False)
    with pytest.raises(toolchain.ToolchainError, match=r"Set CMDSTAN .* MIXWELL_CONDA_CHANNEL"):
        toolchain.cmdstan()
    with pytest.raises(toolchain.ToolchainError, match="Put redis-server on PATH"):
        toolchain.redis_server()


def test_a_cmdstan_setting_that_points_at_nothing_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("CMDSTAN", str(tmp_path))
    with pytest.raises(toolchain.ToolchainError, match="holds no CmdStan"):
        executable("joint")


def test_the_program_is_compiled_only_once():
    built = executable("joint")
    assert executable("joint", on_wait=lambda: pytest.fail("It was compiled again.")) == built
