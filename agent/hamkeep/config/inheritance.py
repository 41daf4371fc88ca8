"""What an account takes from [filter], [classifiers] and [defaults]. The nearest table wins, key by key."""

from collections.abc import Mapping
from typing import Any, TypeVar

from hamkeep.config.settings import PASSWORD_KEYS, AccountTable, ClassifierOptions, FilterSettings, Table

SomeTable = TypeVar("SomeTable", bound=Table)


class Contradiction(Exception):
    """Its arguments are the name of a table, and how that goes against what it inherits."""


class MergedOptions(dict[str, Any]):
    """One classifier's options. Its plugin checks them later, and a fault must still name its table."""

    def __init__(self, inherited: Mapping[str, Any], own: Mapping[str, Any], place: str) -> None:
        super().__init__({**inherited, **own})
        earlier = inherited.places if isinstance(inherited, MergedOptions) else {}
        self.places: dict[str, str] = earlier | dict.fromkeys(own, place)


def inherit(above: AccountTable, own: AccountTable, place: str) -> AccountTable:
    """`own` is the table at `place`. What it leaves alone is shared with `above`, and not copied."""
    merged: dict[str, Any] = {
        "folders": _overlaid(above.folders, own.folders, f"{place}.folders"),
        "filter": _filter(above.filter, own.filter, f"{place}.filter"),
        "classifiers": _classifiers(above.classifiers, own.classifiers, f"{place}.classifiers"),
        "filers": _classifiers(above.filers, own.filers, f"{place}.filers"),
    }
    elsewhere = bool(above.host) and own.host not in ("", above.host)
    # An app at another provider must not be given this one's secret or endpoints.
    if above.oauth and own.oauth and not (elsewhere and own.oauth.client_id):
        merged["oauth"] = _overlaid(above.oauth, own.oauth, f"{place}.oauth")
    given = own.model_fields_set
    if given & {*PASSWORD_KEYS} or (above.master_user and "master_user" in given and not own.master_user):
        # A master user and its password go together, and an account has one way to give a password.
        merged = {key: getattr(own, key) for key in (*PASSWORD_KEYS, "master_user")} | merged
    elif above.master_user and elsewhere and not own.master_user:
        raise Contradiction(
            place,
            f"the master user's password for {above.host} would be sent to {own.host}; "
            "set master_user = false here, or name the master user again",
        )
    return _overlaid(above, own, place, **merged)


def _overlaid(above: SomeTable, own: SomeTable, place: str, /, **merged: object) -> SomeTable:
    if not own.model_fields_set:
        return above
    table = above.model_copy(update={key: getattr(own, key) for key in own.model_fields_set} | merged)
    try:
        table.check()
    except ValueError as error:
        raise Contradiction(place, f"with what it inherits, {error}") from None
    return table


def _filter(above: FilterSettings, own: FilterSettings, place: str) -> FilterSettings:
    allow = _added(above.allow, own.allow, overruled=own.block)
    block = _added(above.block, own.block, overruled=own.allow)
    return _overlaid(above, own, place, allow=allow, block=block)


def _added(above: tuple[str, ...], own: tuple[str, ...], overruled: tuple[str, ...]) -> tuple[str, ...]:
    if not (restated := {*own, *overruled}):
        return above
    return (*(entry for entry in above if entry not in restated), *own)


def _classifiers(above: ClassifierOptions, own: ClassifierOptions, place: str) -> ClassifierOptions:
    merged = {name: MergedOptions(above.get(name, {}), own[name], f"{place}.{name}") for name in own}
    return {**above, **merged} if merged else above
