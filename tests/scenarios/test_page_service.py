"""The page as the running service serves it, over HTTP and in a real browser."""

import os
import re
import signal
import socket
import time
from decimal import Decimal
from email import message_from_bytes, policy
from urllib.parse import urlsplit

import pytest
import requests
from playwright.sync_api import expect
from prometheus_client.parser import text_string_to_metric_families

from hamkeep.service.shards import Shard
from tests.support import mail
from tests.support.agent import HAMKEEP, running, wait_for, write_config
from tests.support.page import SCREENS, attributes, free_port, texts
from tests.support.proxy import Drop, answer

# So wide that whatever is not plainly good or spam waits in Unsure.
CUTOFFS = {"ham_cutoff": 0.02, "spam_cutoff": 0.999}


@pytest.fixture
def http():
    with requests.Session() as session:
        session.trust_env = False  # no proxy of whoever runs the tests
        yield session


def configure(agent, port, **web):
    web = {"listen": f"127.0.0.1:{port}"} | web if port else None
    write_config(agent.config_file, {"home": agent.settings}, web=web, filter=CUTOFFS, log_level="debug")


def is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_the_main_jobs_in_a_browser(agent, user, browser):
    configure(agent, port := free_port())
    agent.first_run()
    hostile = "<img src=x onerror=alert(1)>"
    raws = {
        name: user.deliver(mail.doubtful(subject=name)) for name in ("Invoice", "Offer", "Prize", hostile)
    }
    raws["Lunch"] = user.deliver(mail.ham(subject="Lunch", sender="pat@friends.example"), "Junk")
    agent.run()
    with agent.service() as service:
        wait_for(lambda: "watching" in service.log())
        printed = agent.cli("web")
        assert "service" not in printed.stderr
        page, problems, sent = browser.new_page(), [], []
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: problems.append(message.text))  # such as a breach of the policy
        page.on("request", lambda request: sent.append(request))
        result = page.get_by_role("status")

        def row(subject):
            return page.get_by_role("article", name=subject)

        def places(*subjects):
            return [folder for subject in subjects for folder in user.where(raws[subject])]

        page.goto(link := printed.stdout.strip())
        assert page.url == f"http://127.0.0.1:{port}/"
        expect(page.get_by_role("article")).to_have_count(5)

        # By mouse, and undone. A double click answers once.
        row("Invoice").get_by_role("button", name="Good").click()
        row("Offer").get_by_role("button", name="Good").dispatch_event("click", {"detail": 2})
        expect(result).to_contain_text("Marked “Invoice” as good. Now in INBOX.")
        assert places("Invoice") == ["INBOX"]
        result.get_by_role("button", name="Undo").click()
        expect(result).to_contain_text("Undone for “Invoice”. Now in Unsure.")

        # Several at once. Enter on a tick box answers nothing.
        for subject in ("Offer", "Prize"):
            row(subject).get_by_role("checkbox").check()
        page.keyboard.press("Enter")
        page.get_by_role("button", name="Mark the selected as spam").click()
        expect(result).to_contain_text("Marked 2 messages as spam. Now in Junk.")
        assert places("Invoice", "Offer", "Prize") == ["Unsure", "Junk", "Junk"]

        # By keyboard. The likeliest to be good is first, and the focus goes on to the next.
        page.goto(link)  # at the top, since `j` starts with the first message in view
        page.keyboard.type("ja")
        expect(result).to_contain_text("Now in INBOX.")
        expect(result).to_contain_text("pat@friends.example: always allowed")
        assert places("Lunch") == ["INBOX"]
        expect(page.get_by_role("article").first).to_be_focused()

        # While the server is out of reach.
        def hang_up(command, forward):
            raise Drop

        agent.proxy.quirks.insert(0, hang_up)
        row(hostile).get_by_role("button", name="Spam").click()
        expect(result).to_contain_text("This is saved, and waits for the mail server.")
        expect(page.locator(".warning")).to_contain_text("Your answers on 1 message are saved")
        assert places(hostile) == ["Unsure"]
        agent.proxy.quirks.remove(hang_up)
        expect(result).to_contain_text("Now in Junk.")

        # The explanation, which is the command's.
        page.get_by_role("link", name="Activity").click()
        page.get_by_role("searchbox").fill("invoice")
        page.keyboard.press("Enter")
        expect(page).to_have_url(re.compile("search=invoice"))
        page.get_by_role("link", name="Moved to Unsure").click()
        explained = agent.json("explain", "Invoice")
        expect(page.locator("#why")).to_have_text(explained["summary"])
        *steps, total = (
            Decimal(each.replace("−", "-")) for each in page.locator("td.amount").all_inner_texts()
        )
        assert sum(steps) == total == Decimal(f"{explained['log_odds']:.2f}")

        page.get_by_role("link", name="Lists and lessons").click()
        page.get_by_label("Address or domain to block").fill("offers.example")
        page.keyboard.press("Enter")
        expect(page.get_by_role("button", name="Remove offers.example")).to_be_visible()

        # On a phone without JavaScript.
        phone = browser.new_page(
            java_script_enabled=False, has_touch=True, viewport={"width": 320, "height": 640}
        )
        phone.goto(link)
        phone.get_by_role("article").get_by_role("button", name="Good").tap()
        expect(phone.get_by_role("status")).to_contain_text("Marked “Invoice” as good.")
        expect(phone.get_by_role("heading", name="Nothing to review")).to_be_visible()
        wait_for(lambda: places("Invoice") == ["INBOX"])
        page.set_viewport_size({"width": 320, "height": 640})
        for path in (*SCREENS, "/message/home/1"):
            page.goto(f"http://127.0.0.1:{port}{path}")
            assert page.evaluate("document.documentElement.scrollWidth") == 320, path

        assert problems == []
        assert {urlsplit(request.url).netloc for request in sent} == {f"127.0.0.1:{port}"}
        assert not any(request.headers.get("referer") for request in sent)
        assert service.stop() == 0
        assert link.partition("token=")[2] not in service.log()

        # With the service gone, it does not claim success.
        page.get_by_role("button", name="Spam").click()
        expect(result).to_contain_text("hamkeep did not answer")


