"""A verdict on each claim of both papers, computed from stored results or from a rerun."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from fil_theory import console
from fil_theory.errors import InputError

_RERUN_FOLDER = Path("fil_results")


def _parser() -> console.Parser:
    parser = console.Parser(prog="python -m fil_theory.claims", description=__doc__)
    add = parser.add_argument
    add("--rerun", nargs="*", metavar="NAME", help="run these experiments again; with no name, all")
    add("--scheduler", metavar="ADDRESS", help="run the jobs on this Dask cluster")
    parser.add_run_options(
        f"reruns go here (default: {_RERUN_FOLDER}), and replace the stored results"
    )
    return parser


def _judge(arguments: argparse.Namespace, _: list[str]) -> None:
    from fil_theory import deep, storage
    from fil_theory.experiments.ledger import ledger
    from fil_theory.experiments.runner import run_experiment
    from fil_theory.experiments.study import Results, experiments
    from fil_theory.report.terminal import ledger_text

    folder = arguments.out
    if arguments.rerun is not None:
        folder, chosen = folder or _RERUN_FOLDER, experiments(arguments.rerun)
        console.check_writable(folder)
        if not arguments.scheduler and any(
            not each.name.startswith("generalization") for each in chosen
        ):
            deep.require_torch()
        for each in chosen:
            path = run_experiment(
                each, folder, arguments.data_dir, arguments.jobs, arguments.scheduler
            )
            print(f"wrote {path}", file=sys.stderr)
    elif arguments.scheduler:
        raise InputError("--scheduler needs --rerun")
    elif folder and not folder.is_dir():
        raise InputError(f"{folder} is not a folder of results")
    claims = ledger(Results(folder))
    print(storage.to_json({"claims": claims}) if arguments.json else ledger_text(claims), end="")


def main(argv: Sequence[str] | None = None) -> int:
    return console.run(_parser(), _judge, argv)


if __name__ == "__main__":
    sys.exit(main())
