"""The page in a real browser, on a real mail server. Unless a test starts the service, it makes each pass."""

import re
import time
from contextlib import ExitStack
from email.header import Header
from itertools import pairwise
from pathlib import Path

import pytest
from playwright.sync_api import expect

from hamkeep.app.lists import add_sender, listed_senders
from hamkeep.app.sign_in import make_link
from hamkeep.store.records import Entry, Event
from hamkeep.store.state import AccountState
from hamkeep.terms import Verdict
from hamkeep.training.checkpoint import read_checkpoint, write_checkpoint
from hamkeep.training.checkpoint_header import Contradiction
from tests.support import mail
from tests.support.agent import key_of, wait_for, write_config
from tests.support.nginx import https_proxy
from tests.support.page import SCREENS, free_port, idle_service, running_here, serving
from tests.support.proxy import drop

pytestmark = pytest.mark.usefixtures("scripted")

PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}


class Site(ExitStack):
    """The agent's page, and the browsers that have it open."""

    def __init__(self, browser, agent):
        super().__init__()
        self._browser, self._agent = browser, agent
        self.port, self.service, self.errors = free_port(), None, []

    def start(self, others=None, **web):
        web["listen"] = f"127.0.0.1:{self.port}"
        write_config(self._agent.config_file, {"home": self._agent.settings} | (others or {}), web=web)
        self.service = idle_service(self._agent.config_file)
        self.enter_context(serving(self.service))

    @property
    def url(self):
        return self.service.config.web.url

    def link(self):
        return make_link(self.service.config, None, 600)

    def new_browser(self, **options):
        context = self.enter_context(self._browser.new_context(**options))
        context.on("weberror", lambda failure: self.errors.append(failure.error))
        return context

    def open(self, path=None, **options):
        """Returns a tab that is signed in."""
        if not self.service:
            self.start()
        page = self.new_browser(**options).new_page()
        page.goto(self.link())
        if path:
            page.goto(self.url + path)
        return page


@pytest.fixture
def site(browser, trained):
    with Site(browser, trained) as site:
        yield site
    assert site.errors == []


@pytest.fixture
def unsure(trained, user):
    """`unsure("A", "B")` puts these in Unsure, in that order on Review, and returns them by subject."""

    def deliver(*subjects):
        raws = {subject: user.deliver(mail.doubtful(subject=subject)) for subject in reversed(subjects)}
        trained.run()
        return raws

    return deliver


@pytest.fixture
def suspect(trained, user):
    """A lesson from the first run, of which the log knows nothing."""
    raw = trained.old_ham[0]
    summary, arrays = read_checkpoint(trained.account.models)
    suspects = {trained.lessons()[key_of(raw)].number: Contradiction.LESSONS}
    write_checkpoint(trained.account.models, summary._replace(suspects=suspects), arrays)
    return raw


def row(page, subject):
    return page.get_by_role("article", name=subject, exact=True)


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def says(page, text):
    expect(page.get_by_role("status")).to_contain_text(text)


def ticks(page):
    return page.locator("article:has(:checked) h2").all_inner_texts()


def marked(agent):
    return [entry["subject"] for entry in agent.history() if entry["event"] == "marked"]


def search(page, text):
    page.get_by_role("searchbox").fill(text)
    with page.expect_navigation():
        page.keyboard.press("Enter")


def encoded(text):
    return Header(text, "utf-8").encode(linesep="\r\n")


@pytest.mark.parametrize("script", [True, False])
def test_after_back_no_tick_has_moved_to_another_message(site, trained, unsure, script):
    unsure(*"ABCDE")
    page = site.open(java_script_enabled=script)
    for subject in "BC":
        row(page, subject).get_by_role("checkbox").check()
    row(page, "A").get_by_role("link", name="Details").click()
    unsure("New")
    unsure("Newer")
    page.go_back()
    expect(page.get_by_role("article")).to_have_count(7)
    assert ticks(page) == (["B", "C"] if script else [])
    button(page, "Mark the selected as spam").click()
    says(page, "Marked 2 messages" if script else "Tick at least one")
    assert marked(trained) == (["B", "C"] if script else [])


