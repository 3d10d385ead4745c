"""Print the simulation's tables in Markdown. Exits with 1 if a scenario misses its target."""

import argparse
import sys

import pandas as pd
from joblib import Parallel, delayed

from evaluation.benchmarks.peers import NotInstalledError
from evaluation.simulation.scenarios import SCENARIOS
from evaluation.simulation.study import METHODS, OURS, PEER, meets_target, misses, simulate


def run(scenario, methods, repeats):
    results = {}
    for method in methods:
        try:
            results[method] = simulate(scenario, method, range(repeats))
        except NotInstalledError as error:
            print(f"{scenario.name}: skipped {method}, which {error}", file=sys.stderr)
    return results


def verdict(results):
    if OURS not in results:
        return ""
    if not misses(results[OURS]):
        return "met"
    if PEER not in results:
        return "needs R mice"
    return "as R mice or better" if meets_target(results[OURS], results[PEER]) else "missed"


def print_row(cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=1000)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--only", default="", help="part of the scenarios' names, such as cox")
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()

    scenarios = [scenario for scenario in SCENARIOS if options.only in scenario.name]
    runs = Parallel(options.jobs, return_as="generator")(
        delayed(run)(scenario, options.methods, options.repeats) for scenario in scenarios
    )
    print("Bias in % of the coefficient / coverage of 95% intervals\n")
    print_row(["Analysis", "Gaps in", "Mechanism", *options.methods, "Target"])
    print_row(["---"] * 3 + ["---:"] * len(options.methods) + ["---"])
    by_scenario = {}
    for scenario, results in zip(scenarios, runs, strict=True):
        by_scenario[scenario.name] = results
        figures = [
            "{bias:+.1f} / {coverage:.1f}".format(**results[method]) if method in results else ""
            for method in options.methods
        ]
        print_row([*scenario.name.split("-"), *figures, verdict(results)])

    table = pd.concat({name: pd.DataFrame(results).T for name, results in by_scenario.items()})
    print("\nMonte Carlo errors and interval widths\n")
    print(table[["bias_error", "coverage_error", "width"]].unstack().round(2).to_string())
    return "missed" in map(verdict, by_scenario.values())


if __name__ == "__main__":
    sys.exit(main())
