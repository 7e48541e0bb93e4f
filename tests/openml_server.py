"""An OpenML server on loopback, whose replies have the form of the real one's.

    with openml_server() as server:
        run(f"data=[task:101,suite:7] openml.server={server.url}")

It starts with dataset 1 ("blobs", task 101), dataset 2 ("mixed", task 102, with a row id and
ignored columns), dataset 3 ("slope", regression task 103), and suite 7 of tasks 101 and 102.
Every task has three folds. Point RSM_BENCH_CACHE at a scratch folder before using it.
"""

import gzip
import hashlib
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit
from xml.sax.saxutils import escape

import arff
import numpy as np
import pandas as pd

API = "/api/v1/xml"
UNKNOWN = {
    "data": (111, "Unknown dataset"),
    "task": (151, "Unknown task"),
    "study": (601, "Study does not exist"),
}
TASK_TYPES = {1: "Supervised Classification", 2: "Supervised Regression", 3: "Learning Curve"}


def elements(**children):
    """One `oml:` element for each value, or for each item of a list. None gives no element."""
    return "".join(
        f"<oml:{tag}>{item}</oml:{tag}>"
        for tag, value in children.items()
        for item in (value if isinstance(value, list) else [value])
        if item is not None
    )


def document(root, body):
    return f'<oml:{root} xmlns:oml="http://openml.org/openml">{body}</oml:{root}>'.encode()


def error_reply(code, message):
    return document("error", elements(code=code, message=message))


def to_arff(frame):
    attributes = [
        (name, list(column.cat.categories) if column.dtype == "category" else "NUMERIC")
        for name, column in frame.items()
    ]
    rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    return arff.dumps({"relation": "data", "attributes": attributes, "data": rows})


