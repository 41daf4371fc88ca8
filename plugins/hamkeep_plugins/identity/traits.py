"""What each trait means: the way that it points, and the sentence that tells the user.

The number is what we presumed it to be worth, in log-odds. Fitting starts from that, and keeps its sign.
"""

from collections.abc import Iterator
from typing import NamedTuple

#: Each a trait's name, and the detail for its sentence.
Findings = Iterator[tuple[str, str]]


class Trait(NamedTuple):
    presumed: float
    sentence: str  # {name}, {address} and {domain} are the author's


# What honest people do too when they are in a hurry, or have no one to set up their mail.
UNTIDY = frozenset({
    "nameless", "name_not_in_free_address", "name_in_one_case", "free_mail", "free_address_numbered",
    "domain_unusual", "unsigned", "signed_by_other", "recipients_hidden", "links_elsewhere",
    "links_unencrypted", "link_numeric", "text_lacks_name", "false_reply", "no_subject", "subject_shouts",
    "subject_decorated", "for_another", "name_elsewhere", "name_titled", "link_shortened",
})  # fmt: skip
# What they all but never do. Every other trait is circumstance, such as a cheap domain or a new address.
DECEIT = frozenset({
    "name_shows_other_domain", "name_decorated", "name_disguised", "no_address", "address_generated",
    "domain_generated", "check_failed", "replies_to_free_mail", "front", "text_disguised",
    "greets_by_address", "fortune", "mostly_hidden", "passed_on", "sent_spam", "look_alike",
})  # fmt: skip

TRAITS = {
    # The display name
    "nameless": Trait(0.3, "gives no name beside {address}"),
    "name_is_domain": Trait(-1.5, "calls itself {name}, and comes from {domain}"),
    "name_agrees": Trait(-0.7, "its name, {name}, agrees with {domain}"),
    "name_in_subdomain": Trait(
        0.2, "calls itself {name}, a name that {domain} has given to one of its hosts"
    ),
    "person_in_address": Trait(-0.3, "its name, {name}, agrees with {address}"),
    "name_elsewhere": Trait(1.0, "calls itself {name}, but comes from {domain}"),
    "firm_on_free_mail": Trait(1.5, "calls itself {name}, but writes from a free address at {domain}"),
    "name_in_free_address": Trait(-0.5, "its name, {name}, agrees with {address}"),
    "name_not_in_free_address": Trait(0.7, "calls itself {name}, but writes from {address}"),
    "name_shows_other_domain": Trait(1.5, "shows itself as {name}, but comes from {domain}"),
    "name_decorated": Trait(1.5, "its name is dressed up with symbols: {name}"),
    "name_disguised": Trait(2.0, "its name is spelt with look-alike letters: {name}"),
    "name_titled": Trait(1.0, "puts a title before its name: {name}"),
    "name_in_one_case": Trait(0.7, "its name is all in capitals or all in small letters: {name}"),
    # The address
    "no_address": Trait(2.0, "has no real address in From"),
    "address_generated": Trait(1.5, "its address looks made by a machine: {address}"),
    "free_mail": Trait(0.3, "comes from a free address, which anyone can get"),
    "free_address_numbered": Trait(0.7, "its free address is numbered: {address}"),
    "domain_generated": Trait(1.5, "its host's name looks made by a machine: {address}"),
    "domain_cheap": Trait(3.2, "comes from {domain}, and such domains are cheap to throw away"),
    "domain_rented": Trait(3.0, "comes from a name that anyone can rent: {address}"),
    "domain_unusual": Trait(0.7, "comes from {domain}, whose ending is unusual"),
    "domain_official": Trait(-1.0, "comes from {domain}, a school or a public body"),
    "subdomain": Trait(-0.7, "comes from a host that {domain} has set up for its mail"),
    # Signatures, replies and recipients
    "check_failed": Trait(2.0, "failed your provider's check that {domain} sent it"),
    "unsigned": Trait(1.0, "is not signed"),
    "signed_by_other": Trait(0.5, "is signed by {detail}, but comes from {domain}"),
    "replies_to_free_mail": Trait(2.0, "comes from {address}, but replies go to the free address {detail}"),
    "replies_elsewhere": Trait(1.0, "comes from {address}, but replies go to {detail}"),
    "bounces_to_throwaway": Trait(1.0, "was sent through {detail}, which looks like a throwaway domain"),
    "recipients_hidden": Trait(1.5, "hides who it was sent to"),
    # Links
    "many_links": Trait(-1.5, "has many different links, as real newsletters do"),
    "links_home": Trait(-0.5, "links to its own site, {domain}"),
    "links_elsewhere": Trait(1.0, "comes from {domain}, but links only to {detail}"),
    "nothing_agrees": Trait(2.0, "calls itself {name}, but comes from {domain} and links only to {detail}"),
    "front": Trait(2.0, "calls itself {name}, but comes from {domain}, a throwaway of another name"),
    "many_links_elsewhere": Trait(0.3, "comes from {domain}, but links only to {detail}"),
    "link_rented": Trait(1.5, "links to a page that anyone can rent, at {detail}"),
    "link_throwaway": Trait(1.5, "links to {detail}, which looks like a throwaway domain"),
    "link_shortened": Trait(1.0, "hides where a link leads, behind {detail}"),
    "link_numeric": Trait(1.5, "links to a number, not a name"),
    "link_misnamed": Trait(0.3, "shows one site in a link, and leads to another"),
    "links_unencrypted": Trait(0.7, "none of its links is encrypted"),
    # Subject and text
    "text_names_domain": Trait(-1.0, "its text names {domain}, where it comes from"),
    "text_lacks_name": Trait(0.7, "calls itself {name}, but its text never says so"),
    "reply": Trait(-1.5, "answers an earlier message"),
    "false_reply": Trait(1.0, "says Re:, but answers nothing"),
    "no_subject": Trait(0.5, "has no subject"),
    "subject_shouts": Trait(1.0, "its subject is all in capitals"),
    "subject_decorated": Trait(1.0, "its subject is dressed up with marks or a code"),
    "text_disguised": Trait(1.5, "spells words with look-alike or invisible letters"),
    "greets_by_address": Trait(1.0, "uses your address for your name"),
    "fortune": Trait(1.0, "speaks of millions"),
    "only_pictures": Trait(1.0, "is pictures, with hardly any text"),
    "mostly_hidden": Trait(1.0, "hides most of its text"),
    "attachment_runs": Trait(1.5, "has an attachment that can run code"),
    # This mailbox's history
    "known_address": Trait(-3.0, "{address} has sent you good mail before"),
    "known_domain": Trait(-2.0, "{domain} has sent you good mail before"),
    "written_to": Trait(-2.5, "you have written to {address}"),
    "other_route": Trait(-0.5, "{domain} has sent you good mail before, though by another route"),
    "passed_on": Trait(2.0, "was written to someone else, and sent on to you through {detail}"),
    "sent_spam": Trait(3.5, "this sender's earlier mail was spam"),
    "first_contact": Trait(0.3, "this sender has sent you no good mail yet"),
    "for_another": Trait(0.7, "was written to {detail}, which your good mail never is"),
    "name_known_elsewhere": Trait(2.5, "you know {name} from {detail}, but this comes from {address}"),
    "borrows_domain": Trait(3.0, "comes from {address}, which is not the {detail} that you know"),
    "look_alike": Trait(3.0, "{detail}, where good mail of yours comes from"),
}
