"""Testing the login of everyone on a list."""

from collections import Counter
from collections.abc import Callable

from hamkeep.config import Account, Config
from hamkeep.errors import HamkeepError
from hamkeep.imap.credentials import Credential, obtain_credential, password_source
from hamkeep.imap.errors import CertificateRejected, ConnectionLost, Throttled
from hamkeep.setup.address_list import Entry
from hamkeep.setup.logins import Secret, layout_of, try_login
from hamkeep.setup.new_account import Draft, Drafts, MailboxPresent, Settings

_MOST_OUTAGES = 3  # in a row; a silent server would cost a timeout for each of a thousand lines


class Enrolment:
    """Nothing is written: `tested` is for `add_accounts`."""

    def __init__(self, config: Config, settings_for: Callable[[str], Settings]) -> None:
        self._drafts = Drafts(config)
        self._settings_for = settings_for
        self._outages: Counter[str] = Counter()
        self.tested: list[tuple[Draft, Secret]] = []
        self.present = 0
        self.failures: list[str] = []

    def test(self, entry: Entry) -> None:
        if entry.fault:
            self.failures.append(f"line {entry.line}: {entry.fault}")
            return
        try:
            settings = dict(self._settings_for(entry.address))
            if entry.password:
                settings |= dict.fromkeys(("password_env", "password_file", "password_command"))
            draft = self._drafts.draft(None, settings, own_password=bool(entry.password))
            credential = _credential(draft.account, entry)
            names = self._log_in(draft.account, credential)
            if names and settings.get("authserv_id") is None:
                settings["authserv_id"] = list(names)
                draft = self._drafts.draft(None, settings, own_password=bool(entry.password))
        except MailboxPresent:
            self.present += 1
        except HamkeepError as error:
            self.failures.append(f"line {entry.line}, {entry.address}: {error}")
        else:
            self._drafts.claim(draft.account)
            self.tested.append((draft, credential))

    def _log_in(self, account: Account, credential: Credential) -> tuple[str, ...]:
        """Returns the names that its `authserv_id` should hold."""
        if self._outages[account.host] >= _MOST_OUTAGES:
            raise HamkeepError(f"not tried, since {account.host} failed {_MOST_OUTAGES} times in a row")
        outages = self._outages.pop(account.host, 0)
        try:
            layout_of(account, found := try_login(account, credential, finding_names=True))
        except (CertificateRejected, ConnectionLost, Throttled):
            self._outages[account.host] = outages + 1
            raise
        return found.authserv_ids


def _credential(account: Account, entry: Entry) -> Credential:
    if entry.password:
        return Credential(entry.password)
    if account.oauth:
        raise HamkeepError("it signs in with OAuth, which needs its owner; add it alone with `hamkeep init`")
    if not password_source(account):
        raise HamkeepError("there is no password; write it after the address, or set a master_user's")
    return obtain_credential(account)
