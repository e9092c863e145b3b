"""Run ONNX's backend tests one by one, through Tensmith and through ONNX Runtime."""

import argparse
import re
import sys
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import onnxruntime
import onnxruntime.backend
from tensmith import onnx_backend

from conformance import BackendCase, load_cases

BACKENDS: dict[str, Callable[..., Any]] = {
    "Tensmith": onnx_backend.prepare,
    "ONNX Runtime": onnxruntime.backend.prepare,
}
VERDICTS = ("passed", "refused", "wrong")


def judge(backend: str, case: BackendCase) -> tuple[str, str]:
    """The verdict, and its reason."""
    try:
        results = BACKENDS[backend](case.model, "CPU").run(case.inputs)
    except Exception as error:  # ONNX Runtime's kinds have no base of their own.
        return "refused", " ".join(str(error).split())
    fault = case.fault(results)
    return ("wrong", fault) if fault else ("passed", "")


def print_counts(cases: list[BackendCase], verdicts: dict[str, list[str]]) -> None:
    print(f"{'':34}{'':14}{'cases':>8}" + "".join(f"{verdict:>9}" for verdict in VERDICTS))
    for suite in ("node", "simple"):
        for scope in ("all", "ai.onnx on our types"):
            for backend, column in verdicts.items():
                counts = Counter(
                    verdict
                    for case, verdict in zip(cases, column, strict=True)
                    if case.suite == suite and (scope == "all" or case.is_in_scope)
                )
                numbers = "".join(f"{counts[verdict]:9}" for verdict in VERDICTS)
                print(f"{f'{suite}, {scope}':34}{backend:14}{counts.total():8}{numbers}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-k", default="", help="only cases whose name or an operator matches this")
    parser.add_argument("--jobs", type=int, default=2, help="cases to run at once")
    arguments = parser.parse_args()
    onnxruntime.set_default_logger_severity(4)
    cases = [
        case
        for case in load_cases()
        if re.search(arguments.k, case.name)
        or any(re.fullmatch(arguments.k, operator) for operator in case.operators)
    ]
    with ThreadPoolExecutor(arguments.jobs) as pool:
        judged = {name: list(pool.map(judge, [name] * len(cases), cases)) for name in BACKENDS}
    is_sound = True
    for case, (verdict, reason) in zip(cases, judged["Tensmith"], strict=True):
        is_sound &= verdict != "wrong" or case.is_disputed
        if verdict == "wrong" or (verdict == "refused" and case.is_in_scope):
            print(f"{case.name} {verdict}{' (disputed)' if case.is_disputed else ''}: {reason}")
    verdicts = {name: [verdict for verdict, _ in column] for name, column in judged.items()}
    print(f"ONNX Runtime {onnxruntime.__version__}")
    print_counts(cases, verdicts)
    return 0 if is_sound else 1


if __name__ == "__main__":
    sys.exit(main())
