"""What the checks of classifiers and of filers share."""

from collections.abc import Callable, Iterable
from typing import TypeVar

import numpy as np

from hamkeep.api import State

Trial = TypeVar("Trial")


class Nonconforming(AssertionError):
    """A plugin breaks the contract. The message has a line for each broken promise."""


def run_checks(kind: type, checks: Iterable[Callable[[Trial], None]], trial: Trial) -> None:
    faults = []
    cause = None
    for check in checks:
        try:
            check(trial)
        except Nonconforming as fault:
            faults.append(f"{check.__name__}: {fault}")
        except Exception as error:
            faults.append(f"{check.__name__}: it raised {error!r}")
            cause = cause or error
    if faults:
        raise Nonconforming("\n".join([f"{kind.__name__} breaks the plugin contract:", *faults])) from cause


def require(condition: object, fault: str) -> None:
    if not condition:
        raise Nonconforming(fault)


def copy_of_state(state: State) -> State:
    """Return what a checkpoint would give back, if it could hold this state."""
    for name, array in state.items():
        require(isinstance(name, str) and name.isidentifier(), f"the name {name!r} is not an identifier")
        numeric = isinstance(array, np.ndarray) and array.dtype.kind in "biuf"
        require(numeric, f"the state {name!r} is not a NumPy array of numbers")
    return {name: array.copy() for name, array in state.items()}
