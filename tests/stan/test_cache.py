import subprocess

import pytest

from mixwell_stan.programs import executable
from mixwell_stan.toolchain import cache_folder


@pytest.mark.slow
def test_a_cache_may_have_a_space_in_its_path_and_be_moved(tmp_path, monkeypatch):
    filled, moved = tmp_path / "my cache", tmp_path / "offline host"
    filled.mkdir()
    if (downloads := cache_folder() / "downloads").exists():
        (filled / "downloads").symlink_to(downloads)
    monkeypatch.delenv("CMDSTAN", raising=False)
    monkeypatch.setenv("MIXWELL_CACHE_DIR", str(filled))
    executable("marginal")

    filled.rename(moved)
    monkeypatch.setenv("MIXWELL_CACHE_DIR", str(moved))
    program = executable("marginal", on_wait=lambda: pytest.fail("It was compiled again."))
    assert "stan_version_major" in subprocess.check_output([program, "info"], text=True)
    assert f"{moved}/programs" in subprocess.check_output(["ldd", program], text=True)
