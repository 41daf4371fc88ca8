"""Messages with pictures and PDFs."""

import base64
import itertools
import random
import zlib

_numbers = itertools.count()


def multipart(*parts, subtype="mixed"):
    body = b"".join(b"--%s\n%s\n" % (subtype.encode(), part) for part in parts)
    return (
        f"Content-Type: multipart/{subtype}; boundary={subtype}\n\n".encode()
        + body
        + b"--%s--\n" % subtype.encode()
    )


def message(content):
    """A header that says nothing either way, before a MIME entity."""
    return b"Message-ID: <%d@a.example>\nSubject: hello\nMIME-Version: 1.0\n" % next(_numbers) + content


def text(words, subtype="plain"):
    return f"Content-Type: text/{subtype}; charset=utf-8\n\n{words}".encode()


def attachment(content, content_type, name):
    header = f'Content-Type: {content_type}\nContent-Disposition: attachment; filename="{name}"\n'
    return header.encode() + b"Content-Transfer-Encoding: base64\n\n" + base64.encodebytes(content)


def picture(size=200_000, name="photo.jpg"):
    return attachment(random.Random(size).randbytes(size), "image/jpeg", name)


def showing(words):
    return b"BT /F1 11 Tf 50 740 Td (%s) Tj ET" % words.encode()


def pdf(*contents, padding=0):
    """A PDF with a page for each content stream."""
    font = b"/Resources<</Font<</F1<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    kids = b" ".join(b"%d 0 R" % (3 + 2 * page) for page in range(len(contents)))
    objects = [b"<</Type/Catalog/Pages 2 0 R>>", b"<</Type/Pages/Kids[%s]/Count %d>>" % (kids, len(contents))]
    for stream in map(zlib.compress, contents):
        objects.append(b"<</Type/Page/Parent 2 0 R/Contents %d 0 R%s>>" % (len(objects) + 2, font))
        objects.append(b"<</Filter/FlateDecode/Length %d>>\nstream\n%s\nendstream" % (len(stream), stream))
    file, table = b"%PDF-1.4\n%" + b"x" * padding + b"\n", b"0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(file)
        file += b"%d 0 obj\n%s\nendobj\n" % (number, content)
    trailer = b"trailer\n<</Size %d/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF\n" % (len(objects) + 1, len(file))
    return file + b"xref\n0 %d\n" % (len(objects) + 1) + table + trailer


def attached_pdf(content):
    return attachment(content, "application/pdf", "invoice.pdf")


def long_messages(pitch):
    """Each has the pitch past its first 256 kB."""
    embedded = base64.encodebytes(random.Random(1).randbytes(1_500_000)).decode()
    related = multipart(picture(), text(f"<p>{pitch}", "html"), subtype="related")
    forwarded = b"Content-Type: message/rfc822\n\nFrom: Al <al@a.example>\nSubject: Re\nMIME-Version: 1.0\n"
    contents = {
        "after a picture": multipart(picture(), text(pitch)),
        "between pictures": multipart(text("hi"), picture(), text(pitch), picture(9, "FLAGS (a b).jpg")),
        "after three megabytes": multipart(picture(3_000_000), text(pitch)),
        "in an alternative": multipart(text("hi"), related, subtype="alternative"),
        "after a long alternative": multipart(
            text("filler\n" * 400_000), text(pitch, "html"), subtype="alternative"
        ),
        "after an embedded picture": text(f'<img src="data:image/png;base64,{embedded}">{pitch}', "html"),
        "after a picture on one line": text(
            f'<img src="data:image/png;base64,{"".join(embedded.split())}">{pitch}', "html"
        ),
        "after hidden filler": text("<p hidden>" + "filler\n" * 60_000 + f"</p>{pitch}", "html"),
        "forwarded": multipart(text("hi"), forwarded + multipart(picture(), text(pitch), subtype="related")),
        "in a PDF after a picture": multipart(text("hi"), picture(), attached_pdf(pdf(showing(pitch)))),
        "in a long PDF": multipart(text("hi"), attached_pdf(pdf(showing(pitch), padding=400_000))),
    }
    return {name: message(content) for name, content in contents.items()}
