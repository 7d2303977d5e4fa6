"""The playground's Search view in headless Chromium, against a real engine."""

import json
import re
import threading
from base64 import b64encode
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from expander import Expander
from tests.support.browser import get_page_width
from tests.support.lexicons import build_tiny_lexicon
from tests.support.profiles import make_profile
from tests.support.serving import run_service
from tests.support.upstreams import build_failure, build_response, create_relay_handler, run_upstream

MARKUP = "<b>Baseball</b> & <img src=x> <em>cards</em>"
DOCUMENTS = [
    {"title": "Baseball report", "body": "The team won the baseball game in the ninth inning."},
    {"title": "Official baseball, white leather", "body": "A hard round ball with red stitches."},
    {"title": "Softball", "body": "Yellow, with flat seams."},
    {"title": MARKUP, "body": "x" * 300},
    {"title": "Sofa", "body": "Three seats."},
    {"title": "Couch", "body": "Two cushions."},
    *({"title": "Lamp", "body": f"Polished brass {part}."} for part in ("shade", "base", "arm")),
]
TEXT = {"type": "text", "analyzer": "english"}


@pytest.fixture(scope="module")
def index(make_index):
    return make_index(DOCUMENTS, {"title": TEXT, "body": TEXT, "code": {"type": "keyword"}})


@pytest.fixture(scope="module")
def relay(engine_url):
    with run_upstream(create_relay_handler(engine_url)) as upstream:
        yield upstream


@pytest.fixture
def cluster(relay):
    """The real engine behind a relay, whose `behave` can delay or replace responses."""
    yield relay
    relay.reset()


@pytest.fixture(scope="module")
def playground_url(home, relay, index):
    with run_service(home=home, upstream=relay.url, fields="title,body") as url:
        yield f"{url}/_expander/?index={index}"


@pytest.fixture(scope="module")
def bilingual_home(tmp_path_factory):
    synonyms = [("sofa", "couch"), ("lake",), ("sea",), ("boat",)]
    translations = {"de": [("See", "lake"), ("Binnensee", "lake"), ("See", "sea"), ("Meer", "sea")]}
    return build_tiny_lexicon(tmp_path_factory.mktemp("bilingual"), synonyms, translations=translations)


def get_button(page, label):
    return page.get_by_role("button", name=label, exact=True)


def get_titles(page, side):
    return page.locator(f"#{side} h3")


def get_parameters(page):
    return parse_qs(urlsplit(page.url).query)


def expect_pressed(page, label):
    expect(get_button(page, label)).to_have_attribute("aria-pressed", "true")


def test_search_shows_both_lists_and_marks_new_hits(page, playground_url):
    page.goto(playground_url)
    page.get_by_role("searchbox").fill("sofa")
    expect(get_titles(page, "plain")).to_have_text(["Sofa"])
    expect(page.locator("#plain mark.typed")).to_have_text("Sofa")
    new_hit = page.locator("#expanded li", has=page.locator(".badge.new"))
    expect(new_hit.locator("mark.added")).to_have_text("Couch")
    expect(page.locator("#added li", has_text="couch").first).to_contain_text(
        re.compile(r"\d\.\d\d.*synonym")
    )
    expect(page.locator("#fields label")).to_have_text(["title", "body"])


def test_chip_refines_and_url_restores_it(page, playground_url):
    page.goto(f"{playground_url}&q=baseball")
    expect(get_titles(page, "expanded").first).not_to_contain_text("Official")
    get_button(page, "ball").click()
    expect(get_titles(page, "expanded").first).to_contain_text("Official")
    expect(page.locator("#expanded li .badge").first).to_contain_text("▲")
    page.get_by_label("Strict").check()
    expect(page.locator("#plain li", has_text="report")).to_contain_text("dropped")

    page.reload()
    expect_pressed(page, "ball")
    expect(page.get_by_label("Strict")).to_be_checked()
    page.go_back()
    page.go_back()
    expect_pressed(page, "any meaning")


def test_keyboard_reaches_every_control(page, playground_url):
    page.goto(playground_url)
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.keyboard.type("baseball\n")
    expect(get_button(page, "ball")).to_be_visible()
    for _ in range(20):
        if page.locator(":focus").get_attribute("data-key") != "baseball=ball":
            page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect_pressed(page, "ball")
    expect(get_button(page, "ball")).to_be_focused()
    page.keyboard.press("/")
    page.keyboard.type("sofa\n")
    expect(get_titles(page, "plain")).to_have_text(["Sofa"])
    assert "sense" not in get_parameters(page)


