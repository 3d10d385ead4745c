"""The study's options, and the report that ends a run."""

from pathlib import Path

import pytest

from evaluation.study.run import FULL, QUICK, Run

_RUN = pytest.StashKey[Run]()


def pytest_addoption(parser):
    option = parser.getgroup("study").addoption
    option("--diabetes-csv", type=Path, help="your copy of the Pima diabetes data")
    option("--full", action="store_true", help="more masks and splits, and full-size selection")
    option("--missingpy", action="store_true", help="also compare with missingpy; needs a network")
    option("--record", action="store_true", help="write the results to claims.csv and the docs")


def pytest_configure(config):
    config.stash[_RUN] = Run(
        size=FULL if config.getoption("full") else QUICK,
        diabetes_csv=config.getoption("diabetes_csv"),
        recording=config.getoption("record"),
    )


def pytest_ignore_collect(collection_path, config):
    if collection_path.name == "test_missingpy.py" and not config.getoption("missingpy"):
        return True
    return None


@pytest.fixture(scope="session")
def study(pytestconfig):
    return pytestconfig.stash[_RUN]


def pytest_terminal_summary(terminalreporter, config):
    run = config.stash[_RUN]
    if not (results := run.results()):
        return
    from evaluation.study import publish, report

    terminalreporter.section("the study")
    terminalreporter.line(report.write(results))
    if run.recording:
        terminalreporter.line(publish.publish(results))
