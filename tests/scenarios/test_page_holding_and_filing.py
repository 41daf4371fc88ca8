"""Held mail and filed mail on the page, in a real browser and on a real mail server."""

import pytest
from playwright.sync_api import expect

from tests.scenarios.stories.requests import entry_for
from tests.scenarios.test_digest import digests, text_of
from tests.scenarios.test_hold import ANN, BOB, FORM, fates, turn_on
from tests.scenarios.test_page_browser import PHONE, Site, button, row, says
from tests.support.filing import choir, letter, receipt, with_folders
from tests.support.mail import doubtful, ham

pytestmark = pytest.mark.usefixtures("scripted")


@pytest.fixture
def site(browser, agent):
    with Site(browser, agent) as site:
        yield site
    assert site.errors == []


def test_one_tap_lets_a_sender_in_and_undo_holds_them_again(site, agent, user):
    mail = [ham(sender=ANN, subject="One"), ham(sender=ANN, subject="Two"), ham(sender=BOB)]
    fates(turn_on(agent.first_run()), *mail, doubtful(subject="Odd"))
    page = site.open(**PHONE)
    expect(page.locator(".lead")).to_have_text("2 new senders and 1 doubtful message for you to decide.")
    expect(row(page, ANN).get_by_role("link")).to_have_text(["Two", "One"])
    expect(page.locator(".stranger .reasons")).to_have_count(0)
    expect(page.get_by_text("Unsure also holds")).to_have_count(0)

    button(row(page, ANN), "Let in").tap()
    says(page, "Marked 2 messages as good.")
    expect(row(page, ANN)).to_have_count(0)
    agent.run()
    assert [user.where(raw) for raw in mail] == [["INBOX"], ["INBOX"], ["Unsure"]]

    button(page.get_by_role("status"), "Undo").tap()
    says(page, "Undone for 2 messages.")
    assert fates(agent, ham(sender=ANN)) == ["Unsure"]
    assert [user.where(raw) for raw in mail] == [["Unsure"]] * 3
    page.reload()
    expect(row(page, ANN)).to_contain_text("3 messages")


def test_ticks_answer_whole_senders_but_not_all_who_share_an_address(site, agent, user):
    writers = ["cy@one.example", "cy@one.example", "di@two.example"]
    mail = [ham(sender=FORM, reply_to=writer) for writer in writers]
    fates(turn_on(agent.first_run()), *mail)
    page = site.open()
    page.locator("article", has_text="On behalf of cy@one.example").get_by_role("checkbox").check()
    page.keyboard.press("s")
    says(page, "Marked 2 messages as spam.")
    agent.run()
    assert [user.where(raw) for raw in mail] == [["Junk"], ["Junk"], ["Unsure"]]


def test_a_held_messages_own_screen_lets_its_sender_in(site, agent, user):
    mail = [ham(sender=ANN, subject="One"), ham(sender=ANN, subject="Two")]
    fates(turn_on(agent.first_run()), *mail)
    page = site.open("/activity", java_script_enabled=False)
    expect(page.locator(".log .badge")).to_have_text(["Held", "Held"])
    page.get_by_role("link", name="One").click()
    expect(page.locator("#why")).to_have_text("Held in Unsure only because its sender is new.")
    button(page, "Let in").click()
    assert fates(agent, ham(sender=ANN)) == ["INBOX"]
    assert [user.where(raw) for raw in mail] == [["INBOX"]] * 2


def test_filed_mail_shows_where_and_why_and_one_tap_files_it_elsewhere(site, agent, user):
    raw = receipt(subject="Your order")
    assert fates(with_folders(agent), raw, letter(subject="Hello")) == ["Receipts", "INBOX"]
    page = site.open("/activity?show=filed", **PHONE)
    expect(page.locator(".log li")).to_have_count(1)
    page.get_by_role("link", name="Filed in Receipts").tap()
    expect(page.locator(".filing")).to_contain_text("Why hamkeep chose Receipts")
    expect(page.locator(".folders button")).to_have_text(["Receipts", "Lists/Choir", "Inbox"])

    button(page, "Lists/Choir").tap()
    says(page, "Filed “Your order” in Lists/Choir.")
    agent.run()
    assert user.where(raw) == ["Lists/Choir"]
    expect(page.locator(".folders [aria-current]")).to_have_text("Lists/Choir")
    button(page.get_by_role("status"), "Undo").tap()
    says(page, "Undone")
    agent.run()
    assert user.where(raw) == ["Receipts"]


def test_a_folder_with_an_odd_name_is_one_tap_too(site, agent, user):
    folder = "Lists/Büro: 50% & {} <b>"
    with_folders(agent)
    user.rename("Lists/Choir", folder)
    fates(agent, raw := letter())
    page = site.open(f"/message/home/{entry_for(agent, raw)}")
    button(page, folder).click()
    says(page, f"in {folder}.")
    agent.run()
    assert user.where(raw) == [folder]


def test_the_digest_counts_what_was_filed_where(agent, user):
    with_folders(agent).configure(digest="1d")
    fates(agent, receipt(), receipt(), choir(), letter())
    (digest,) = digests(user)
    assert b"Subject: Spam digest: 3 filed" in digest.raw
    assert "2 Receipts 1 Lists/Choir" in " ".join(text_of(digest).split())
    assert "nothing new" in agent.cli("digest").stdout
