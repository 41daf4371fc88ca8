"""The built-in filer."""

from collections.abc import Mapping

from hamkeep.api import Filer, hookimpl


@hookimpl
def hamkeep_filers() -> Mapping[str, type[Filer]]:
    from hamkeep_plugins.ranker.filer import (
        Ranker,  # only now, so that an account without filing pays nothing
    )

    return {"ranker": Ranker}
