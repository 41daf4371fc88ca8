"""One decision for every caller: the lists, the sender table, and which inferred lessons it bears out."""

import json
from pathlib import Path

import pytest

from hamkeep.api import Objection
from hamkeep.config import FilterSettings, load_config
from hamkeep.demo.generated_mail import MailGenerator
from hamkeep.filter.inference import bears_out, counts_against_its_folder
from hamkeep.lab.replay import User, replay
from hamkeep.mail.extract import read_message
from hamkeep.store.records import Entry, Event
from hamkeep.store.state import AccountState
from hamkeep.terms import Label, Source, Verdict
from tests.support.agent import key_of, write_config
from tests.support.blends import adverts, ladder
from tests.support.in_process import hamkeep
from tests.support.mail import doubtful, ham, spam
from tests.support.scripted import Scripted
from tests.support.teaching import DEFAULT, Lessons, document

HAM, SPAM = Label.HAM, Label.SPAM
FAILED = "Authentication-Results: mx.example.org; dmarc=fail\r\n"


def verdict_with_lists(sender, above="", **lists):
    """Of a message that would otherwise go to Unsure."""
    model = Lessons().first_run(10, ham, spam).model(["chain"], ham_cutoff=0.1, **lists)
    return model.decide(document(above.encode() + doubtful(sender=sender))).verdict


BROKEN_FROMS = [
    '55" TV <a@shop.example>',
    "Shop :-( <a@shop.example>",
    '55" TV <a@shop.example> (offers)',
    '<"a"@shop.example>',
    '"a"@shop.example',
    "Shop <a@shop.example.>",
    "Shop <a @ shop.example>",
    "Shop <A@SHOP.example>",
    "Shop <a@ｓhop.example>",
    "=?utf-8?q?Shop_=3Ca=40shop.example=3E?=",
    f'"{"x" * 9000}" <a@shop.example>',
]
SEVERAL = [
    "a@shop.example, b@other.example",
    "b@other.example, a@shop.example",
    '<b@other.example> " <a@shop.example>',
]


@pytest.mark.parametrize("entry", ["a@shop.example", "shop.example", "Shop.Example."])
@pytest.mark.parametrize("sender", BROKEN_FROMS + SEVERAL, ids=lambda sender: sender[-40:])
def test_a_blocked_sender_is_blocked_however_from_is_written(sender, entry):
    assert verdict_with_lists(sender, block=[entry]) == Verdict.SPAM


@pytest.mark.parametrize("sender", BROKEN_FROMS, ids=lambda sender: sender[-40:])
def test_and_an_allowed_one_is_allowed(sender):
    assert verdict_with_lists(sender, allow=["a@shop.example"]) == Verdict.HAM


@pytest.mark.parametrize(
    ("sender", "found", "verdict"),
    [
        ("Shop <a@shop.example>", "spf=pass smtp.mailfrom=other.example", Verdict.HAM),
        ("Shop <a@shop.example>", "dmarc=fail", Verdict.UNSURE),
        ('55" TV <a@shop.example>', "dkim=pass header.d=shop.example", Verdict.HAM),
        ('55" TV <a@shop.example>', "dmarc=permerror", Verdict.UNSURE),
        ("Shop <a@shop.example.>", "dmarc=none", Verdict.UNSURE),
        ("Shop <a@ｓhop.example>", "dmarc=none", Verdict.UNSURE),
        ("=?utf-8?q?Shop_=3Ca=40shop.example=3E?=", "dmarc=none", Verdict.UNSURE),
        ("<b@other.example> =?utf-8?q?=3Ca=40shop.example=3E?=", "dmarc=pass", Verdict.UNSURE),
        *[(sender, "dmarc=pass header.from=shop.example", Verdict.UNSURE) for sender in SEVERAL],
    ],
)
def test_no_trick_in_from_gets_a_forgery_past_the_providers_check(sender, found, verdict):
    above = f"Authentication-Results: mx.example.org; {found}\r\n"
    assert verdict_with_lists(sender, above, allow=["a@shop.example"]) == verdict


