"""What the big providers are reported to do, played on Dovecot by its settings and the proxy's quirks."""

import base64
import re
import zlib

from tests.support.user import User

ALL_MAIL, GMAIL_SPAM, GMAIL_TRASH = "[Gmail]/All Mail", "[Gmail]/Spam", "[Gmail]/Trash"

GMAIL = {
    "folders": (
        (ALL_MAIL, "All"),
        (GMAIL_SPAM, "Junk"),
        (GMAIL_TRASH, "Trash"),
        ("[Gmail]/Sent Mail", "Sent"),
        ("[Gmail]/Drafts", "Drafts"),
        ("[Gmail]/Starred", "Flagged"),
        ("[Gmail]/Important", "Important"),
    )
}
ICLOUD = {
    "hidden": ("MOVE",),
    "folders": (("Junk", None), ("Deleted Messages", "Trash"), ("Sent Messages", "Sent"), ("Archive", None)),
}
YAHOO = {"folders": (("Bulk Mail", None), ("Trash", "Trash"), ("Sent", "Sent"), ("Draft", "Drafts"))}
OUTLOOK = {
    "hidden": ("CONDSTORE", "QRESYNC"),
    "folders": (
        ("Junk Email", "Junk"),
        ("Deleted Items", "Trash"),
        ("Sent Items", "Sent"),
        ("Archive", None),
    ),
}
OUTLOOK_THROTTLE = "BAD Request is throttled. Suggested Backoff Time: 300000 milliseconds"
PROTON = {
    "folders": (
        ("Spam", "Junk"),
        ("Trash", "Trash"),
        ("All Mail", "All"),
        ("Starred", "Flagged"),
    )
}


def rewriting(pattern, replacement, *names):
    """A quirk that edits the responses to these commands, or to all."""

    def quirk(command, forward):
        responses = forward(command)
        if names and command.name not in names:
            return responses
        return [re.sub(pattern, replacement, response) for response in responses]

    return quirk


def announcing(capability):
    return rewriting(rb"CAPABILITY IMAP4rev1", b"CAPABILITY IMAP4rev1 " + capability.encode())


def uids_of(command):
    spans = (span.partition(":") for span in command.arguments.split()[0].split(","))
    return [uid for first, _, last in spans for uid in range(int(first), int(last or first) + 1)]


def unfetchable(folder, uid, failure):
    """`failure(command)` meets every FETCH that asks for the text of this message."""

    def quirk(command, forward):
        asks_for_text = command.name == "FETCH" and "BODY" in command.arguments
        if asks_for_text and command.folder == folder and uid in uids_of(command):
            return failure(command)
        return forward(command)

    return quirk


class GmailUser(User):
    """Folders are labels: All Mail shows everything but Spam and Trash, and those two take all labels off."""

    def deliver(self, raw, folder="INBOX", **options):
        if folder not in (ALL_MAIL, GMAIL_SPAM, GMAIL_TRASH):
            super().deliver(raw, ALL_MAIL, **options)
        return super().deliver(raw, folder, **options)

    def relabel(self, raw, *labels):
        copies = self.copies(raw)
        wanted = set(labels) if {GMAIL_SPAM, GMAIL_TRASH} & set(labels) else {*labels, ALL_MAIL}
        for label in wanted - {stored.folder for stored in copies}:
            self.copy(raw, label, copies[0].folder)
        self.erase(*(stored for stored in copies if stored.folder not in wanted))

    def quirk(self, command, forward):
        """Gives the agent's moves the effect that they have on Gmail."""
        responses = forward(command)
        if command.name == "MOVE" and GMAIL_SPAM in command.arguments:
            self.relabel(self.listing(GMAIL_SPAM)[-1].raw, GMAIL_SPAM)
        return responses


def capabilities_only_after_login(command, forward):
    responses = forward(command)
    if command.name in ("LOGIN", "AUTHENTICATE"):
        command.session["logged in"] = True
        return [re.sub(rb"\[CAPABILITY .*\] ", b"", response) for response in responses]
    if "logged in" in command.session:
        return responses
    return [
        re.sub(rb"CAPABILITY IMAP4rev1[^\]\r]*", b"CAPABILITY IMAP4rev1 AUTH=PLAIN", r) for r in responses
    ]


