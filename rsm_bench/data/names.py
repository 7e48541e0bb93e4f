"""The names that `data=` knows: bundled datasets and named sets."""

from typing import Any

import yaml

from rsm_bench.files import shipped

BUNDLED = {
    "breast-w": "Wisconsin breast cancer, original",
    "digits": "Handwritten digits, 8 x 8 pixels",
    "dna": "Statlog splice junctions",
    "glass": "Glass identification",
    "ionosphere": "Radar returns from the ionosphere",
    "letter": "Letter recognition",
    "satimage": "Statlog Landsat pixels",
    "shuttle": "Statlog space shuttle",
    "sonar": "Sonar returns, mines against rocks",
    "soybean": "Soybean diseases, large",
    "vehicle": "Statlog vehicle silhouettes",
    "vote": "Congressional voting records, 1984",
    "vowel": "Deterding's vowel recognition",
    "wdbc": "Wisconsin breast cancer, diagnostic",
    "wine": "Wine cultivars",
}

_SAME_OBSERVATIONS = {
    "splice": "dna",
    "optdigits": "digits",
    "satellite": "satimage",
    "satimage-2": "satimage",
    "pima": "diabetes",
}


def set_names() -> list[str]:
    return sorted(path.stem for path in (shipped("conf") / "data").glob("*.yaml"))


def named_set(name: str) -> list[Any]:
    return yaml.safe_load((shipped("conf") / "data" / f"{name}.yaml").read_bytes())["data"]


def family_of(name: str) -> str:
    """The name shared by the well-known sets that are made from the same observations."""
    if name.startswith("mfeat-"):
        return "mfeat"
    original = name.removesuffix("-openml").removesuffix("-outlier")
    return _SAME_OBSERVATIONS.get(original, original)