@pytest.mark.parametrize(
    ("entry", "domain", "blocked"),
    [
        ("bücher.example", "xn--bcher-kva.example", True),
        ("xn--bcher-kva.example", "bücher.example", True),
        ("a@BÜCHER.example", "bücher.example", True),
        ("straße.example", "xn--strae-oqa.example", True),
        ("straße.example", "strasse.example", False),
        ("strasse.example", "straße.example", False),
    ],
)
def test_an_international_domain_is_one_domain_in_either_spelling(entry, domain, blocked):
    assert (verdict_with_lists(f"a@{domain}", block=[entry]) == Verdict.SPAM) == blocked


@pytest.mark.parametrize(
    ("allowed", "blocked", "verdict"),
    [("a@shop.example", "shop.example", Verdict.HAM), ("shop.example", "a@shop.example", Verdict.SPAM)],
)
def test_the_more_specific_entry_wins(allowed, blocked, verdict):
    assert verdict_with_lists("a@shop.example", allow=[allowed, "example"], block=[blocked]) == verdict


@pytest.fixture
def ask(tmp_path, monkeypatch):
    """Runs a command on an account that has learned 12 of each, with pest@friends.example among the ham."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HAMKEEP_CONFIG", "config.toml")
    write_config(tmp_path / "config.toml", {"home": {"host": "localhost", "username": "me@example.org"}})
    for label, make in zip(Label, (ham, spam), strict=True):
        Path(label).mkdir()
        for number in range(12):
            Path(label, f"{number}.eml").write_bytes(make())
    Path("ham/0.eml").write_bytes(ham(sender="pest@friends.example"))
    hamkeep("train", "--ham", "ham", "--spam", "spam")
    return lambda *arguments, **options: json.loads(hamkeep(*arguments, "--json", **options).stdout)


def test_classify_and_explain_of_a_file_or_a_learned_entry_all_obey_the_lists(ask):
    with AccountState(load_config(None).accounts["home"].directory) as state:
        entry = state.activity.add(
            Entry(1, Event.LEARNED, "INBOX", key_of(Path("ham/0.eml").read_bytes()), reason="user")
        )
    questions = [("classify", "ham/0.eml"), ("explain", "ham/0.eml"), ("explain", entry)]
    before = [ask(*question) for question in questions]
    hamkeep("block", "pest@friends.example")
    after = [ask(*question) for question in questions]
    assert [answer["verdict"] for answer in before + after] == ["ham"] * 3 + ["spam"] * 3
    assert after[2]["rule"] == "block list: pest@friends.example"
    assert before[0]["log_odds"] == after[0]["log_odds"] == pytest.approx(after[1]["log_odds"])


def test_the_users_own_address_earns_no_favour(ask):
    hamkeep("allow", "example.org")
    verdicts = [
        ask("classify", "-", stdin=spam(sender=f"{name}@example.org"))["verdict"] for name in ("me", "ann")
    ]
    assert verdicts[0] != verdicts[1] == "ham"


def test_evaluate_obeys_what_block_has_added(ask):
    def lost():
        return ask("evaluate", "--ham", "ham", "--spam", "spam", "--classifier", "chain")["classifiers"][
            "chain"
        ]

    before = lost()
    hamkeep("block", "friends.example", "--yes")
    assert lost() != before


def test_a_replay_obeys_the_lists_even_while_it_is_learning():
    mail = [(HAM, read_message(ham(sender=f"{name}@friends.example"))) for name in ["ann", "pest"] * 3]
    outcomes = replay(mail, User.LAZY, FilterSettings(block=["pest@friends.example"]), {}, found=0)
    assert [outcome.verdict for outcome in outcomes] == [Verdict.HAM, Verdict.SPAM] * 3


@pytest.fixture
def mail():
    return MailGenerator(1)


@pytest.fixture
def lessons(mail):
    return Lessons().first_run(150, mail.ham, mail.spam)


def from_one_sender(mail, topic):
    return mail.message(topic, headers={"From": "Tern <news@tern.example>"})


def test_spam_that_lay_in_the_inbox_and_was_set_aside_does_not_make_its_sender_good(mail):
    pitch = mail.message("lottery", headers={"From": "CLAIMS DESK <claims@prizes77.example>"})
    lessons = Lessons()
    misfiled = lessons.give(HAM, Source.FOUND, [pitch, *(mail.spam() for _ in range(9))])
    model = lessons.first_run(150, mail.ham, mail.spam).model()
    assert min(misfiled) in model.suspects
    assert model.decide(document(pitch)).verdict == Verdict.SPAM


def test_a_senders_label_does_not_hold_for_mail_that_failed_dmarc(lessons, mail):
    lessons.give(HAM, Source.USER, [from_one_sender(mail, "receipts")])
    model, pitch = lessons.model(["logistic"]), from_one_sender(mail, "pharmacy")
    assert [model.decide(document(above + pitch)).verdict for above in (b"", FAILED.encode())] == [
        Verdict.UNSURE,
        Verdict.SPAM,
    ]


def test_a_sender_whom_one_command_gave_both_labels_has_none(lessons, mail):
    lessons.give(SPAM, Source.TRAINED, [from_one_sender(mail, "lottery")])
    lessons.give(HAM, Source.TRAINED, [from_one_sender(mail, "receipts")])
    lessons.given[-1] = lessons.given[-1]._replace(at=lessons.given[-2].at)
    assert (
        lessons.model(["logistic"]).decide(document(from_one_sender(mail, "lottery"))).verdict == Verdict.SPAM
    )


def test_a_sender_whose_mail_was_both_kept_and_junked_by_the_provider_has_no_label(lessons, mail):
    lessons.give(HAM, Source.KEPT, [from_one_sender(mail, "receipts")])
    lessons.give(SPAM, Source.PROVIDER, [from_one_sender(mail, "lottery")])
    assert (
        lessons.model(["logistic"]).decide(document(from_one_sender(mail, "lottery"))).verdict == Verdict.SPAM
    )


def test_a_drag_holds_for_a_sender_of_good_mail_too_where_the_next_came_the_same_way(lessons, mail):
    lessons.give(HAM, Source.USER, [from_one_sender(mail, "family")])
    lessons.give(SPAM, Source.USER, [from_one_sender(mail, "work")])
    assert (
        lessons.model(["chain"]).decide(document(from_one_sender(mail, "family"))).verdict == Verdict.UNSURE
    )


@pytest.mark.parametrize(
    ("against", "verdicts"),
    [
        (HAM, [Verdict.UNSURE, Verdict.UNSURE, Verdict.SPAM]),
        (SPAM, [Verdict.HAM, Verdict.HAM, Verdict.UNSURE]),
    ],
)
def test_an_objection_moves_a_verdict_one_step_away_from_its_label(against, verdicts):
    objector = type("Objector", (Scripted,), {"objection": lambda *_: Objection(against, "it is Tuesday")})
    model = Lessons().first_run(12, ham, spam).model(["logistic", objector])
    decisions = [model.decide(document(make())) for make in (ham, doubtful, spam)]
    assert [decision.verdict for decision in decisions] == verdicts
    assert "it is Tuesday" in {decision.reason for decision in decisions}


def test_an_objection_that_does_not_apply_does_not_silence_one_that_does():
    objectors = [
        type(f"To{label}", (Scripted,), {"objection": lambda *_, label=label: Objection(label, "no")})
        for label in (SPAM, HAM)
    ]
    model = Lessons().first_run(12, ham, spam).model(["logistic", *objectors])
    assert model.decide(document(ham())).verdict == Verdict.UNSURE


@pytest.mark.parametrize("spams", [0, 30])
def test_a_plugin_that_needs_no_spam_has_a_say_beside_the_default_ones_from_the_start(spams):
    def score(self, message):
        return 15.0 if "xyzzy" in message.text else None

    lessons = Lessons()
    lessons.give(HAM, Source.FOUND, [ham() for _ in range(60)])
    lessons.give(SPAM, Source.FOUND, [spam() for _ in range(spams)])
    marked = document(doubtful(body="Here is my xyzzy, as we discussed."))
    for needs_spam in (False, True):
        plugin = type("Marker", (Scripted,), {"score": score, "needs_spam": needs_spam})
        verdict = lessons.model([*DEFAULT, plugin]).decide(marked).verdict
        assert (verdict == Verdict.SPAM) == (not needs_spam)


ANOTHER_ROUTE = {
    "Received": "from unknown (HELO pool.cable.example) by relay.cheaphost.example with SMTP",
    "Return-Path": "<bounce@cheaphost.example>",
    "Message-ID": "<a.b.c@cheaphost.example>",
    "X-Mailer": "Bulk Blaster for Windows, registered to a user of cable modems",
    "X-Campaign": "spring summer autumn winter north south east west red green blue black white",
    "To": "undisclosed-recipients:;",
}


@pytest.mark.parametrize(
    ("headers", "label"),
    [({}, SPAM), (ANOTHER_ROUTE, None), ({"From": "Heron <news@tern.example>"}, None)],
    ids=["the same way", "another route", "another name"],
)
def test_where_an_address_has_sent_good_mail_a_drag_holds_for_mail_that_came_the_same_way(
    lessons, mail, headers, label
):
    lessons.give(HAM, Source.KEPT, [from_one_sender(mail, "family")])
    lessons.give(SPAM, Source.USER, [from_one_sender(mail, "work")])
    probe = mail.message("work", headers={"From": "Tern <news@tern.example>"} | headers)
    assert lessons.model(["chain"]).decide(document(probe)).sender_label == label


def test_a_lesson_that_is_set_aside_does_not_weaken_a_drag_of_its_sender(mail):
    lessons = Lessons()
    lessons.give(HAM, Source.FOUND, [from_one_sender(mail, "lottery"), *(mail.spam() for _ in range(9))])
    lessons.first_run(150, mail.ham, mail.spam).give(SPAM, Source.USER, [from_one_sender(mail, "pharmacy")])
    probe = mail.message("family", headers={"From": "Heron <news@tern.example>"})
    assert lessons.model().decide(document(probe)).sender_label == SPAM


@pytest.mark.parametrize(
    ("given", "own_check", "label"), [(HAM, False, None), (SPAM, False, SPAM), (SPAM, True, None)]
)
def test_a_failure_that_anyone_claims_withholds_trust_but_only_the_providers_lifts_blame(
    lessons, mail, given, own_check, label
):
    lessons.give(given, Source.USER, [from_one_sender(mail, "receipts")])
    claim = "mx.example.org; dmarc=fail header.from=tern.example"
    raw = from_one_sender(mail, "receipts")
    field = f"Authentication-Results: {claim}\r\n".encode()
    raw = field + raw if own_check else raw.replace(b"Subject:", field + b"Subject:", 1)
    assert lessons.model(["chain"]).decide(document(raw)).sender_label == label


def test_a_warning_keeps_mail_out_of_the_inbox_at_a_score_that_would_leave_it_there():
    def verdict(warnings):
        members = {"needs_spam": False, "score": lambda *_: -2.0, "warnings": lambda *_: warnings}
        lessons = Lessons()
        lessons.give(HAM, Source.FOUND, [ham() for _ in range(60)])
        return lessons.model([type("Wary", (Scripted,), members)]).decide(document(ham())).verdict

    assert (verdict([]), verdict(["It may be a fraud."])) == (Verdict.HAM, Verdict.UNSURE)


def test_mail_that_nothing_could_judge_stays_even_under_a_low_ham_cutoff():
    mute = type("Mute", (Scripted,), {"score": lambda *_: None})
    model = Lessons().first_run(12, ham, spam).model([mute], ham_cutoff=0.1)
    assert model.decide(document(spam())).verdict == Verdict.HAM


def taken(model, label, source, messages):
    return [decision for decision in map(model.decide, messages) if bears_out(decision, label, source)]


def test_junked_mail_is_learned_as_spam_only_where_it_would_have_gone_to_spam_anyway(lessons):
    model, messages = lessons.model(), ladder()
    junked = [decision for decision in map(model.decide, messages) if decision.verdict == Verdict.SPAM]
    assert taken(model, SPAM, Source.PROVIDER, messages) == junked != []


def test_kept_mail_is_learned_only_where_it_would_have_stayed_anyway(lessons):
    assert {one.verdict for one in taken(lessons.model(), HAM, Source.KEPT, ladder())} == {Verdict.HAM}


def test_reading_mail_from_a_suspicious_stranger_teaches_nothing_though_its_words_keep_it_in(lessons, mail):
    model = lessons.model()
    odd = document(mail.message("work", headers={"From": "Refund Desk <zqxjvwk@kqzvtrp.top>"}))
    assert model.decide(odd).verdict == Verdict.HAM
    assert not taken(model, HAM, Source.KEPT, [odd])


def test_nothing_is_inferred_against_a_list_or_the_users_correction(lessons, mail):
    kept = [document(from_one_sender(mail, "family"))]
    assert taken(lessons.model(), HAM, Source.KEPT, kept)
    assert not taken(lessons.model(block=["tern.example"]), HAM, Source.KEPT, kept)
    lessons.give(SPAM, Source.USER, [from_one_sender(mail, "lottery")])
    assert not taken(lessons.model(["chain"]), HAM, Source.KEPT, kept)


def test_unread_mail_teaches_only_where_its_sender_bears_that_out(lessons, mail):
    model, messages = lessons.model(), ladder()
    good, bad = taken(model, HAM, Source.UNREAD, messages), taken(model, SPAM, Source.DELETED, messages)
    assert good
    assert bad
    known = {lesson.document.sender for lesson in lessons.given if lesson.label == HAM}
    unread = [one for one in messages if taken(model, HAM, Source.UNREAD, [one])]
    assert {one.sender for one in unread} <= known  # the rest of the ladder has spammers' headers
    assert min(one.score.probability for one in bad) > 0.8
    stranger = document(
        mail.message("family", headers={"From": "annie7741@gmail.com", "Subject": "HELLO THERE"})
    )
    assert taken(model, HAM, Source.KEPT, [stranger])
    assert not taken(model, HAM, Source.UNREAD, [stranger])
    words_alone = lessons.model(["logistic"])
    assert (
        taken(words_alone, HAM, Source.UNREAD, messages)
        == taken(words_alone, SPAM, Source.DELETED, messages)
        == []
    )


def test_spammy_words_count_against_a_folder_only_if_the_sender_looks_doubtful_too(lessons, mail):
    model = lessons.model()
    spam_like = [decision for decision in map(model.decide, adverts()) if decision.score.probability > 0.85]
    genuine = [decision for decision in spam_like if decision.score.general_score < 0]
    assert len(genuine) > 5
    assert not any(map(counts_against_its_folder, genuine))
    assert counts_against_its_folder(model.decide(document(mail.message("lottery"))))
    slight = [decision for decision in map(model.decide, ladder()) if decision.score.probability < 0.8]
    assert not any(map(counts_against_its_folder, slight))
    blocking = lessons.model(block=["tern.example"])
    assert counts_against_its_folder(blocking.decide(document(from_one_sender(mail, "family"))))
