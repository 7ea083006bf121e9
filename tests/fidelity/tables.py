"""What the two command lines in this folder print."""

import json
import statistics

CRASHED = {"agree": 0.0, "near": 0.0, "refused": 0.0, "wrong": 100.0}


def seeds(text):
    ranges = (part.partition("-") for part in text.split(","))
    return [seed for first, _, last in ranges for seed in range(int(first), int(last or first) + 1)]


def mean_of(results):
    return {verdict: statistics.mean(result[verdict] for result in results) for verdict in CRASHED}


def print_row(name, result):
    print(f"{name:32}", *(f"{verdict} {result[verdict]:5.1f} " for verdict in CRASHED), flush=True)


def print_means(groups):
    print()
    for name, results in groups.items():
        if len(results) > 1 and len(groups) > 1:
            print_row(f"mean of {len(results)} {name}", mean_of(results))
    everything = [result for results in groups.values() for result in results]
    print_row(f"mean of {len(everything)}", mean_of(everything))


def explain(result):
    for miss in result.get("misses", ()):
        sent = "" if miss["sent"] is None else json.dumps(miss["sent"])
        print(f"  {miss['ordinal']:3} {miss['verdict']:7} {miss['method']} {miss['target'][:140]} {sent[:200]}")
        reasons = [each["text"] for each in miss["differences"][:3]] if miss["after_refused_write"] is None else []
        for reason in reasons or [miss["reason"]]:
            print(f"        {reason}")