def test_after_back_a_key_answers_the_ticked_messages_and_no_other(site, trained, unsure):
    unsure(*"ABCD")
    page = site.open()
    page.keyboard.type("jjxjxj")
    with page.expect_navigation():
        page.keyboard.press("o")
    page.go_back()
    expect(page.locator("#ticked")).to_have_text("2 selected")
    page.keyboard.type("jbs")  # the focus is on A, which is not ticked
    says(page, "Marked 2 messages as spam")
    assert (marked(trained), listed_senders(trained.account), ticks(page)) == (["B", "C"], [], [])


def test_a_key_answers_only_a_message_that_is_in_view_and_outlined(site, trained, unsure):
    unsure(*(f"M{number}" for number in range(24)))
    page = site.open()
    page.keyboard.type("jx" * 10 + "s")
    says(page, "Marked 10 messages")
    expect(row(page, "M10")).to_be_focused()
    expect(row(page, "M10")).to_be_in_viewport(ratio=1)

    page.evaluate("scrollTo(0, 1e6)")
    page.keyboard.press("s")
    expect(row(page, "M10")).to_be_in_viewport(ratio=1)
    button(row(page, "M10"), "Good").click()
    says(page, "Marked “M10” as good")
    expect(row(page, "M11")).to_have_css("outline-style", "solid")
    assert len(marked(trained)) == 11


def test_undo_goes_back_step_by_step_after_a_reload_and_on_any_screen(site, trained, user, unsure):
    raws, lessons = unsure(*"ABCDE"), trained.lessons()
    page = site.open()
    page.keyboard.type("jgxjxsb")
    says(page, "always blocked")
    trained.run()
    assert [user.where(raws[subject]) for subject in "ABCD"] == [["INBOX"], *[["Junk"]] * 3]

    page.reload()
    button(page.get_by_role("status"), "Undo").click()
    says(page, "is on neither list")
    says(page, "Next to undo: Marked 2 messages as spam.")
    button(page.get_by_role("status"), "Undo").click()
    says(page, "Undone for 2 messages")
    page.get_by_role("link", name="Overview").click()
    page.get_by_text("Undo…").click()
    expect(page.get_by_text("Marked “A” as good.")).to_be_visible()
    button(page, "Undo this").click()
    says(page, "Undone for “A”")
    expect(page.get_by_text("Undo")).to_have_count(1)  # that notice, and no button
    trained.run()
    assert [user.where(raw) for raw in raws.values()] == [["Unsure"]] * 5
    assert (trained.lessons(), listed_senders(trained.account)) == (lessons, [])

    page.goto(site.url)
    page.keyboard.type("jgsuu")  # faster than the answers come back
    says(page, "Undone for “A”")
    assert page.locator("article h2").all_inner_texts() == [*"ABCDE"]


@pytest.mark.parametrize("passes_between", [True, False])
def test_a_message_is_undone_from_its_last_step_back(site, trained, user, unsure, passes_between):
    raw = unsure("A")["A"]
    page = site.open()
    page.get_by_role("link", name="Details").click()
    steps = page.locator("ol.rows")
    button(page, "Good").click()
    says(page, "as good")
    trained.run()
    page.get_by_text("Always…").click()
    page.get_by_role("button", name="Always block").click()
    says(page, "always blocked")
    trained.run()
    for step, folder in [("always blocked", "INBOX"), ("as good", "Unsure"), ("Moved to Unsure", "INBOX")]:
        page.reload()
        expect(button(steps, "Undo")).to_have_count(1)
        button(steps.get_by_role("listitem").filter(has_text=step), "Undo").click()
        expect(steps.get_by_role("listitem").filter(has_text=step).get_by_role("button")).to_have_count(0)
        assert listed_senders(trained.account) == []
        if passes_between or folder == "Unsure":
            trained.run()
            assert user.where(raw) == [folder]
    trained.run()
    assert (user.where(raw), key_of(raw) in trained.lessons()) == (["INBOX"], False)