class OpenMLServer(ThreadingHTTPServer):
    """`requests` lists what was asked for, and `splits[task][repeat, fold]` is (train, test)."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.root = f"http://127.0.0.1:{self.server_port}"
        self.url = self.root + API
        self.replies, self.faults, self.splits, self.rows = {}, {}, {}, {}
        self.requests = []
        self.closing = threading.Event()

    def add_dataset(self, number, name, data, target="class", row_id=None, ignore=None):
        """`data` is a DataFrame of numbers and categories, or the text of an ARFF file."""
        text = data if isinstance(data, str) else to_arff(data)
        parsed = arff.loads(text)
        self.rows[number] = len(parsed["data"])
        download = f"/data/v1/download/{number}/{name}.arff"
        self.replies[download] = text.encode()
        description = elements(
            id=number,
            name=name,
            version=1,
            description="Made for a test.",
            format="Sparse_ARFF" if "\n{" in text else "ARFF",
            upload_date="2014-04-06T23:23:39",
            licence="Public",
            url=self.root + download,
            parquet_url=f"{self.root}/datasets/0000/{number:04}/dataset_{number}.pq",
            file_id=number,
            default_target_attribute=target,
            row_id_attribute=row_id,
            ignore_attribute=ignore,
            visibility="public",
            status="active",
            md5_checksum=hashlib.md5(text.encode()).hexdigest(),
        )
        self.replies[f"{API}/data/{number}"] = document("data_set_description", description)
        features = [
            elements(
                index=index,
                name=escape(column),
                data_type="nominal" if isinstance(kind, list) else "numeric",
                nominal_value=[escape(value) for value in kind] if isinstance(kind, list) else None,
                is_target=str(column == target).lower(),
                is_ignore=str(column in (ignore or "")).lower(),
                is_row_identifier=str(column == row_id).lower(),
                number_of_missing_values=sum(row[index] is None for row in parsed["data"]),
            )
            for index, (column, kind) in enumerate(parsed["attributes"])
        ]
        self.replies[f"{API}/data/features/{number}"] = document(
            "data_features", elements(feature=features)
        )

    def add_task(self, number, dataset, target="class", task_type=1, folds=3, repeats=1):
        random = np.random.default_rng(number)
        self.splits[number], lines = {}, []
        for repeat in range(repeats):
            order = random.permutation(self.rows[dataset])
            for fold in range(folds):
                train, test = np.delete(order, np.s_[fold::folds]), order[fold::folds]
                self.splits[number][repeat, fold] = train, test
                lines += [f"TRAIN,{row},{repeat},{fold}\n" for row in train]
                lines += [f"TEST,{row},{repeat},{fold}\n" for row in test]
        download = f"/api_splits/get/{number}/Task_{number}_splits.arff"
        self.replies[download] = (
            "@relation splits\n\n@attribute type {TRAIN,TEST}\n@attribute rowid numeric\n"
            "@attribute repeat numeric\n@attribute fold numeric\n\n@data\n" + "".join(lines)
        ).encode()
        parameters = {"number_repeats": repeats, "number_folds": folds, "percentage": ""}
        procedure = elements(id=1, type="crossvalidation", data_splits_url=self.root + download)
        for name, value in parameters.items():
            procedure += f'<oml:parameter name="{name}">{value}</oml:parameter>'
        inputs = {
            "source_data": elements(data_set=elements(data_set_id=dataset, target_feature=target)),
            "estimation_procedure": elements(estimation_procedure=procedure),
            "evaluation_measures": elements(evaluation_measures=elements(evaluation_measure="")),
        }
        body = elements(task_id=number, task_type_id=task_type, task_type=TASK_TYPES[task_type])
        for name, content in inputs.items():
            body += f'<oml:input name="{name}">{content}</oml:input>'
        self.replies[f"{API}/task/{number}"] = document("task", body)

    def add_suite(self, number, tasks, datasets):
        body = elements(
            id=number,
            alias=f"suite-{number}",
            main_entity_type="task",
            name="A suite",
            description="Made for a test.",
            visibility="public",
            status="active",
            creation_date="2019-02-21T18:47:13",
            creator=1,
            data=elements(data_id=datasets),
            tasks=elements(task_id=tasks),
        )
        self.replies[f"{API}/study/{number}"] = document("study", body)

    def fail(self, part_of_path, how, times=1000):
        """Spoil the next replies to matching requests.

        `how` is an HTTP status, "private", "stall", "trickle", "cut" (the connection drops
        midway) or "short" (a well-formed reply that lacks its last lines).
        """
        self.faults[part_of_path] = [how] * times


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        path = urlsplit(self.path).path
        pending = [left for part, left in self.server.faults.items() if part in path and left]
        fault = pending[0].pop() if pending else None
        content = self.server.replies.get(path)
        if fault == "stall":
            self.server.closing.wait()
        elif fault == "private":
            self.reply(412, error_reply(112, "No access granted"))
        elif isinstance(fault, int):
            self.reply(fault, f"<html><h1>Outage<hr>{self.path}</html>".encode())
        elif content is None:
            kind = path.removeprefix(API).split("/")[1]
            self.reply(412, error_reply(*UNKNOWN.get(kind, (100, "Function not valid"))))
        elif fault == "short":
            self.reply(200, b"".join(content.splitlines(keepends=True)[:-5]))
        else:
            self.reply(200, content, fault)

    def reply(self, status, content, fault=None):
        body = gzip.compress(content, compresslevel=1)
        self.send_response(status)
        self.send_header("Content-Type", "text/plain; charset=utf-8")
        self.send_header("Content-Encoding", "gzip")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        with suppress(ConnectionError):
            if fault == "trickle":
                for byte in body:
                    self.wfile.write(bytes([byte]))
                    self.server.closing.wait(0.01)
            else:
                self.wfile.write(body[: len(body) // 2] if fault == "cut" else body)

    def log_message(self, *_):
        pass


def add_examples(server):
    random = np.random.default_rng(0)
    y = np.arange(90) % 3
    X = (random.normal(size=(90, 6)) + y[:, None]).round(3)
    blobs = pd.DataFrame(X, columns=list("abcdef"))
    labels = pd.Categorical.from_codes(y, ["low", "mid", "high"])
    server.add_dataset(1, "blobs", blobs.assign(**{"class": labels}))
    mixed = pd.DataFrame(
        {
            "key": random.permutation(900)[:90],
            "class": pd.Categorical.from_codes(y // 2, ["no", "yes", "never seen"]),
            "size": np.where(random.random(90) < 0.1, np.nan, X[:, 0]),
            "weight": X[:, 1],
            "colour": pd.Categorical.from_codes(random.integers(-1, 2, 90), ["red", "dark blue"]),
            "leak": y,
            "batch": y * 2,
        }
    )
    server.add_dataset(2, "mixed", mixed, row_id="key", ignore="leak,batch")
    server.add_dataset(3, "slope", blobs.assign(height=(5 * X.sum(axis=1)).round()), "height")
    server.add_task(101, dataset=1)
    server.add_task(102, dataset=2)
    server.add_task(103, dataset=3, target="height", task_type=2)
    server.add_suite(7, tasks=[101, 102], datasets=[1, 2])


@contextmanager
def openml_server():
    with OpenMLServer() as server:
        add_examples(server)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
