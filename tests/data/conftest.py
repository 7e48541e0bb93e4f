import numpy as np
import pandas as pd
import pytest

from rsm_bench.data import DataSettings, load_datasets


@pytest.fixture(autouse=True)
def scratch_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RSM_BENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "home/config"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home/cache"))
    monkeypatch.setenv("HOME", str(tmp_path / "home"))


@pytest.fixture
def load():
    """Load exactly one dataset, without a problem."""

    def load(data, **settings):
        (dataset,), problems = load_datasets(DataSettings(data=data, **settings))
        assert problems == []
        return dataset

    return load


@pytest.fixture
def frame():
    """Thirty rows with missing values and a class called NA."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "length": random.normal(size=30).round(2),
            "income": random.uniform(500, 9000, 30).round(1),
            "visits": random.integers(0, 9, 30),
            "colour": np.resize(["red", "dark, blue", "grün", "red"], 30),
            "label": np.resize(["yes", "None", "NA"], 30),
        }
    )
    frame.loc[[3, 9], "length"] = np.nan
    frame.loc[5, "colour"] = None
    return frame
