"""The real OpenML client against a server on loopback."""

from pathlib import Path

import numpy as np
import pytest
from openml_server import openml_server
from sparse_tables import sparse_table, write_arff

from rsm_bench.data import DataSettings, load_datasets, make_splits, portable_entries
from rsm_bench.data.sources.openml import source as openml_source
from rsm_bench.errors import UserError

SPARSE = """@relation sparse
@attribute a numeric
@attribute b numeric
@attribute class {no,yes}
@data
{0 2.5,2 yes}
{1 4}
{0 1,2 yes}
{2 ?}
{1 3,2 yes}
{}
{}
"""


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(openml_source, "FIRST_PAUSE", 0)
    with openml_server() as server:
        yield server


def fetch(server, data, **openml):
    settings = DataSettings(data=data, openml={"server": server.url, **openml})
    datasets, problems = load_datasets(settings)
    return {d.name: d for d in datasets}, {p.source: p.message for p in problems}


def cached_files():
    return {path.name: path for path in Path("cache").rglob("*") if path.is_file()}


def test_a_sparse_dataset_stays_sparse_through_the_cache(server):
    X, y = sparse_table()
    X[3, 3] = np.nan
    write_arff("a.arff", X, y)
    text = Path("a.arff").read_text().replace("@attribute label", "@attribute class")
    server.add_dataset(4, "words", f"@relation words\n{text}")
    for offline in False, True:
        dataset = fetch(server, "openml:4", offline=offline)[0]["words"]
        np.testing.assert_array_equal(dataset.X.matrix.toarray(), X)
        np.testing.assert_array_equal(dataset.y, y)


def test_datasets_tasks_and_suites(server):
    server.add_dataset(4, "sonar", SPARSE)
    server.add_task(104, dataset=4, repeats=2)
    fallback = {"source": "hill", "openml": 3, "task": "regression"}
    found, problems = fetch(
        server, ["suite:7", "task:101", "task:103", "task:104", "sonar", fallback]
    )
    assert problems == {}
    assert list(found) == ["blobs", "mixed", "slope", "sonar-task104", "sonar", "hill"]

    splits = make_splits(found["blobs"], DataSettings())
    assert {(s.repeat, s.fold): (list(s.train), list(s.test)) for s in splits} == {
        key: (list(train), list(test)) for key, (train, test) in server.splits[101].items()
    }
    assert list(found["mixed"].X) == ["size", "weight", "colour"]
    assert found["mixed"].classes == ("no", "yes")
    assert found["slope"].task == "regression"
    assert found["hill"].digest == found["slope"].digest

    sparse = found["sonar-task104"]
    np.testing.assert_array_equal(sparse.X, [[2.5, 0], [0, 4], [1, 0], [0, 3], [0, 0], [0, 0]])
    # Row 3 has no label, so the official folds lose it and the later rows move up.
    assert [list(split.test) for split in make_splits(sparse, DataSettings())] == [
        [row - (row > 3) for row in test if row != 3] for _, test in server.splits[104].values()
    ]

    server.requests.clear()
    entries = portable_entries(DataSettings(), list(found.values()))
    again, _ = fetch(server, ["suite:7"])
    again |= fetch(server, entries, offline=True)[0]
    assert {n: d.digest for n, d in again.items()} == {n: d.digest for n, d in found.items()}
    assert server.requests == []
    assert not Path("home/cache").exists()


def test_a_damaged_download_is_noticed_and_redone(server):
    digest = fetch(server, "task:101")[0]["blobs"].digest
    dataset, task = cached_files()["dataset-1.v1"], cached_files()["task-101.v1"]
    flipped = bytearray(dataset.read_bytes())
    flipped[200] ^= 1
    dataset.write_bytes(flipped)
    task.write_bytes(task.read_bytes()[:100])
    assert "damaged" in fetch(server, "task:101", offline=True)[1]["task:101"]
    assert fetch(server, "task:101")[0]["blobs"].digest == digest


@pytest.mark.parametrize(
    "faults",
    [
        {
            "data/2": (502, "HTTP 502"),
            "download/3/": ("cut", "cut short"),
            "task/101": ("stall", "silent for 1 s"),
            "Task_102": ("short", "folds is incomplete"),
        },
        {"download/2/": ("short", "checksum")},
    ],
)
def test_a_failure_costs_only_its_own_dataset(faults, server):
    sources = {"data/2": "openml:2", "download/2/": "openml:2", "download/3/": "openml:3"}
    sources |= {"task/101": "task:101", "Task_102": "task:102"}
    for part, (how, _) in faults.items():
        server.fail(part, how, times=2)
    server.fail("download/1/", 503, times=1)
    found, problems = fetch(server, [*map(sources.get, faults), "openml:1"], retries=1, timeout=1)
    assert list(found) == ["blobs"]
    for part, (_, cause) in faults.items():
        assert problems[sources[part]].startswith(sources[part])
        assert cause in problems[sources[part]]
    assert list(cached_files()) == ["dataset-1.v1"]


def test_a_refusal_is_explained_and_not_retried(server):
    server.fail("data/2", "private")
    server.add_task(105, dataset=1, task_type=3)
    _, problems = fetch(server, ["openml:9", "task:9", "suite:9", "openml:2", "task:105"])
    causes = ["Unknown dataset", "Unknown task", "does not exist", "private", "Learning Curve"]
    assert all(cause in text for cause, text in zip(causes, problems.values(), strict=True))
    assert len(server.requests) == len(set(server.requests))


def test_a_trickling_download_meets_the_deadline(server):
    server.fail("download/1/", "trickle")
    _, problems = fetch(server, "openml:1", retries=0, timeout=0.1)
    assert "could not be downloaded" in problems["openml:1"]
    assert cached_files() == {}


def test_a_server_that_keeps_failing_is_left_alone(server):
    server.fail("/", 500)
    _, problems = fetch(server, "cc18", retries=0)
    assert (len(problems), len(server.requests)) == (72, openml_source.GIVE_UP_AFTER)


def test_keys_and_passwords_reach_no_message_or_file(server, capfd):
    address = server.url.replace("://", "://me:secret-password@")
    for folder in [Path("home/config/openml"), Path("home/.openml")]:
        folder.mkdir(parents=True)
        (folder / "config").write_text(f"apikey = secret-key\nserver = {address}\n")
    server.fail("data/2", 500)
    server.fail("data/3", "short")
    data = ["openml:1", "openml:2", "openml:3", "openml:9"]
    settings = DataSettings(data=data, openml={"server": address, "retries": 0})
    datasets, problems = load_datasets(settings)
    assert "api_key=secret-key" in server.requests[0]
    assert (len(datasets), len(problems)) == (1, 3)
    shown = [problems, datasets, settings.model_dump(), cached_files(), capfd.readouterr()]
    assert "secret" not in str(shown)


def test_a_mistake_is_refused_before_any_download(server):
    Path("empty.csv").touch()
    with pytest.raises(UserError, match="is empty"):
        fetch(server, ["task:101", "empty.csv"])
    assert "rsm-bench fetch" in fetch(server, "task:101", offline=True)[1]["task:101"]
    assert server.requests == []
