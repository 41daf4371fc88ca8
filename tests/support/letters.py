"""Messages with a believable header, for tests of who sent them."""

import re


def mail(sender, subject="Hello", text="A few plain words.", *, signed=True, **headers):
    host = re.findall(r"@([\w.-]+)", sender)[-1]
    fields = {
        "Return_Path": f"<bounce@{host}>",
        "Received": f"from out.{host} by mx.example.net with ESMTPS",
        "DKIM_Signature": f"v=1; d={host}; b=AAAA" if signed else "",
        "From": sender,
        "To": "robin@example.net",
        "Subject": subject,
        "Content_Type": f"text/{'html' if '<a ' in text else 'plain'}; charset=utf-8",
        **headers,
    }
    head = "".join(f"{name.replace('_', '-')}: {value}\n" for name, value in fields.items() if value)
    return f"{head}\n{text}\n".encode()


def link(host, text="Open"):
    return f'<a href="https://{host}/open">{text}</a>'
