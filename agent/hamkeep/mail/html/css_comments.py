"""Taking the comments out of a style sheet, without loading a parser."""

import re

#: The pattern of a CSS string that has no escapes or braces.
PLAIN_STRING = r"""(?:"[^"\\\n{}]*+"|'[^'\\\n{}]*+')"""

# Within a string or an address, `/*` starts no comment.
_UP_TO_COMMENT = re.compile(
    rf"""((?:[^"'/(]++|{PLAIN_STRING}|(?<=url)\([^()]*+\)|(?!/\*).)*+)(?:/\*.*?(?:\*/|\Z))?""", re.DOTALL
)


def without_comments(sheet: str) -> str:
    return "".join(_UP_TO_COMMENT.findall(sheet)) if "/*" in sheet else sheet
