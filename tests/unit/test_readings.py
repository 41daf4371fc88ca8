"""With the real classifiers, spam gains nothing by hiding filler, or by making its pitch look hidden."""

import pytest

from hamkeep.terms import Verdict
from tests.support.attachments import attached_pdf, multipart, pdf, showing, text
from tests.support.mail import ham, spam
from tests.support.teaching import Lessons, document

PITCH = "winner jackpot casino pills bonus lottery unclaimed bitcoin prize viagra cheap rolex " * 2
GOOD = "agenda minutes garden rehearsal draft chapter lunch thursday review notes choir allotment " * 40
TRICKS = {
    "no trick": PITCH,
    "overlapping tags": f"<font color=#fff><p>x</font></p>{PITCH}",
    "faded in": f"<p style='opacity:0;animation:appear 1s forwards'>{PITCH}",
    "white on a shadow": f"<p style='color:#fff;box-shadow:inset 0 0 0 99px #000'>{PITCH}",
    "hidden filler": f"<p hidden>{GOOD}</p>{PITCH}",
    "doubtful filler": f"<p style='color:var(--paper)'>{GOOD}</p>{PITCH}",
}


def neutral(html):
    """Its header says nothing either way."""
    return document(f"Subject: hello\nContent-Type: text/html\n\n{html}")


@pytest.fixture(scope="module")
def model():
    return Lessons().first_run(30, ham, spam).model(["logistic", "fisher"])


@pytest.mark.parametrize("trick", TRICKS)
def test_a_pitch_is_caught_and_explained_whatever_the_style(model, trick):
    decision = model.decide(neutral(TRICKS[trick]), explain=True)
    assert decision.verdict == Verdict.SPAM
    assert decision.score.log_odds > model.log_odds(neutral(PITCH)) - 1
    clues = {clue.text for opinion in decision.score.opinions for clue in opinion.clues}
    assert clues & set(PITCH.split())
    assert not clues & set(GOOD.split())


def test_a_pitch_in_a_pdf_counts_and_a_harmless_pdf_does_not_help_one(model):
    def log_odds(body, page):
        header = b"Subject: hello\n"
        return model.log_odds(document(header + multipart(text(body), attached_pdf(pdf(showing(page))))))

    assert log_odds("See the file.", PITCH) > 3 > -3 > log_odds(GOOD[:99], GOOD)
    assert log_odds(PITCH, GOOD) == pytest.approx(log_odds(PITCH, ""))


def test_good_mail_with_a_hidden_copy_for_phones_stays_good(model):
    assert model.decide(neutral(f"<p>{GOOD}</p><p style='display:none'>{GOOD}")).verdict == Verdict.HAM
