"""What is learned from a set of lessons. Nothing here learns: see `fitting`."""

from collections.abc import Mapping
from dataclasses import dataclass

from hamkeep.training.calibration import Calibration
from hamkeep.training.checkpoint_header import Contradiction
from hamkeep.training.ensemble import Ensemble
from hamkeep.training.near_copies import NearCopies


@dataclass(frozen=True)
class Model:
    ensemble: Ensemble
    calibration: Calibration
    suspects: Mapping[int, Contradiction]  # the lessons that are set aside, by number
    copies: NearCopies  # of the lessons that it was given
