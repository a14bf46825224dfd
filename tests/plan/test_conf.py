"""Files in conf/ mean what they mean to Hydra, which is loaded only for those that need it."""

import subprocess
import sys

import pytest
from hydra import compose, initialize_config_dir
from omegaconf import OmegaConf

from goalgraph._util.values import overlay
from goalgraph.errors import BadInputError
from goalgraph.plan.conf import Conf
from support.lab import ASKS_THREE_TIMES, REPO


def by_hydra(folder, primary, *choices):
    with initialize_config_dir(str(folder), version_base="1.3"):
        return OmegaConf.to_container(compose(primary, [f"hydra.searchpath=['file://{REPO / 'conf'}']", *choices]))


@pytest.mark.parametrize(
    "text",
    [
        "",
        "rate: 1e-3\nday: 2024-01-01\nflag: off\nlater: ???\ncopy: ${rate}",
        "defaults:\n  - model@_global_: smollm2-tiers\n  - runner: serial\n  - _self_\nactor:\n  model: own",
        "defaults:\n  - model@_global_: scripted\n  - _self_\nactor:\n  model: ???",
        "defaults:\n  - _self_\n  - model@_global_: scripted\nactor:\n  model: own",
        "defaults:\n  - model: scripted\n  - _self_",
        "defaults:\n  - arm@_global_: mine\n  - _self_",
        "defaults:\n  - runner: null\n  - _self_",
        "# @package deep\nx: 1",
        "hydra:\n  verbose: true\nx: 1",
    ],
)
def test_a_config_is_read_as_hydra_reads_it(lab, text):
    lab.write("conf/arm/mine.yaml", "defaults:\n  - aims\n  - _self_\nx: 1")
    lab.write("conf/config.yaml", text)
    with initialize_config_dir(str(REPO / "conf"), version_base="1.3"):
        shipped = OmegaConf.to_container(compose("config"))
    assert Conf().root() == overlay(shipped, by_hydra(lab.path / "conf", "config"))


@pytest.mark.parametrize(("group", "package"), [("arm", "_global_"), ("runner", "runner")])
@pytest.mark.parametrize("text", ["x: [1, {y: 2}]", "# @package deep\nx: 1"])
def test_a_preset_is_read_as_hydra_reads_it(lab, group, package, text):
    lab.write(f"conf/{group}/mine.yaml", text)
    assert Conf().option(group, "mine") == by_hydra(lab.path / "conf", None, f"+{group}@{package}=mine")


@pytest.mark.parametrize(
    ("picks", "phrase"), [("[runner: absent", "absent"), ("[runner: serial, runner: default", "Multiple values")]
)
def test_a_defaults_list_that_hydra_refuses_is_refused(lab, picks, phrase):
    lab.write("conf/config.yaml", f"defaults: {picks}, _self_]")
    with pytest.raises(BadInputError, match=f"(?s)Cannot read .*config.yaml.*{phrase}"):
        Conf().root()


def test_a_run_reaches_its_subject_without_loading_a_slow_library(lab):
    lab.study(
        ASKS_THREE_TIMES.replace(
            "    for turn", "    import os, sys; print(*sys.modules, flush=True); os._exit(0)\n    for turn"
        )
    )
    command = [sys.executable, "-m", "goalgraph", "run", "trial", "runner=serial"]
    loaded = set(subprocess.run(command, capture_output=True, text=True, check=True).stderr.split())
    assert "goalgraph.runner.run" in loaded
    assert not loaded & {"hydra", "numpy", "scipy", "pandas", "matplotlib", "networkx", "litellm", "mlflow"}
