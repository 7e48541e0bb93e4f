"""The public names, and the examples in their docstrings."""

import doctest
import inspect

import pytest

import rsm_bench


def test_dir_lists_the_public_names():
    assert {"run", "estimator_of", "RandomSubspaceClassifier", "Metric"} <= set(dir(rsm_bench))


@pytest.mark.parametrize("name", rsm_bench.__all__)
@pytest.mark.usefixtures("here")
def test_a_public_name_has_an_example_that_runs(name):
    public = getattr(rsm_bench, name)
    tests = doctest.DocTestFinder().find(public, name)
    assert any(test.examples for test in tests) or "for an example" in public.__doc__
    runner = doctest.DocTestRunner()
    assert not sum(runner.run(test).failed for test in tests)
    methods = [
        value for key, value in vars(public).items() if inspect.isfunction(value) and key[0] != "_"
    ]
    assert not [
        method.__name__
        for method in methods
        if not inspect.getdoc(getattr(public, method.__name__))
    ]