def test_mode_and_fields_apply_and_copied_query_is_the_one_sent(page, playground_url, engine, index):
    page.goto(f"{playground_url}&q=sofa")
    expect(get_titles(page, "expanded")).to_have_count(2)
    page.get_by_label("literal").check()
    expect(get_titles(page, "expanded")).to_have_count(1)
    page.get_by_label("precise").check()
    page.get_by_label("body", exact=True).uncheck()
    expect(page.locator("#query")).not_to_contain_text("body")
    get_button(page, "Copy").click()
    expect(get_button(page, "Copied")).to_be_visible()
    copied_body = json.loads(page.evaluate("navigator.clipboard.readText()"))
    assert [hit["_id"] for hit in engine.search(index, copied_body)["hits"]["hits"]] == ["4", "5"]

    page.get_by_label("title", exact=True).click()
    expect(page.locator("#fields :checked")).to_have_value("title")
    assert get_parameters(page)["field"] == ["title"]


def test_markup_is_escaped_and_page_fits_a_phone(page, playground_url):
    page.set_viewport_size({"width": 340, "height": 700})
    page.goto(playground_url)
    page.get_by_role("searchbox").fill("baseball <i>cards</i>")
    expect(get_titles(page, "plain").filter(has_text="cards")).to_have_text(MARKUP)
    expect(page.locator("main :is(b, em, i, img)")).to_have_count(0)
    assert get_page_width(page) == 340


def test_error_names_its_cause_and_offers_a_reset(page, playground_url):
    page.goto(f"{playground_url}-missing&q=baseball")
    expect(page.get_by_role("alert")).to_contain_text("-missing")
    page.goto(f"{playground_url}&q=baseball&sense=baseball=fruit")
    expect(page.get_by_role("alert")).to_contain_text("'fruit' is not a sense")
    page.get_by_role("link", name="Reset").click()
    expect(get_button(page, "any meaning")).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)


def test_back_restores_a_query_typed_without_enter(page, standalone_url):
    page.goto(standalone_url)
    page.get_by_role("searchbox").press_sequentially("baseball")
    get_button(page, "ball").click()
    expect_pressed(page, "ball")
    page.go_back()
    expect_pressed(page, "any meaning")
    expect(page.get_by_role("searchbox")).to_have_value("baseball")
    page.go_back()
    expect(page.locator("#welcome")).to_be_visible()


def test_click_after_typing_keeps_the_entry_of_a_shared_link(page, standalone_url):
    page.goto(f"{standalone_url}?q=baseball")
    page.get_by_role("searchbox").fill("mouse")
    expect(page.locator(".picker h2")).to_have_text("mouse")
    page.go_back()
    get_button(page, "ball").click()
    page.go_back()
    assert get_parameters(page) == {"q": ["baseball"]}


def test_second_pick_keeps_the_first_while_the_cluster_is_slow(page, playground_url, cluster):
    page.goto(f"{playground_url}&q=mouse+bow")
    expect(page.locator(".picker")).to_have_count(2)
    released = threading.Event()
    cluster.override_handler = lambda request: released.wait(20) and None
    for picker in page.locator(".picker").all():
        picker.get_by_role("button").nth(1).click()
    released.set()
    expect(page.locator(".chip[aria-pressed=true] .probability")).to_have_count(2)
    assert [pair.partition("=")[0] for pair in get_parameters(page)["sense"]] == ["mouse", "bow"]


def test_url_booleans_and_capitalized_senses_are_parsed(page, standalone_url):
    page.goto(f"{standalone_url}?q=Baseball&sense=Baseball=ball&strict=false")
    expect_pressed(page, "ball")
    expect(page.get_by_label("Strict")).not_to_be_checked()
    get_button(page, "any meaning").click()
    expect_pressed(page, "any meaning")
    assert get_parameters(page) == {"q": ["Baseball"]}


