"""The playground's Classes view and the API page in headless Chromium."""

import random

import pytest
from playwright.sync_api import expect

from expander.service.playground.classes import describe_word
from tests.support.browser import get_page_width
from tests.support.serving import run_service
from tests.support.upstreams import send_request


def open_word(page, standalone_url, word):
    page.goto(f"{standalone_url}?view=classes")
    expect(page.locator(".lemma")).to_have_count(3)
    page.get_by_role("searchbox").fill(word)
    page.keyboard.press("Enter")
    expect(page.locator("#classes")).not_to_contain_text("Look up a word, or start")


def count_sense_nodes(nodes):
    return sum((node.kind == "sense") + count_sense_nodes(node.children) for node in nodes)


def test_status_distinguishes_unknown_word_one_sense_and_no_class(page, standalone_url):
    page.goto(f"{standalone_url}?view=classes")
    for word, heading in (("xqzzy", "Unknown word"), ("sofa", "One sense"), ("crane", "No class")):
        page.get_by_role("searchbox").fill(word)
        expect(page.locator("#classes .welcome h2")).to_have_text(heading)
    page.get_by_role("searchbox").fill("cheap almonds")
    page.get_by_role("link", name="almonds").click()
    expect(page.locator(".lemma h3")).to_contain_text("a class of")


@pytest.mark.parametrize("word", ["almond.", "Almond's", "“almonds”"])
def test_card_names_base_form_and_shows_every_sense(page, standalone_url, word):
    open_word(page, standalone_url, word)
    expect(page.locator(".lemma h2")).to_have_text("almondnoun, 2 senses")
    expect(page.locator(".hierarchy .gloss")).to_contain_text(["edible seed", "deciduous tree"])


def test_word_without_class_shows_siblings(page, standalone_url):
    open_word(page, standalone_url, "salmon")
    expect(page.locator(".lemma h4")).to_have_text("Siblings")
    page.get_by_role("link", name="trout", exact=True).click()
    expect(page.locator(".lemma h2")).to_contain_text("trout")


def test_hierarchy_has_a_legend_and_distinct_leaves_and_fits_a_phone(page, standalone_url):
    page.set_viewport_size({"width": 340, "height": 700})
    open_word(page, standalone_url, "bottle")
    figure = page.locator(".hierarchy").first
    expect(figure.locator("figcaption .node")).to_have_text(
        ["sense", "facet", "broader concept", "levels omitted"]
    )
    assert len(set(figure.locator(".gloss").all_inner_texts())) == 3
    assert figure.evaluate("figure => figure.scrollWidth <= figure.clientWidth")
    assert get_page_width(page) == 340


def test_equal_facet_names_are_qualified(page, standalone_url):
    open_word(page, standalone_url, "orange")
    expect(page.locator(".lemma h3").first).to_contain_text("citrus (food) / citrus (plant)")


def test_labels_are_distinct_and_hierarchy_is_complete_for_sampled_classes(expander):
    for word_class in random.Random(0).sample(list(expander.lexicon.classes.values()), 300):
        description = describe_word(expander.lexicon, word_class.members[0], None)
        assert description.status == "in_class"
        for card in description.cards:
            assert count_sense_nodes(card.hierarchy) == card.sense_count
            assert all(
                len({facet.label for facet in group.facets}) == len(group.facets) for group in card.groups
            )


def test_word_survives_a_switch_of_tabs(page, standalone_url):
    open_word(page, standalone_url, "almond")
    for tab in ("Search", "Classes", "Search"):
        page.get_by_role("navigation").get_by_role("link", name=tab).click()
        expect(page.get_by_role("searchbox")).to_have_value("almond")
    page.get_by_role("searchbox").fill("bottle")
    page.get_by_role("link", name="Classes").click()
    page.get_by_role("link", name="flask").first.click()
    for tab, text in (("Search", "bottle"), ("Classes", "flask")):
        page.get_by_role("navigation").get_by_role("link", name=tab).click()
        expect(page.get_by_role("searchbox")).to_have_value(text)


def test_failed_lookup_leaves_no_stale_card(page, standalone_url):
    open_word(page, standalone_url, "almond")
    page.route("**/playground/classes*", lambda route: route.abort())
    page.get_by_role("searchbox").fill("bottle")
    expect(page.get_by_role("alert")).to_contain_text("Cannot reach")
    expect(page.locator(".lemma:visible")).to_have_count(0)


def test_every_operation_on_the_api_page_runs_as_prefilled(page, home, engine_url):
    with run_service(home=home, upstream=engine_url) as url:
        page.goto(f"{url}/_expander/docs")
        expect(page.locator(".opblock")).to_have_count(10)
        for operation in page.locator(".opblock").all():
            operation.locator(".opblock-summary-control").click()
            operation.get_by_role("button", name="Execute").click()
            response = operation.locator(".live-responses-table tbody")
            expect(response.locator(".response-col_status")).to_have_text("200")
            assert 10 < len(response.locator("pre").first.text_content()) < 100_000
            operation.locator(".opblock-summary-control").click()


def test_only_static_files_are_served_and_under_a_strict_policy(standalone_url):
    def fetch_file(path):
        return send_request(standalone_url, "GET", f"/_expander/{path}")

    policy = fetch_file("").get_header("content-security-policy")
    assert policy.startswith("default-src 'none'") and "unsafe" not in policy
    assert fetch_file("static/main.js").get_header("content-type").startswith("text/javascript")
    assert fetch_file("static/routes.py").status == 404
