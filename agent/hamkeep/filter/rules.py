"""The rules that overrule any score: the user's lists, and what their sent mail shows."""

from collections.abc import Container

from hamkeep.api import Authentication
from hamkeep.config.settings import DAY, FilterSettings
from hamkeep.domains import covering_entries
from hamkeep.filter.decision import Rule
from hamkeep.filter.sealers import KnownSealers
from hamkeep.mail.bounces import Bounce
from hamkeep.mail.provenance import Provenance
from hamkeep.store.contacts import Contact, Contacts, of_message
from hamkeep.store.lessons import LessonLog
from hamkeep.store.lists import Lists
from hamkeep.store.sqlite_file import SqliteFile
from hamkeep.terms import Label, Verdict
from hamkeep.training.senders import Reputation

# Servers give up within days, while a Message-ID stays in a list's archive for anyone to quote.
_LATEST_BOUNCE = 35 * DAY
CORRESPONDENT = "correspondent: you have written to this sender"


class UserRules:
    def __init__(
        self, settings: FilterSettings, own_address: str, database: SqliteFile, set_aside: Container[int]
    ) -> None:
        self._configured = settings.listed_senders()
        self._own_address = own_address
        self._lists = Lists(database)
        self._contacts = Contacts(database)
        self._sealers = KnownSealers(LessonLog(database), set_aside)

    def applying_to(
        self, provenance: Provenance, reputation: Reputation, sender_label: Label | None
    ) -> Rule | None:
        """Return the first rule that fits. Only `block` applies to mail that may be forged."""
        allowed, blocked = self._most_specific_entries(provenance.authors.addresses)
        if len(allowed) > len(blocked) and not self.may_be_forged(provenance):
            return Rule(Verdict.HAM, f"allow list: {allowed}", listed=True)
        if blocked:
            return Rule(Verdict.SPAM, f"block list: {blocked}", listed=True)
        # No drag ends this one: the same server sends both true bounces and backscatter.
        if provenance.bounce and self._returns_sent_mail(provenance.bounce):
            favour: str | None = "bounce of a message that you sent"
        elif _has_lost_trust(reputation, provenance.authentication, sender_label):
            favour = None
        else:
            favour = self._correspondence(provenance)
        return Rule(Verdict.HAM, favour) if favour and not self.may_be_forged(provenance) else None

    def _most_specific_entries(self, addresses: tuple[str, ...]) -> tuple[str, str]:
        """The longest entry of the allow list that covers one of these, and the longest of the block list."""
        covering = {entry for address in addresses for entry in covering_entries(address)}
        listed = {entry: self._configured[entry] for entry in covering if entry in self._configured}
        listed |= self._lists.active(covering)
        longest = {listed[entry]: entry for entry in sorted(listed, key=lambda entry: (len(entry), entry))}
        return longest.get(Verdict.HAM, ""), longest.get(Verdict.SPAM, "")

    def may_be_forged(self, provenance: Provenance) -> bool:
        authors, authentication, *_ = provenance
        # A second address in From would let a stranger borrow a friend's.
        if len(authors.addresses) > 1:
            return True
        if authentication.may_be_forged and not self._sealers.vouch(authentication):
            return True
        # The provider's checks may have read another address in a broken From, or none.
        checked = authentication != Authentication()
        if authors.address and not authors.well_formed and checked and not authentication.vouches:
            return True
        return self.is_own(authors.addresses)  # which spam often claims

    def is_own(self, addresses: tuple[str, ...]) -> bool:
        return self._own_address in addresses or self._contacts.knows(Contact.OWN_ADDRESS, addresses)

    def is_proven(self, authentication: Authentication) -> bool:
        """Whether the provider, or a relay that the user's good mail comes through, found From genuine."""
        return authentication.vouches or self._sealers.vouch(authentication)

    def _returns_sent_mail(self, bounce: Bounce) -> bool:
        for message_id, subject in bounce.returned:
            sent_at = self._contacts.sent_at(Contact.MESSAGE_ID, message_id)
            if sent_at is None or (bounce.received_at or sent_at) > sent_at + _LATEST_BOUNCE:
                continue
            # A gateway may have tagged the subject. That is overlooked where a spammer could gain little.
            if bounce.is_bare or self._contacts.knows(Contact.SUBJECT, [of_message(message_id, subject)]):
                return True
        return False

    def _correspondence(self, provenance: Provenance) -> str | None:
        authors, authentication, cited, _ = provenance
        if authentication.vouches and self._contacts.knows(Contact.RECIPIENT, [authors.address]):
            return CORRESPONDENT
        if authentication.spf == "fail" and not authentication.vouches:
            return None
        if self._contacts.knows(Contact.PARTICIPANT, (of_message(each, authors.address) for each in cited)):
            return "reply to a message that you sent"
        return None


def _has_lost_trust(reputation: Reputation, asking: Authentication, sender_label: Label | None) -> bool:
    """Whether the user has called the sender's mail spam since they last rescued any."""
    junked = reputation.latest_spam
    if any(sender.vouched_for for _, sender in junked):
        return True
    # What the provider did not vouch for may have been a forgery. After one drag, the route tells.
    return not asking.vouches and (len(junked) > 1 or sender_label == Label.SPAM)
