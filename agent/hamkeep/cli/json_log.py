"""The log as JSON lines, for a collector."""

import json
import logging
from datetime import UTC, datetime

from hamkeep.log_context import account_at_work


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        account = account_at_work.get()
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "account": account,
            "message": record.getMessage().removeprefix(f"{account}: "),
        }
        return json.dumps(line)
