"""Who owns the host of a link."""

import pytest

from hamkeep.mail.links import owner_domain, split_link


@pytest.mark.parametrize(
    ("host", "owner"),
    [
        ("mail.example.org", "example.org"),
        ("WWW.Example.co.uk.", "example.co.uk"),
        ("www.b.me.uk", "b.me.uk"),
        ("login.a.web.app", "a.web.app"),
        ("news.go.de", "go.de"),
        ("www.shop.example", "shop.example"),
        ("www.xn--strae-oqa.de", "straße.de"),
        ("_dmarc.xn--e1afmkfd.xn--p1ai", "пример.рф"),
        ("www.xn--.example", "xn--.example"),
        ("web.app", "web.app"),
        ("203.0.113.7", "203.0.113.7"),
        ("203.0.113.0x7", "203.0.113.0x7"),
        ("[2001:db8::203.0.113.7]", "[2001:db8::203.0.113.7]"),
        ("", ""),
    ],
)
def test_a_host_belongs_to_whoever_registered_it(host, owner):
    assert owner_domain(host) == owner


def test_an_ipv6_host_is_not_cut_at_its_first_colon():
    assert split_link("http://[2001:db8::7]:81/a")[2:] == ("[2001:db8::7]", ":81", "/a")
