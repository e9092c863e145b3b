"""Check Tensmith's outputs on the zoo, then time it beside its peers.

Exits with 1 if a model does not compile or gives a wrong answer.
"""

import argparse
import os
import platform
import statistics
import sys
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import tensmith

import measure
import zoo
from runtimes import ORACLE, PEERS, tensmith_runner

OURS = "tensmith"


class WrongAnswerError(Exception):
    pass


@dataclass(frozen=True)
class Result:
    model: zoo.Model
    error: float
    times: dict[str, list[float]]

    def milliseconds(self, runtime: str) -> float:
        return 1e3 * statistics.median(self.times[runtime])

    def speed(self, peer: str) -> float:
        return measure.speed_ratio(self.times[OURS], self.times[peer])


def compare(model: zoo.Model, threads: int, target: str | None, seconds: float) -> Result:
    runners = {OURS: tensmith_runner(model, threads, target)}
    runners |= {name: make(model, threads) for name, make in PEERS.items()}
    error = measure.worst_error(runners[OURS](), runners[ORACLE]())
    if error > measure.TOLERANCE:
        raise WrongAnswerError(f"differs from {ORACLE} by {error:.1e}")
    return Result(model, error, measure.interleave(runners, seconds, measure.rest(threads)))


def print_row(label: str, cells: list[str]) -> None:
    print(f"{label:16}" + "".join(f"{cell:>16}" for cell in cells), flush=True)


def print_result(result: Result) -> None:
    cells = [f"{result.error:.1e}", f"{result.milliseconds(OURS):.3f}"]
    for peer in PEERS:
        cells += [f"{result.milliseconds(peer):.3f}", f"{result.speed(peer):.2f}x"]
    print_row(result.model.name + ("" if result.model.in_speed_mean else " *"), cells)


def print_summary(results: list[Result]) -> None:
    counted = [result for result in results if result.model.in_speed_mean]
    for peer in PEERS if counted else ():
        speeds = {result.model.name: result.speed(peer) for result in counted}
        mean = statistics.geometric_mean(speeds.values())
        slowest = min(speeds, key=speeds.__getitem__)
        print(
            f"Over {peer}: geometric mean {mean:.2f}x of {len(speeds)}, "
            f"minimum {speeds[slowest]:.2f}x ({slowest})"
        )


def run_table(models: list[zoo.Model], threads: int, target: str | None, seconds: float) -> bool:
    """Print the table for one thread count. Return whether every model gave the right answer."""
    print()
    peer_columns = [title for peer in PEERS for title in (f"{peer} ms", "speed")]
    print_row(f"threads: {threads}", ["error", f"{OURS} ms", *peer_columns])
    results = []
    for model in models:
        try:
            results.append(compare(model, threads, target, seconds))
        except (tensmith.Error, WrongAnswerError) as failure:
            print(f"{model.name:16}FAILED: {failure}", flush=True)
        else:
            print_result(results[-1])
    print_summary(results)
    return len(results) == len(models)


def processor_name() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.machine())


def print_legend() -> None:
    peers = ", ".join(f"{peer} {version(peer)}" for peer in PEERS)
    print(f"{processor_name()}, {os.cpu_count()} logical processors; {peers}")
    print(f"error: the largest difference from {ORACLE}, over max(1, largest |output|)")
    print("speed: the peer's time over ours, as a median of interleaved rounds; above 1 is faster")
    print("*: not counted in the mean or the minimum")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    zoo.add_models_option(parser)
    zoo.add_folder_option(parser)
    parser.add_argument("--target", help="the processor to compile for (default: this one)")
    measure.add_options(parser, seconds=10)
    arguments = parser.parse_args()
    if min(arguments.threads) < 1:
        parser.error("--threads must be 1 or more")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    models = zoo.prepare(arguments.models, arguments.zoo)
    print_legend()
    passed = [
        run_table(models, threads, arguments.target, arguments.seconds)
        for threads in arguments.threads
    ]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