def test_undo_is_not_offered_where_it_would_do_nothing(site, trained, user):
    junked = user.deliver(mail.spam())
    trained.run()
    user.delete(junked)
    trained.run()
    for verdict in (Verdict.SPAM, Verdict.HAM, Verdict.SPAM):
        add_sender(trained.account, "shop.example", verdict)
    page, offered = site.open(), []
    for entry in trained.history():
        page.goto(f"{site.url}/message/home/{entry['id']}")
        offered.append(button(page, "Undo").count())
    assert offered == [0, 0, 0, 1]
    button(page, "Undo").click()
    says(page, "Undone: shop.example is allowed.")


def test_the_search_finds_what_people_type_and_keeps_joiners(site, trained, user):
    persian = "می\N{ZERO WIDTH NON-JOINER}خواهم 👩\N{ZERO WIDTH JOINER}💻"
    user.deliver(mail.ham(subject="Plans", sender='"Dana Whitlock" <dana@friends.example>'))
    user.deliver(mail.ham(subject=encoded(persian), sender=f"{encoded('Jörg Müller')} <jm@bücher.example>"))
    user.deliver(mail.ham(subject="Dinner", sender="Sean O'Brien <sean@friends.example>"))
    trained.run()
    page = site.open("/activity")
    subjects = page.locator(".log b")
    shown = dict(zip(page.locator(".log .sender").all_inner_texts(), subjects.all_inner_texts(), strict=True))
    assert list(shown.values()) == ["Dinner", persian, "Plans"]
    for text, subject in ({"Whitlock Dana": "Plans", "Muller": persian, "O’Brien": "Dinner"} | shown).items():
        search(page, " ".join(text.split()))
        assert subjects.all_inner_texts() == [subject], text


def test_spam_and_suspect_lessons_show_enough_to_judge_them_by(site, trained, user, suspect):
    page = site.open("/lists")
    lesson, text = page.locator(".lessons li").first, " ".join(suspect.decode().split("\r\n\r\n")[1].split())
    received = user.copies(suspect)[0].received.astimezone()
    expect(lesson).to_contain_text(f"{received.day} {received:%b %Y}")
    lesson.get_by_role("link").click()
    expect(page.locator(".preview")).to_have_text(text)
    expect(page.get_by_role("main")).to_contain_text("set aside")
    button(page, "Drop").click()
    expect(page.get_by_role("heading")).to_have_text("This is no longer a lesson")

    user.deliver(mail.spam(subject="Prize", body="Claim your jackpot today."))
    trained.run()
    page.get_by_role("link", name="Activity").click()
    page.get_by_role("link", name="Moved to Junk").click()
    expect(page.locator(".preview")).to_have_text("Claim your jackpot today.")


@pytest.mark.parametrize("undone", [False, True])
def test_without_the_server_the_last_answer_shows_and_wins(site, trained, user, suspect, undone):
    page = site.open("/lists")
    lesson = page.locator(".lessons li").filter(has=page.locator(f"[value$='{key_of(suspect).hex()}']"))
    button(lesson, "It’s spam").click()
    expect(lesson).to_contain_text("You marked it as spam. This is saved")
    expect(lesson.locator(".badge")).to_have_text("Spam")
    button(lesson, "Drop").click()
    expect(lesson).to_have_count(0)
    if undone:
        page.keyboard.press("u")
        expect(lesson).to_contain_text("You marked it as spam")
    trained.run()
    learned = trained.lessons().get(key_of(suspect))
    assert (user.where(suspect), learned and learned.label) == (
        (["Junk"], "spam") if undone else (["INBOX"], None)
    )


