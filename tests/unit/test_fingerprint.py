"""A model is rebuilt when a classifier, an option or the features change, and only then."""

import hashlib
import importlib
import sys

import pytest

from hamkeep.mail.features import FEATURES_VERSION, pack_features, unpack_features
from hamkeep.testing import make_document
from hamkeep.training import fingerprint
from hamkeep.training.fingerprint import model_fingerprint
from hamkeep.training.registry import Recipe, recipes
from tests.written_mail import written_mail

FILES = {
    "plug/__init__.py": "",
    "plug/main.py": "import shelved, single\nfrom .inner.sizes import N\nclass Main(single.Base): M = 1",
    "plug/inner/__init__.py": "",
    "plug/inner/sizes.py": "N = 1",
    "single.py": "import hamkeep.api\nclass Base(hamkeep.api.Classifier): N = 1",
    "shelved/__init__.py": "N = 1",
}
VIEWS = ("headers", "sender", "origin", "history", "subject", "text", "links", "anchors", "attachments")
GROUPS = ("words", "header_words", "traits", "tokens")
SAMPLE = """\
Authentication-Results: mx.example.org; dkim=pass header.d=shop.example; dmarc=pass header.from=shop.example
Received: from out.shop.example ([198.51.100.7]) by mx.example.org with ESMTPS; Mon, 5 Jan 2026 10:00:00 +0000
From: =?utf-8?q?B=C3=BCcher?= <news@shop.example>
To: Ann <ann@example.org>, bob@example.org
Subject: Offers for 2026!
Content-Type: multipart/mixed; boundary=b

--b
Content-Type: text/html; charset=utf-8

<style>.x{display:none}</style><p>Größe 今すぐ <a href="https://www.shop.example/sale?id=7">Sale</a></p>
<p class=x>unseen</p><a href="mailto:a@shop.example">Write</a> http://198.51.100.7/plain
--b
Content-Type: application/pdf; name=price-list.pdf

%PDF
--b--
"""


@pytest.fixture
def site(tmp_path, monkeypatch):
    site = tmp_path / "site-packages"
    for name, source in FILES.items():
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        (site / name).write_text(source)
    monkeypatch.syspath_prepend(site)
    yield site
    for name in [name for name in sys.modules if name.partition(".")[0] in ("plug", "single", "shelved")]:
        del sys.modules[name]


def in_a_new_process():
    fingerprint._package_digest.cache_clear()
    kind = importlib.import_module("plug.main").Main
    return model_fingerprint({"plug": Recipe(kind, kind.options_type())})


@pytest.mark.parametrize(
    ("file", "rebuilds"),
    [
        ("plug/main.py", True),
        ("plug/inner/sizes.py", True),
        ("single.py", True),
        ("shelved/__init__.py", False),
    ],
)
def test_an_edit_counts_in_the_classifiers_own_code_and_not_in_a_library(site, file, rebuilds):
    before = in_a_new_process()
    (site / file).write_text(FILES[file].replace("1", "22"))
    assert (in_a_new_process() != before) == rebuilds


def test_installing_the_same_code_again_changes_nothing(site):
    before = in_a_new_process()
    for name, source in FILES.items():
        (site / name).unlink()
        (site / name).write_text(source)
    assert in_a_new_process() == before


def test_options_and_the_features_count(monkeypatch):
    usual = model_fingerprint(recipes(["fisher"], {}))
    assert model_fingerprint(recipes(["fisher"], {"fisher": {"strength": 1}})) != usual
    assert model_fingerprint(recipes(["fisher"], {"chain": {"strength": 1}})) == usual
    monkeypatch.setattr(fingerprint, "FEATURES_VERSION", FEATURES_VERSION + 1)
    assert model_fingerprint(recipes(["fisher"], {})) != usual


def described(document):
    groups = [getattr(document, name) for name in GROUPS]
    spelt = [
        [(hashed, group.spell(at)) for at, hashed in enumerate(group.hashes.tolist())] for group in groups
    ]
    return [getattr(document, view) for view in VIEWS], spelt


def test_cached_features_are_the_document_that_was_parsed():
    for raw in [SAMPLE, b"", *(raw for _, raw in written_mail("held_out"))]:
        parsed = make_document(raw)
        assert described(unpack_features(pack_features(parsed, {}))) == described(parsed)


def test_damaged_features_are_not_used():
    packed = pack_features(make_document(SAMPLE), {})
    assert {unpack_features(bad) for bad in (packed[:-1], packed[:30] + b"?" + packed[31:], b"x")} == {None}


def test_the_version_of_the_features_is_raised_when_they_change():
    """If this fails, raise FEATURES_VERSION, and then note the new digest here."""
    documents = [make_document(raw) for raw in (SAMPLE, *(raw for _, raw in written_mail("held_out")))]
    digest = hashlib.sha256(repr(list(map(described, documents))).encode()).hexdigest()
    assert (FEATURES_VERSION, digest[:12]) == (2, "f0dd5e1be476")