def netease(command, forward):
    """No folder opens before the client has sent ID, and UIDNEXT is never told."""
    if command.name == "ID":
        command.session["introduced"] = True
    if command.name in ("SELECT", "EXAMINE") and "introduced" not in command.session:
        return command.answer(f"NO {command.name} Unsafe Login. Please contact kefu@188.com for help")
    responses = [response for response in forward(command) if not response.startswith(b"* OK [UIDNEXT")]
    return [re.sub(rb"UIDNEXT \d+ ?", b"", response) for response in responses]


def message_limit(limit):
    """RFC 9738: a command that covers more messages gets only the newest of them, and still says OK."""

    def quirk(command, forward):
        responses = announcing(f"MESSAGELIMIT={limit}")(command, forward)
        if command.name == "SEARCH":
            return [_with_found(response, lambda uids: uids[-limit:]) for response in responses]
        return responses[-limit - 1 :] if command.name == "FETCH" else responses

    return quirk


def sliding_window(size):
    """Only the newest messages of the open folder exist, so older ones appear as newer ones leave."""

    def quirk(command, forward):
        hidden = command.session.get("hidden", [])
        if command.name == "SEARCH" and command.arguments[0].isdigit():
            positions = (int(position) + len(hidden) for position in command.arguments.split(","))
            command = command.changed(arguments=",".join(map(str, positions)))
        responses = forward(command)
        if command.name in ("SELECT", "EXAMINE"):
            everything = forward(command.changed(name="SEARCH", arguments="ALL", by_uid=True))
            command.session["hidden"] = everything[0].split()[2:][:-size]
        elif command.name == "SEARCH":
            unseen = set(hidden)
            return [
                _with_found(r, lambda uids: [uid for uid in uids if uid not in unseen]) for r in responses
            ]
        count = rb"(?<=MESSAGES )\d+|(?<=^\* )\d+(?= EXISTS)"
        return [re.sub(count, lambda found: b"%d" % min(size, int(found[0])), r) for r in responses]

    return quirk


def _with_found(response, choose):
    words = response.split()
    return b" ".join([*words[:2], *choose(words[2:])]) + b"\r\n" if words[1] == b"SEARCH" else response


def rebuilt_bodies(command, forward):
    """Exchange makes the MIME anew from its own store, so a boundary differs from folder to folder."""
    boundary = b"%08x" % zlib.crc32(str(command.folder).encode())
    return [response.replace(b"BOUNDARY", boundary) for response in forward(command)]


def stalwart(commands, run):
    """A schedule. Commands are checked before any of them runs, and those that run as tasks answer late."""
    session, late = commands[0].session, []
    needing_a_folder = ("SEARCH", "FETCH", "STORE", "COPY", "MOVE", "EXPUNGE", "UNSELECT")
    refused = [one for one in commands if one.name in needing_a_folder and not session.get("selected")]
    yield from (command.answer("BAD No mailbox is selected.") for command in refused)
    for command in (one for one in commands if one not in refused):
        responses = run(command)
        if command.name in ("SELECT", "EXAMINE", "UNSELECT"):
            session["selected"] = command.name != "UNSELECT" and responses[-1].split()[1] == b"OK"
        if command.name in ("LIST", "STATUS", "SEARCH", "FETCH", "STORE", "COPY", "MOVE"):
            late.append(responses)
        else:
            yield responses
    yield from reversed(late)


def data_before_answers(commands, run):
    """A schedule. Nothing ties an untagged response to the tagged one that follows it."""
    responses = [run(command) for command in commands]
    yield from (each[:-1] for each in responses)
    yield from (each[-1:] for each in responses)


def ignoring_the_identity(command, forward):
    """Stalwart logs in whoever gives the password, and overlooks whose mailbox PLAIN asks for."""

    def without_identity(line):
        return base64.b64encode(b"\0" + base64.b64decode(line).partition(b"\0")[2]) + b"\r\n"

    if command.name == "AUTHENTICATE":
        command.session["edit the next line"] = without_identity
    return forward(command)


inexact_sizes = rewriting(rb"RFC822\.SIZE \d+", b"RFC822.SIZE 123", "FETCH")