def test_an_answer_retries_at_once_and_the_page_says_when_it_will_try(
    site, trained, user, unsure, monkeypatch
):
    raws = unsure("A", "B")
    monkeypatch.setattr("hamkeep.service.agent.retry_delay", lambda _failures: 210)
    outage = trained.proxy.on("GREETING", drop, times=99)
    site.start()
    with running_here(site.service):
        wait_for(lambda: site.service.agents[0].error)
        page = site.open()
        expect(page.locator(".warning")).to_contain_text("Next try: in 3 minutes.")
        trained.proxy.quirks.remove(outage)
        button(row(page, "A"), "Good").click()
        says(page, "Now in INBOX.")
        expect(page.locator(".warning")).to_have_count(0)

        outage = trained.proxy.on("GREETING", drop, times=99)
        trained.proxy.drop_all()
        button(row(page, "B"), "Spam").click()
        says(page, "Next try: in 3 minutes.")
        trained.proxy.quirks.remove(outage)
        button(page, "Try now").click()
        expect(page.locator(".warning")).to_have_count(0)
    assert (user.where(raws["A"]), user.where(raws["B"])) == (["INBOX"], ["Junk"])


def test_among_many_accounts_those_that_are_learning_say_so(site, agent_for, server):
    new = agent_for(server)
    site.start(
        {f"new{number}": new.settings | {"username": f"{new.user.name}-{number}"} for number in range(12)}
    )
    with running_here(site.service):
        wait_for(lambda: all(agent.passed_at for agent in site.service.agents))
        page = site.open("/overview")
        from_the_agents = page.locator(".badge").all_inner_texts()
    page.reload()
    assert from_the_agents == page.locator(".badge").all_inner_texts() == ["Working", *["Learning"] * 12]


def test_a_second_tab_spoils_no_form_and_signing_out_ends_every_copy(site, unsure):
    unsure("A", "B")
    page, elsewhere, thief = site.open(), site.open(), site.new_browser()
    thief.add_cookies(page.context.cookies())
    page.context.new_page().goto(site.link())
    button(row(page, "A"), "Good").click()
    says(page, "Marked “A” as good")
    assert thief.new_page().goto(site.url).status == 200

    page.locator(".account summary").click()
    button(page, "Sign out").click()
    expect(page.get_by_text("You are not signed in.")).to_be_visible()
    page.go_back()
    expect(page.get_by_text("You are not signed in.")).to_be_visible()
    assert thief.new_page().goto(site.url).status == 403
    assert elsewhere.reload().status == page.goto(site.link()).status == 200


@pytest.mark.parametrize("location", ["/hamkeep/ {", "/hamkeep {"])
def test_behind_the_documented_https_proxy(site, server, unsure, location):
    """With the second, nginx leaves the redirect from /hamkeep to the page."""
    unsure("A")
    manual = (Path(__file__).parents[2] / "docs/web.md").read_text()
    recipe = re.search(r"(?s)```nginx\n(.*?)```", manual)[1].replace("/hamkeep/ {", location)
    public = f"https://localhost:{(port := free_port())}/hamkeep"
    site.start(public_url=public)
    with https_proxy(port, recipe.replace(":8025", f":{site.port}"), server):
        page, asked = site.open(ignore_https_errors=True), []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(public)
        assert page.url == f"{public}/"
        button(row(page, "A"), "Good").click()
        says(page, "Marked “A” as good")
        page.get_by_role("link", name="Activity").click()
        page.get_by_role("link", name="Moved to Unsure").click()
        page.get_by_role("link", name="Back to Activity").click()
        assert [cookie["secure"] for cookie in page.context.cookies()] == [True]
        assert [page.goto(f"{public}/{path}").status for path in ("metrics", "healthz")] == [404, 404]
        assert all(url.startswith(public) for url in asked)