def test_the_page_follows_reloads_and_works_behind_a_proxy(trained, http, hang_ups):
    with trained.service() as service, socket.create_server(("127.0.0.1", 0)) as taken:

        def reload(port, **web):
            before = service.log().count("reloaded")
            configure(trained, port, **web)
            service.process.send_signal(signal.SIGHUP)
            wait_for(lambda: service.log().count("reloaded") > before)

        wait_for(lambda: "watching" in service.log())
        configure(trained, port := free_port())
        assert "older configuration" in trained.cli("web").stderr
        reload(port)
        here = f"http://127.0.0.1:{port}"
        assert http.get(f"{here}/healthz").status_code == 200
        metrics = http.get(f"{here}/metrics").text
        assert "hamkeep_accounts 1" in metrics
        assert trained.user.name not in metrics
        assert http.post(here, data={"do": "x" * 100_000}).status_code == 413

        reload(taken.getsockname()[1])
        assert "the page cannot listen" in service.log()
        assert http.get(f"{here}/healthz").status_code == 200

        reload(port, public_url="https://mail.example.org/hamkeep")
        link = urlsplit(trained.cli("web").stdout.strip())
        assert link[:3] == ("https", "mail.example.org", "/hamkeep/sign-in")
        for prefix in ("/hamkeep", ""):  # a proxy may take it off
            headers = {"Host": "mail.example.org"}
            signed = http.get(f"{here}{prefix}/sign-in?{link.query}", headers=headers, allow_redirects=False)
            assert signed.headers["Location"] == "/hamkeep/"
            headers["Cookie"] = signed.headers["Set-Cookie"].partition(";")[0]
            response = http.get(f"{here}{prefix}/lists", headers=headers)
            urls = [
                url for name in ("href", "src", "action") for url in attributes(response, f"[{name}]", name)
            ]
            assert texts(response, "h1") == ["Lists and lessons"]
            assert all(url.startswith(("/hamkeep/", "#")) for url in urls)

        trained.settings["password"] = "wrong"
        reload(moved := free_port())
        wait_for(lambda: http.get(f"http://127.0.0.1:{moved}/healthz").status_code == 503)
        assert texts(http.get(trained.cli("web").stdout.strip()), ".warning")
        assert texts(http.get(f"http://127.0.0.1:{moved}/overview"), ".accounts .badge") == ["Failing"]
        reload(None)
        assert not is_open(port)
        assert not is_open(moved)


