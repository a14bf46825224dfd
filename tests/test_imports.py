"""A heavy library loads only when it is used, and so after its telemetry and start-up fetches are switched off."""

import subprocess
import sys

# Each of these is imported only once the switches are set.
WRAPPERS = (
    "models.litellm_client",
    "models.litellm_connections",
    "models.local",
    "results.mlflow_view",
    "runner.cluster",
    "__main__",
)
IMPORTS_THE_REST = f"""
import importlib, pathlib, sys, goalgraph
root = pathlib.Path(goalgraph.__file__).parent
for path in root.rglob("*.py"):
    name = ".".join(path.relative_to(root).with_suffix("").parts)
    if not name.startswith({WRAPPERS}) and "text_games" not in name:
        importlib.import_module(f"goalgraph.{{name}}".removesuffix(".__init__"))
print(*sys.modules)
"""


def test_no_other_module_imports_a_heavy_library():
    loaded = subprocess.run([sys.executable, "-c", IMPORTS_THE_REST], capture_output=True, text=True, check=True)
    modules = set(loaded.stdout.split())
    assert "goalgraph.web.server" in modules
    assert not modules & {"litellm", "mlflow", "torch", "transformers", "huggingface_hub", "distributed"}


def test_a_report_loads_no_slow_library_before_one_of_its_tests_needs_it():
    code = "import sys, goalgraph.results.report; print(*sys.modules)"
    modules = set(
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    )
    assert "pandas" in modules
    assert not modules & {"matplotlib", "scipy.stats", "scipy.optimize"}
