"""`digest`."""

from functools import partial

from hamkeep.cli.options import AccountOption, ConfigOption
from hamkeep.cli.output import say
from hamkeep.errors import HamkeepError


def digest(config: ConfigOption = None, account: AccountOption = None) -> None:
    """Put the digest in the inbox now, whether or not one is scheduled. With nothing new, it adds none."""
    from hamkeep.app.digest.sending import send_now
    from hamkeep.app.sign_in import entry_links
    from hamkeep.config import load_config

    failures = []
    loaded = load_config(config)
    for each in loaded.select(account):
        try:
            news = send_now(each, partial(entry_links, loaded))
        except HamkeepError as error:
            failures.append(f"{each.name}: {error}")
        else:
            inbox = f"the inbox of {each.digest_to}" if each.digest_to else "the inbox"
            result = f"put a digest in {inbox}: {news.headline}" if news else "nothing new, so no digest"
            say(f"{each.name}: {result}.")
    if failures:
        raise HamkeepError(*failures)