def test_added_words_are_exactly_those_sent(page, home, engine_url, index):
    # One clause is too few for any addition, so the request is left alone.
    with run_service(home=home, upstream=engine_url, fields="title", max_clauses=1) as url:
        page.goto(f"{url}/_expander/?index={index}&q=sofa+baseball")
        expect(get_titles(page, "plain")).to_have_count(4)
        expect(page.locator("#query")).not_to_contain_text("couch")
        expect(page.locator("#added .weight")).to_have_count(0)


def test_profile_is_named_when_the_mode_is_off(page, bilingual_home):
    make_profile(bilingual_home, ["green sofa", "red couch"], "furniture")
    with run_service(home=bilingual_home) as url:
        page.goto(f"{url}/_expander/?index=furniture&q=sofa&mode=off")
        expect(page.locator("#added h2")).to_contain_text("profile: furniture")
        expect(page.locator("#added li")).to_have_count(0)


def test_length_limit_has_one_message(page, standalone_url):
    messages = set()
    for text in ("a " * 1_001, "sofa " * 2_500, "x" * 20_001):
        page.goto(f"{standalone_url}?mode={'off' if messages else 'balanced'}")
        page.get_by_role("searchbox").fill(text)
        expect(page.get_by_role("alert")).to_contain_text("1,000 words")
        messages.add(re.sub(r"[\d,]+", "N", page.get_by_role("alert").text_content()))
    assert len(messages) == 1


def test_without_a_cluster_it_shows_senses_and_added_words(page, standalone_url):
    page.goto(f"{standalone_url.removesuffix('/')}?q=sofa+baseball")
    expect(page.locator("#added")).to_contain_text("couch")
    expect(page.locator("#expanded")).to_contain_text("--upstream")
    page.get_by_role("link", name="class", exact=True).click()
    expect(page.locator(".lemma h2")).to_contain_text("baseball")


def test_sense_probability_depends_on_the_query(page, standalone_url):
    def read_probability(text):
        page.goto(f"{standalone_url}?q={text}")
        chip = page.get_by_role("group", name="Meanings of mouse").locator(".chip[title*=electronic]")
        return int(chip.locator(".probability").text_content().strip("<%"))

    assert read_probability("wireless mouse") > 50 > read_probability("mouse rat poison")


def test_rejected_words_are_listed_with_reasons(page, standalone_url):
    page.goto(f"{standalone_url}?q=car")
    page.locator("#added .rejected summary").click()
    expect(page.locator("#added .rejected .reason").first).to_have_text(re.compile(r"\w+: \w+"))
    sent_words = set(page.locator("#added li:has(.weight) .word").all_text_contents())
    assert sent_words.isdisjoint(page.locator("#added .rejected .word").all_text_contents())


def test_one_click_copies_a_rule_that_blocks_the_word(page, standalone_url, home, tmp_path):
    page.goto(f"{standalone_url}?q=Sofas")
    get_button(page, "Rule to block couches").click()
    expect(page.locator(".rule")).to_contain_text("Copied")
    rules_path = tmp_path / "rules.txt"
    rules_path.write_text(page.evaluate("navigator.clipboard.readText()"))
    expansion = Expander.load(home, rules=rules_path).expand("sofas")
    assert "couches" not in [addition.text for addition in expansion.additions]


def test_relax_and_feedback_switches_apply(page, playground_url):
    page.goto(f"{playground_url}&q=leather+baseball+ninth&all=true")
    expect(page.locator("#expanded")).to_contain_text("Nothing found")
    page.get_by_label("relax").check()
    expect(get_titles(page, "expanded").first).to_contain_text(re.compile("baseball", re.IGNORECASE))
    expect(page.locator("#added")).to_contain_text("Relaxed")
    expect(page.locator("#expanded mark.typed", has_text="leather")).to_have_count(1)

    page.goto(f"{playground_url}&q=lamp")
    expect(get_titles(page, "plain")).to_have_count(3)
    expect(page.locator("#query")).not_to_contain_text("brass")
    page.get_by_label("feedback").check()
    expect(page.locator("#query")).to_contain_text("brass")
    assert get_parameters(page)["feedback"] == ["true"]


