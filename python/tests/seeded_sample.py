"""A pytest plugin that runs cases in a seeded order, until enough of them have run without skipping."""

import collections
import itertools
import random

import pytest


def pytest_addoption(parser):
    parser.addoption("--sample", type=int, default=500, help="the number of cases")
    parser.addoption("--seed", type=int, default=1)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    """Takes a case of each function in turn, so that one with few cases counts as much as one with thousands."""
    chance, by_function = random.Random(config.getoption("seed")), collections.defaultdict(list)
    for item in chance.sample(items, len(items)):
        by_function[item.path, item.originalname].append(item)
    items[:] = [item for turn in itertools.zip_longest(*by_function.values()) for item in turn if item]


def pytest_runtest_teardown(item):
    stats = item.config.pluginmanager.get_plugin("terminalreporter").stats
    if len(stats.get("passed", ())) + len(stats.get("failed", ())) >= item.config.getoption("sample"):
        pytest.exit("the sample is complete", returncode=int(item.session.testsfailed > 0))
