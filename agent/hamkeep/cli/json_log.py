"""The log as JSON lines, for a collector."""

import json
import logging
from datetime import UTC, datetime


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        account = getattr(record, "account", None)
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "account": account,
            "message": record.getMessage().removeprefix(f"{account}: "),
        }
        return json.dumps(line)