def test_picker_labels_are_in_the_query_language(page, bilingual_home, engine_url, make_index):
    index = make_index([{"title": "sea"}, {"title": "lake"}], {"title": TEXT})
    with run_service(home=bilingual_home, upstream=engine_url, fields="title") as url:
        page.goto(f"{url}/_expander/?index={index}&q=See")
        page.get_by_label("From").select_option("Detect")
        page.get_by_role("searchbox").fill("Meer")
        expect(page.locator("#added")).to_contain_text("Detected language: German")
        page.get_by_label("From").select_option("German")
        page.get_by_role("searchbox").fill("See")
        expect(get_titles(page, "expanded")).to_have_count(2)
        for label, title in (("binnensee", "lake"), ("meer", "sea")):
            page.get_by_role("button", name=label).click()
            expect(get_titles(page, "expanded").first).to_have_text(title)


def test_sign_in_searches_only_with_the_callers_credentials(page, home, engine_url, index):
    password_header = f"Basic {b64encode('zoë:sésame'.encode()).decode()}"

    def require_credentials(request):
        if request.get_header("authorization") in (password_header, "ApiKey visitor", "ApiKey operator"):
            request.headers = [header for header in request.headers if header[0].lower() != "authorization"]
            return create_relay_handler(engine_url)(request)
        return build_response(build_failure(401, "security_exception"), 401)

    def sign_in(values):
        for label, value in values.items():
            page.get_by_label(label).fill(value)
        get_button(page, "Sign in").click()

    with (
        run_upstream(require_credentials) as cluster,
        run_service(home=home, upstream=cluster.url, fields="title", api_key="operator") as url,
    ):
        search_credentials = set()
        cluster.override_handler = lambda r: (
            search_credentials.add(r.get_header("authorization")) if "_search" in r.path else None
        )
        page.goto(f"{url}/_expander/?index={index}&q=sofa")
        expect(page.get_by_role("alert")).to_be_visible()
        sign_in({"API key": "wrong"})
        expect(page.locator("#sign-in")).to_be_visible()
        expect(page.locator("#indices option, #plain li")).to_have_count(0)
        sign_in({"User name": "zoë", "Password": "sésame"})
        expect(get_titles(page, "plain")).to_have_text(["Sofa"])
        expect(page.locator(f"#indices option[value='{index}']")).to_have_count(1)
        assert "sésame" not in page.url

        page.reload()
        sign_in({"API key": "visitor"})
        expect(get_titles(page, "plain")).to_have_text(["Sofa"])
    assert {password_header, "ApiKey visitor"} <= search_credentials
    assert "ApiKey operator" not in search_credentials


@pytest.mark.parametrize(
    ("response", "message"),
    [(build_response(build_failure(503, "cluster_block_exception"), 503), "503"), (b"", "cluster")],
    ids=["HTTP 503", "closed connection"],
)
def test_cluster_failure_is_reported_and_next_search_recovers(
    page, playground_url, cluster, response, message
):
    page.goto(f"{playground_url}&q=baseball")
    expect(get_titles(page, "plain")).to_have_count(3)
    cluster.override_handler = lambda request: response
    page.get_by_role("searchbox").fill("sofa")
    expect(page.get_by_role("alert")).to_contain_text(message)
    expect(page.locator("#comparison")).to_be_hidden()
    cluster.reset()
    get_button(page, "Search").click()
    expect(get_titles(page, "plain")).to_have_text(["Sofa"])


def test_hanging_cluster_times_out_and_classes_still_work(page, home):
    released = threading.Event()
    with (
        run_upstream(lambda request: released.wait(20) and build_response({})) as cluster,
        run_service(home=home, upstream=cluster.url, fields="title", timeout=0.3) as url,
    ):
        page.goto(f"{url}/_expander/?q=almond")
        expect(page.get_by_role("alert")).to_contain_text("--timeout")
        page.get_by_role("link", name="Classes").click()
        expect(page.locator(".lemma h2")).to_contain_text("almond")
        released.set()


def test_rejected_rewrite_shows_the_plain_results(page, playground_url, cluster):
    rejection = build_response(build_failure(400, "too_many_clauses"), 400)
    cluster.override_handler = lambda request: rejection if b"couch" in request.body else None
    page.goto(f"{playground_url}&q=sofa")
    expect(get_titles(page, "expanded")).to_have_text(["Sofa"])
    expect(page.locator("#added")).to_contain_text("rejected the rewrite")
    expect(page.locator("#added .weight")).to_have_count(0)
