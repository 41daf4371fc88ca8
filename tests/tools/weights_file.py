"""The layout of the weights that ship as JSON."""

import json

import numpy as np


def as_json(value, indent=""):
    """Rounded and with one name a line, so that a refit gives a diff that can be read."""
    if not isinstance(value, dict):
        return json.dumps(np.round(value, 3).tolist())
    lines = [f'{indent}  "{name}": {as_json(each, indent + "  ")}' for name, each in value.items()]
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
