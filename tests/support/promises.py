"""Checks that hold in every scenario."""

import re


def check_commands(agent):
    """The agent never sends a command that could lose or change mail, nor one that was not offered."""
    hidden = agent.user.server.knobs.hidden
    for command in agent.proxy.all_commands:
        name, arguments = command.name, command.arguments.upper()
        assert name not in ("CLOSE", "DELETE", "RENAME", "UNSUBSCRIBE"), command
        assert name not in hidden, command
        if name == "APPEND":
            assert agent.may_add_digests, command
            assert re.match(r'"?INBOX"? (\(\) )?\{\d+\+?\}\r\nFROM: HAMKEEP <DIGEST@', arguments), command
        if name in ("MOVE", "COPY", "STORE", "EXPUNGE"):
            assert command.by_uid, command
            assert arguments.split()[0].isdigit(), command
        if name == "EXPUNGE":
            assert "UIDPLUS" not in hidden, command
        if name == "STORE" and "SEEN" in arguments:
            assert agent.may_mark_read, command
            assert re.fullmatch(r"\d+ [+-]FLAGS\.SILENT \(\\SEEN\)", arguments), command
            assert "+" not in arguments or re.search("Junk|Spam", command.folder), command
        elif name == "STORE":
            assert re.fullmatch(r"\d+ \+FLAGS(\.SILENT)? \(\\DELETED\)", arguments), command
        if name == "FETCH":
            assert not re.search(r"BODY\[|BINARY\[|RFC822(?!\.SIZE)|ENVELOPE", arguments), command