def test_a_taken_port_refuses_the_start_but_not_one_pass_or_a_dry_run(agent):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        configure(agent, taken.getsockname()[1])
        assert "the page cannot listen" in agent.cli("run", expect=1).stderr
        agent.cli("run", "--once")
        with agent.service("--dry-run") as service:
            wait_for(lambda: "watching" in service.log())


def test_a_shard_listens_on_a_port_of_its_own(agent, http):
    shard = next(each for shards in range(2, 50) if (each := Shard(shards, shards)).holds("home"))
    port = free_port()
    configure(agent, port - (shard.number - 1))
    with agent.service("--shard", f"{shard.number}/{shard.shards}") as service:
        wait_for(lambda: "watching" in service.log())
        assert "hamkeep_accounts 1" in http.get(f"http://127.0.0.1:{port}/metrics").text


def test_the_demo_shows_mail_in_every_state_and_leaves_nothing(http, home, tmp_path):
    with running([*HAMKEEP, "demo", "--web"], os.environ | {"TMPDIR": str(tmp_path)}) as demo:
        link = wait_for(lambda: re.search(r"(http://[^/]+)\S+", demo.log()), 120)
        review, here = http.get(link[0]), link[1]
        assert {"May", "Moved"} == {why.split()[0] for why in texts(review, ".why")}
        badges = set(texts(http.get(f"{here}/activity"), ".badge"))
        assert badges == {"Good", "Filed", "Unsure", "Spam", "May be good", "Lesson", "List"}
        assert "set aside, as" in http.get(f"{here}/lists").text
        assert texts(http.get(f"{here}/overview"), ".chart.low rect")
        form = {"csrf": attributes(review, "[name=csrf]", "value")[0]}
        answered = http.post(here, form | {"do": attributes(review, "article button.ham", "value")[-1]})
        wait_for(lambda: "Now in INBOX." in http.get(answered.url).text)
        assert demo.stop(signal.SIGINT) == 0
    assert [*home.iterdir(), *tmp_path.iterdir()] == []


def test_a_digests_links_lead_to_its_messages_on_the_page(agent, user, http):
    agent.first_run().configure(digest="1d")
    configure(agent, free_port())
    user.deliver(mail.doubtful(subject="Invoice 4471"))
    with agent.service() as service:
        wait_for(lambda: "put a digest" in service.log())
        digest = message_from_bytes(user.listing("INBOX")[-1].raw, policy=policy.default)
        links = re.findall(r"http://\S+", digest.get_body(["plain"]).get_content())
        pages = [http.get(link) for link in links]
    assert len(pages) == 2
    assert all("Invoice 4471" in page.text and "token" not in page.url for page in pages)


def test_services_of_single_accounts_share_the_page(agent, agent_for, server):
    other = agent_for(server)
    accounts = {"home": agent.settings, "work": other.settings}
    write_config(agent.config_file, accounts, web={"listen": f"127.0.0.1:{free_port()}"})
    with agent.service("--account", "home"):
        wait_for(lambda: agent.proxy.sent("IDLE"))
        with agent.service("--account", "work"):
            wait_for(lambda: other.proxy.sent("IDLE"), seconds=20)


def test_the_metrics_count_what_happens(trained, user, http):
    configure(trained, port := free_port())

    def figures():
        text = http.get(f"http://127.0.0.1:{port}/metrics").text
        samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
        return {
            (sample.name.removeprefix("hamkeep_"), *sample.labels.values()): sample.value
            for sample in samples
        }

    began = time.time()
    with trained.service():
        wait_for(lambda: is_open(port))
        first, _ = (user.deliver(mail.doubtful()) for _ in range(2))
        wait_for(lambda: figures()["unsure_waiting",] == 2)
        user.drag(first, "INBOX")
        wait_for(lambda: figures()["unsure_waiting",] == 1)
        well = figures()
        trained.proxy.on("LIST", answer("NO [UNAVAILABLE] Try later"), times=99)
        user.deliver(mail.ham())
        wait_for(lambda: figures()["accounts_failing",] == 1)
        assert figures()["errors_total",] >= 1
    assert (well["verdicts_total", "unsure"], well["verdicts_total", "spam"]) == (2, 0)
    assert (well["corrections_total", "ham"], well["errors_total",], well["accounts_failing",]) == (1, 0, 0)
    assert well["delivery_to_verdict_seconds_count",] == 2
    assert began < well["last_pass_timestamp_seconds",] < time.time()
