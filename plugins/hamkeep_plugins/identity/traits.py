"""What each trait means: the side that it speaks for, and the sentence that tells the user.

Weights are fitted, and keep to the side given here. `python -m tests.tools.fit_knowledge --ablate` shows
what each trait is worth.
"""

from collections.abc import Iterator
from typing import NamedTuple

from hamkeep.api import Address

#: Each a trait's name, and the detail for its sentence.
Findings = Iterator[tuple[str, str]]


class Trait(NamedTuple):
    side: int  # 1 speaks for spam, and -1 for good mail
    sentence: str = ""  # {name}, {address} and {domain} are the author's


# What a message shows by itself. Some are worth weighing, but would not help a reader, and have no sentence.
OWN = {
    "name_is_domain": Trait(-1, "The name {name} fits its address, at {domain}."),
    "text_names_domain": Trait(-1),
    "domain_official": Trait(-1, "It comes from {domain}, a school or a public body."),
    "many_links": Trait(-1),
    "name_unrelated": Trait(1, "The name {name} seems unrelated to its address, at {domain}."),
    "person_unrelated": Trait(1),
    "firm_on_free_mail": Trait(1, "It claims to be {name}, but uses the free address {detail}."),
    "name_decorated": Trait(1, "The sender's name is dressed up with symbols."),
    "name_titled": Trait(1, "The sender puts a title before their name, as many scammers do."),
    "domain_generated": Trait(1, "The address {detail} looks made up."),
    "domain_throwaway": Trait(1, "Its address ends in {detail}, which spammers often use."),
    "check_failed": Trait(1, "Your provider's check that it really comes from {domain} failed."),
    "replies_to_free_mail": Trait(1, "Your reply would go to another address, {detail}."),
    "link_rented": Trait(1, "It links to a page that anyone can set up, at {detail}."),
    "links_unencrypted": Trait(1, "Its links are not secure, so enter no details there."),
    "false_reply": Trait(1, "It pretends to be a reply."),
    "subject_shouts": Trait(1, "Its subject is all in capitals."),
    "text_disguised": Trait(1, "It spells words with look-alike or invisible letters."),
    "greets_by_address": Trait(1, "It uses your address in place of your name."),
}
# What the mailbox's lessons show.
HISTORY = {
    "known_writer": Trait(-1, "You have had good mail from {detail} before."),
    "written_to": Trait(-1, "You have written to {address}."),
    "known_domain": Trait(-1, "You have had good mail from {domain} before."),
    "sent_spam": Trait(1, "Earlier mail from {detail} was spam."),
    "domain_sent_spam": Trait(1, "Earlier mail from {detail} was spam."),
    "copies_spam": Trait(1, "It reads almost like a message in your spam folder."),
    "passed_on": Trait(1, "It was written to another address, and sent on to you through {detail}."),
}
# Signs of fraud. The user is told of these first, whatever the verdict.
WARNINGS = {
    "name_known_elsewhere": Trait(1, "You know {name} from {detail}, but this comes from {address}."),
    "imitates_domain": Trait(1, "It comes from {domain}, which is not the {detail} that you know."),
    "imitates_your_domain": Trait(1, "It comes from {domain}, which only looks like your own {detail}."),
    "link_imitates_domain": Trait(1, "It links to {detail} that you know."),
    "forges_known": Trait(1, "It claims to come from {address}, but a check on its way shows otherwise."),
    "name_disguised": Trait(1, "The name {name} is spelt with look-alike letters."),
    "asks_to_call": Trait(1, "It tells of a charge and asks you to call {detail}, as refund scams do."),
    "link_to_program": Trait(1, "A link in it downloads a program: {detail}."),
    "attached_program": Trait(1, "Its attachment {detail} can run as a program."),
}
TRAITS = OWN | HISTORY | WARNINGS


def sentence_for(trait: str, detail: str, author: Address) -> str:
    unknown = "an unknown address"
    return TRAITS[trait].sentence.format(
        name=" ".join(author.name.split()) or "nobody",
        address=author.address or unknown,
        domain=author.domain or unknown,
        detail=detail,
    )