def test_the_log_is_paged_both_ways_and_a_search_is_not_lost(site, trained):
    with AccountState(trained.account.directory) as state, state.database.transaction():
        for number in range(320):
            subject = f"{'Note' if number % 2 else 'Other'} {number // 2}"
            key = subject.encode()
            state.activity.add(
                Entry(time.time() - number, Event.SORTED, "INBOX", key, "", subject, Verdict.HAM)
            )
    page = site.open("/activity")
    search(page, "note")
    for name, first in [("Older", 50), ("Older", 100), ("Older", 150), ("Newer", 100)]:
        page.get_by_role("link", name=name, exact=True).click()
        expect(page.locator(".log b").first).to_have_text(f"Note {first}")
    page.get_by_role("link", name="Note 120").click()
    page.get_by_role("link", name="Back to the search").click()
    expect(page.get_by_role("searchbox")).to_have_value("note")
    for first in (50, 0):
        page.get_by_role("link", name="Newer").click()
        expect(page.locator(".log b").first).to_have_text(f"Note {first}")
    expect(page.get_by_role("link", name="Newer")).to_have_count(0)


def test_long_lists_and_the_lessons_can_be_searched(site, trained):
    for number in range(25):
        add_sender(trained.account, f"shop{number}.example", Verdict.SPAM)
    page = site.open("/lists")
    senders = page.locator(".senders bdi")
    expect(senders).to_have_count(10)
    page.get_by_role("link", name="Show all 25").click()
    expect(senders).to_have_count(25)
    search(page, "sales@mail.shop7.example")
    expect(senders).to_have_text(["shop7.example"])
    search(page, address := re.search(r"From: (\S+)", trained.old_ham[0].decode())[1])
    expect(page.locator(".lessons .address")).to_have_text([address])


def test_the_keys_are_listed_where_the_list_begins(site, unsure):
    unsure(*"ABCDEFGH")
    expect(site.open().locator(".keys")).to_be_in_viewport(ratio=1)


def test_on_a_phone_no_notice_covers_the_last_button_and_big_text_fits(site, unsure):
    unsure("A long subject " * 8, *"BCD")
    page = site.open(**PHONE)
    page.get_by_text("Always…").first.tap()
    page.get_by_role("button", name="Always block").tap()
    says(page, "always blocked")
    assert page.get_by_text("Undo…").bounding_box()["y"] == page.locator(".account").bounding_box()["y"]
    page.evaluate("scrollTo(0, 1e6)")
    last, notice = button(row(page, "D"), "Spam").bounding_box(), page.locator("#result > div").bounding_box()
    assert last["y"] + last["height"] <= notice["y"]

    page = site.open(viewport=PHONE["viewport"])
    page.context.new_cdp_session(page).send("Page.setFontSizes", {"fontSizes": {"standard": 32}})
    for path in (*SCREENS, "/message/home/1"):
        page.goto(site.url + path)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path
    words = page.locator("header nav a").evaluate_all(
        """tabs => tabs.map(tab => {
            const text = new Range();
            text.selectNode(tab.firstChild);
            return text.getBoundingClientRect().toJSON();
        })"""
    )
    assert all(b["top"] >= a["bottom"] or b["left"] - a["right"] >= 16 for a, b in pairwise(words))


def test_a_sign_of_fraud_is_not_taken_for_a_failing_account(site, unsure):
    """Both are marked as warnings, and only a failure is worth asking about again."""

    def with_a_sign_of_fraud(route):
        html = (
            route.fetch()
            .text()
            .replace("</article>", '<ul class="reasons"><li class="warning"></ul></article>')
        )
        route.fulfill(body=html, content_type="text/html")

    unsure("A")
    page = site.open()
    page.route(f"{site.url}/", with_a_sign_of_fraud)
    page.add_init_script("window.timers = 0; window.setTimeout = () => (window.timers += 1)")
    page.reload()
    expect(page.locator(".js .reasons .warning")).to_have_css("border-left-width", "0px")
    assert page.evaluate("window.timers") == 0
