from hamkeep_links import LinkOptions, Links

from hamkeep.api import Label
from hamkeep.testing import check_classifier, make_document


def test_it_keeps_the_contract():
    check_classifier(Links)


def test_a_site_seen_in_spam_counts_against_a_message():
    links = Links(LinkOptions())
    links.learn(make_document("Subject: Pills\n\nhttps://pills.example/buy"), Label.SPAM)
    assert links.score(make_document("Subject: Hello\n\nSee https://pills.example/new")) > 0
    assert links.score(make_document("Subject: Hello\n\nNo link here")) is None
