"""What traits mean together that they do not mean alone."""

import re

_THROWAWAY = {"domain_cheap", "domain_rented"}
_IMPOSTOR = {"borrows_domain", "look_alike", "name_known_elsewhere", "sent_spam"}
_OWN_SITE = {"links_home", "person_in_address", "subdomain"}
_OWN_NAME = {"name_is_domain", "name_agrees", "name_in_free_address", "text_names_domain", "subdomain"}
_FREE_TO_CLAIM = {"reply", "many_links"}
_BULK = re.compile(r"unsubscri|opt.?out|stop receiving|no longer wish")


def weighed_together(found: dict[str, str], text: str) -> dict[str, str]:
    """Return a message's own traits, less any agreement that costs nothing. `text` is in lower case."""
    traits, worthless = set(found), set()
    if traits & {*_THROWAWAY, "name_in_subdomain"}:
        worthless |= _OWN_SITE
    if "check_failed" in traits or traits >= {"unsigned", "links_elsewhere"}:
        worthless |= _OWN_NAME
    if traits & {"name_disguised", "name_decorated"}:
        worthless |= _FREE_TO_CLAIM

    # People paste links to anywhere, but they do not hide them behind other words.
    adrift = traits >= {"name_elsewhere", "links_elsewhere"} and found["links_elsewhere"] not in text
    # A small firm may have a cheap domain too, but it advertises under that domain's name.
    stranger_to_it = traits & {"name_elsewhere", "person_in_address"} and "text_names_domain" not in traits
    if traits & _THROWAWAY and (
        adrift or (stranger_to_it and "many_links" not in traits and _BULK.search(text))
    ):
        found["front"] = ""
        worthless |= {"name_elsewhere", *_FREE_TO_CLAIM}
    elif adrift:
        found["nothing_agrees"] = found["links_elsewhere"]
        worthless |= {"name_elsewhere", "links_elsewhere"}
    return _without(found, worthless)


def weighed_with_history(found: dict[str, str], known: dict[str, str]) -> dict[str, str]:
    """Return a message's own traits and what is known of its sender. An impostor's agreement is left out."""
    if _IMPOSTOR.isdisjoint(known):
        return found | known
    worthless = _OWN_SITE | _OWN_NAME | (_FREE_TO_CLAIM if "look_alike" in known else set())
    return _without(found, worthless) | known


def _without(found: dict[str, str], worthless: set[str]) -> dict[str, str]:
    return {name: detail for name, detail in found.items() if name not in worthless}
