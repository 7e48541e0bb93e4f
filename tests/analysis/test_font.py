from io import BytesIO

import pytest
from matplotlib.figure import Figure

from rsm_bench.analysis.figures import font, style


@pytest.fixture(autouse=True)
def _nothing_remembered():
    font.families.cache_clear()
    yield
    font.families.cache_clear()


def picture(text, **look):
    with style.theme():
        figure = Figure(figsize=(5, 0.5))
        figure.text(0, 0.5, text, **look)
        figure.savefig(pixels := BytesIO(), format="raw")
    return pixels.getvalue()


@pytest.mark.parametrize("text", ["AVATAR, Toffee: d/D = 0.25 ± 1 × κ² − ρ…", "данные"])
def test_text_looks_as_it_does_in_the_whole_font(text):
    assert len(font.families()) == 2
    assert picture(text) == picture(text, family="DejaVu Sans") != picture("")


def test_the_whole_font_serves_where_the_cache_cannot_be_written(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("RSM_BENCH_CACHE", str(tmp_path / "file"))
    assert font.families() == ["DejaVu Sans"]
