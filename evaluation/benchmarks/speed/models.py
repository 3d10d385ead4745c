"""The model methods beside their peers, on the same masks."""

import statistics
from functools import partial

import numpy as np
import pandas as pd

import pandas_impute
from evaluation.benchmarks import peers, tables
from evaluation.benchmarks.cases import Case
from evaluation.benchmarks.report import Targets, geometric_mean, print_table
from evaluation.benchmarks.speed.timing import steady, time_ours

_SMALL = [Case(name) for name in tables.SMALL]
_SHAPES = [Case("mifem"), Case("rotterdam", "mcar1")]  # mostly categorical; nearly complete
_TALL = Case("diamonds")
_CASES = [*_SMALL, *_SHAPES, _TALL]


class Race:
    """Seconds and errors: a row for each case, a column for each entrant."""

    def __init__(self) -> None:
        self._results = {}

    def enter_ours(self, call: str, **options) -> None:
        name = f"{call}, fit and transform" if call.endswith("Imputer") else f"{call}()"
        for case in _CASES:
            self._record(name, case, time_ours(case.gappy, call, **options))

    def enter_peer(self, peer: str, cases: list[Case]) -> None:
        try:
            for case in cases:
                self._record(peer, case, steady(partial(peers.run, peer, case.gappy)))
        except peers.NotInstalledError as remedy:
            print(f"\n{peer} is not installed ({remedy}).")
            self._results[peer] = {}

    def _record(self, name: str, case: Case, run: peers.Run) -> None:
        result = {"seconds": run.seconds, **case.errors(run.filled)}
        self._results.setdefault(name, {})[case] = result

    def table(self, measure: str, cases: list[Case] = _CASES) -> pd.DataFrame:
        columns = {
            name: [results.get(case, {}).get(measure, np.nan) for case in cases]
            for name, results in self._results.items()
        }
        return pd.DataFrame(columns, pd.Index(map(str, cases), name="table")).dropna(how="all")

    def ratios(self, measure: str, top: str, bottom: str, cases: list[Case]) -> pd.Series:
        table = self.table(measure, cases)
        return table[top] / table[bottom]

    def mean_ratio(self, measure: str, top: str, bottom: str, cases: list[Case]) -> float:
        return geometric_mean(self.ratios(measure, top, bottom, cases))

    def print(self, title: str) -> None:
        titles = {"seconds": "seconds", "nrmse": "numeric error", "pfc": "categorical error"}
        for measure, name in titles.items():
            print_table(f"{title}: {name}", self.table(measure))


def forest(targets: Targets, *, slow_peers: bool) -> None:
    ours, r = "missforest()", "R missForest"
    race = Race()
    for call in ("missforest", "MissForestImputer", "auto", "AutoImputer"):
        race.enter_ours(call)
    race.enter_peer(r, _CASES if slow_peers else _SMALL + _SHAPES)
    race.enter_peer("miceforest", _CASES)
    race.enter_peer("missingpy", _SMALL[:2])
    race.print("Forests")

    groups = {"five small tables": _SMALL, "other shapes": _SHAPES}
    for group, cases in (groups | {"diamonds": [_TALL]} if slow_peers else groups).items():
        for call, target in ((ours, 50), ("auto()", 5)):
            speed_up = race.mean_ratio("seconds", r, call, cases)
            targets.at_least(f"{call}: times faster than {r}, {group}", speed_up, target)
    errors = race.ratios("nrmse", ours, r, _SMALL)
    targets.at_most(f"{ours}: numeric error over R's", geometric_mean(errors), 1.01)
    targets.at_most(f"{ours}: the same, worst table", errors.max(), 1.03)
    wrong = race.mean_ratio("pfc", ours, r, _SMALL)
    targets.at_most(f"{ours}: categorical error over R's", wrong, 1.03)
    speed_up = race.mean_ratio("seconds", "missingpy", ours, _SMALL[:2])
    targets.at_least(f"{ours}: times faster than missingpy", speed_up, 200)
    speed_up = race.ratios("seconds", "miceforest", ours, _CASES).min()
    targets.at_least(f"{ours}: times faster than miceforest, worst table", speed_up, 3)
    error = race.mean_ratio("nrmse", ours, "miceforest", _CASES)
    targets.at_most(f"{ours}: numeric error over miceforest's", error, 1)


def knn(targets: Targets, *, slow_peers: bool) -> None:
    ours, rivals = "knn()", ["gouda", "KNNImputer"]
    cases = _CASES if slow_peers else _SMALL + _SHAPES
    race = Race()
    race.enter_ours("knn")
    race.enter_ours("KNNImputer")
    for peer in rivals:
        race.enter_peer(peer, cases)
    race.print("Neighbours")

    seconds, errors = race.table("seconds", cases), race.table("nrmse", cases)
    speed_ups = seconds[rivals].min(axis=1, skipna=False) / seconds[ours]
    large = np.array([len(case.gappy) >= 2000 for case in cases])
    what = f"{ours}: times faster than the faster peer"
    targets.at_least(f"{what}, 2,000 rows and more", geometric_mean(speed_ups[large]), 20)
    targets.at_least(f"{what}, worst smaller table", speed_ups[~large].min(), 1)
    error = geometric_mean((errors[ours] / errors[rivals].min(axis=1))[large])
    targets.at_most(f"{ours}: numeric error over the better peer's", error, 1.02)


def mice(targets: Targets, *, slow_peers: bool) -> None:
    cases = _CASES if slow_peers else _SMALL + _SHAPES
    race = Race()
    for call in ("mice", "MICEImputer", "multiple"):
        race.enter_ours(call, m=5, max_iter=5)  # the defaults of R mice
    race.enter_peer("R mice", cases)
    race.print("Five chains of five rounds (multiple() and R mice are scored on one draw)")
    for ours in ("mice()", "multiple()"):
        speed_up = race.mean_ratio("seconds", "R mice", ours, cases)
        targets.at_least(f"{ours}: times faster than R mice", speed_up, 25)


def one_row(targets: Targets) -> None:
    from sklearn.ensemble import RandomForestRegressor
    from sklearn.experimental import enable_iterative_imputer  # noqa: F401
    from sklearn.impute import IterativeImputer

    gappy = Case("pbc").gappy.select_dtypes(float)
    new = gappy[gappy.isna().any(axis=1)].sample(20, random_state=0)
    imputers = {
        "MissForestImputer": pandas_impute.MissForestImputer(random_state=0),
        "IterativeImputer": IterativeImputer(RandomForestRegressor(100, random_state=0)),
    }
    milliseconds = {}
    for name, imputer in imputers.items():
        imputer.fit(gappy.drop(index=new.index)).transform(new)
        runs = [peers.timed(partial(imputer.transform, new.loc[[row]])) for row in new.index]
        milliseconds[name] = 1000 * statistics.median(run.seconds for run in runs)
    table = pd.Series(milliseconds, name="milliseconds").rename_axis("100-tree forests")
    print_table("transform of one row of pbc's numbers", table.to_frame())
    speed_up = milliseconds["IterativeImputer"] / milliseconds["MissForestImputer"]
    targets.at_least("transform of one row: times faster than IterativeImputer", speed_up, 50)
