import re
import subprocess
import sys
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "rsm_bench"
MAY_IMPORT = {
    "learners": set(),
    "ensemble": {"learners"},
    "data": set(),
    "sweep": {"data", "ensemble", "learners"},
    "analysis": set(),
    "commands": {"sweep", "analysis", "data"},
}


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_imports_point_one_way(layer):
    source = "".join(path.read_text(encoding="utf-8") for path in (PACKAGE / layer).rglob("*.py"))
    imported = set(re.findall(r"(?:from|import) rsm_bench(?:\.| import )(\w+)", source))
    assert imported & MAY_IMPORT.keys() <= MAY_IMPORT[layer] | {layer}


@pytest.mark.parametrize(
    ("statement", "unwanted"),
    [
        ("from rsm_bench import *", "hydra mlflow openml matplotlib"),
        ("import rsm_bench.cli", "numpy pandas sklearn"),
        ("import rsm_bench.analysis", "sklearn numba"),
    ],
)
def test_heavy_libraries_stay_out(statement, unwanted):
    program = f"{statement}\nimport sys\nprint(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    )
    assert not set(unwanted.split()) & set(loaded.stdout.split())
