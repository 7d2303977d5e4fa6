import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from expander import Expander
from expander.errors import InputError
from expander.rules import format_block_rule, format_synonym_rule, parse_rules


def get_rule_weights(expander, text, **options):
    return {a.text: a.weight for a in expander.expand(text, **options).additions if a.source == "rule"}


def get_added_texts(expander, text, **options):
    return {addition.text for addition in expander.expand(text, **options).additions}


def test_two_way_and_one_way_synonyms_with_weights(load_rules):
    expander = load_rules("hoodie, hooded top\nkicks => plimsoll, dap|0.5\n")
    assert get_rule_weights(expander, "red hoodie").keys() == {"hooded top"}
    assert get_rule_weights(expander, "Hooded Top").keys() == {"hoodie"}
    assert get_rule_weights(expander, "hoodies").keys() == {"hoodie", "hooded top", "hooded tops"}
    kicks = get_rule_weights(expander, "kicks")
    assert kicks["dap"] == pytest.approx(kicks["plimsoll"] / 2)
    assert not get_rule_weights(expander, "plimsoll")


def test_a_solr_file_reads_unchanged(load_rules):
    expander = load_rules(
        "#-----\n# Mappings\naaafoo => aaabar\nbbbfoo => bbbfoo bbbbar\nfoo\\,bar => baz\n"
        "a\\=>a => b\\=>b\nGB,gib,gigabyte\ne-pod, eye pod => ipod\nlonely\nc#, csharp\n@home, at home\n"
    )
    assert get_rule_weights(expander, "bbbfoo").keys() == {"bbbfoo bbbbar"}
    assert get_rule_weights(expander, "gib").keys() == {"gb", "gigabyte"}
    assert (
        get_rule_weights(expander, "eye pod").keys() == get_rule_weights(expander, "e-pod").keys() == {"ipod"}
    )
    assert get_rule_weights(expander, "C#").keys() == {"csharp"}


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffzork, blorb\r\n\r\n",
        "zork, blorb\rfoo, bar\r",
        "Zork;BLORB;;\n;;;\n",
        "zork\tblorb\n",
        'My synonyms\n"zork","blorb",""\n',
        "  zork ,  blorb   # from the buyers\n",
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_result(load_rules, text):
    assert get_rule_weights(load_rules(text), "zork").keys() == {"blorb"}


def test_a_file_in_another_encoding_is_refused_by_name(load_rules):
    with pytest.raises(InputError, match="Save it as UTF-8"):
        load_rules("zork, blorb", "utf-16")


def test_rules_reach_codes_and_function_words_but_not_quotations(load_rules):
    expander = load_rules(
        "ps5, playstation 5\nWHO, world health body\n@index jobs\nit => information technology\n"
    )
    assert get_rule_weights(expander, "PS5").keys() == {"playstation 5"}
    assert get_rule_weights(expander, "playstation 5").keys() == {"ps5"}
    assert not get_rule_weights(expander, '"ps5"')
    assert get_rule_weights(expander, "WHO report") and not get_rule_weights(expander, "who reports")
    assert not get_rule_weights(expander, "world health body")
    assert get_rule_weights(expander, "it jobs", index="jobs") and not get_rule_weights(
        expander, "it jobs", index="shop"
    )


def test_blocking_a_word_or_a_pair_covers_its_forms(load_rules):
    expander = load_rules("@block softball\n@block sofa => couch\n")
    assert not {"softball", "softballs"} & get_added_texts(expander, "baseballs", mode="broad")
    assert not {"couch", "couches"} & get_added_texts(expander, "sofas")
    assert "sofa" in get_added_texts(expander, "couch")


def test_a_protected_name_gets_nothing(load_rules):
    expander = load_rules("@protect Apple, North Face\n")
    assert not get_added_texts(expander, "apple north face")
    assert get_added_texts(expander, "face")


def test_a_pin_narrows_a_word_until_the_searcher_chooses(load_rules):
    expander = load_rules("@pin baseball = ball\n")
    assert "baseball game" not in get_added_texts(expander, "baseball")
    assert "baseball game" in get_added_texts(expander, "baseball", senses={"baseball": "00471613-n"})


def test_a_section_widens_only_if_it_covers_every_index_and_blocks_if_it_covers_any(load_rules):
    expander = load_rules("@index shop-*\nzork, blorb\n@block couch\n")
    assert get_rule_weights(expander, "zork", index="shop-1,shop-2")
    assert not get_rule_weights(expander, "zork", index="shop-1,news")
    assert "couch" not in get_added_texts(expander, "sofa", index="shop-1,news")
    assert "couch" in get_added_texts(expander, "sofa", index="news")


def test_related_words_stay_below_a_low_weight_rule(load_rules):
    additions = load_rules("baseball => rounders|0.05").expand("baseball").additions
    min_weight = min(a.weight for a in additions if a.role == "equivalent")
    assert all(a.weight < min_weight for a in additions if a.role == "related")


@pytest.mark.parametrize(
    ("line", "remedy"),
    [
        ("a => b => c", "one `=>`"),
        ("=> b", "before"),
        ("sofa -> couch", "Write `=>`"),
        ("sofa => couch|-1", "weight"),
        ("@blok sofa", "@block"),
        ("@pin baseball = bat", "02799071-n"),
    ],
)
def test_a_bad_line_is_reported_with_its_number(load_rules, line, remedy):
    with pytest.raises(InputError, match=f"(?s)line 3: .*{remedy}"):
        load_rules(f"# fine\nzork, blorb\n{line}\n")


@pytest.mark.parametrize(
    ("rule", "query", "expected"),
    [
        ("m^2, square metre", "20 m^2", {"square metre"}),
        ("m^2, square metre", "square metre", {"m^2"}),
        ("m^2, square metre", "20 m", set()),
        ("tl;dr => summary", "tl;dr", {"summary"}),
        ("tl;dr => summary", "dr", set()),
        ("e=mc2, relativity", "E=mc2", {"relativity"}),
        ("🍕 => 🍕, pizza", "🍕 oven", {"pizza"}),
        ("❤ => heart", "❤\ufe0f", {"heart"}),
        ("👍 => thumb", "👍🏽", {"thumb"}),
        ("👩 => woman", "👩\u200d🚀", set()),
        ("™ => trademark", "tm", set()),
        ("&, and", "salt & pepper", {"and"}),
        ("c++, cpp", "c", set()),
        ("c, clang", "c++", set()),
        (".net, dotnet", "fishing net", set()),
        (".net, dotnet", "learn .NET", {"dotnet"}),
        ('4", four inch', '4" pipe', {"four inch"}),
        ('4", four inch', "4 pipes", set()),
        ("hash, #, pound", "hash", {"#", "pound"}),
        ("a\\,b => c\\|2", "a,b", {"c|2"}),
        ("电脑, 计算机", "二手电脑", {"计算机"}),
        ("パソコン => pc", "中古ﾊﾟｿｺﾝ", {"pc"}),
        ("노트북, 랩탑", unicodedata.normalize("NFD", "노트북"), {"랩탑"}),
        ("Straße, weg", "STRASSE", {"straße", "weg"}),
        (unicodedata.normalize("NFD", "café => bistro"), "café", {"bistro"}),
        ("café => bistro", unicodedata.normalize("NFD", "Café"), {"bistro"}),
        ("café => bistro", "cafe", {"bistro"}),
        ("colour => zork", "color", {"zork"}),
        ("t-shirt => tee", "t shirt", {"tee"}),
        ("wifi => wlan", "wi-fi", {"wlan"}),
        ("teapot => zork", "tea pot", {"zork"}),
        ("tea pot => zork", "teapot", {"zork"}),
        ("16 gb => zork", "16gb", {"zork"}),
        ("notable => zork", "no table", set()),
        ("16gb => zork", "16 GB", {"zork"}),
        ("men's => zork", "mens", {"zork"}),
        ("mens => zork", "men’s", {"zork"}),
        ("hot dog => wiener\ndog => canine", "hot dog", {"wiener"}),
        ("kicks => plimsoll|1,5", "kicks", {"plimsoll"}),
        ("zork => blorb; quux", "zork", {"blorb", "quux"}),
        ("zork => blorb^0.5", "zork", {"blorb"}),
        ('"zork, blorb"', "zork", {"blorb"}),
    ],
)
def test_a_rule_fires_for_its_own_spelling_in_any_script(load_rules, rule, query, expected):
    assert get_rule_weights(load_rules(rule), query).keys() - {"plimsolls"} == expected


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("lonely", "one item"),
        ("zork => the", "stop words"),
        ("zork => a;b", "one word"),
        ("zork => blorb|0,5", "decimal point"),
        ("a, b -> c", "Write `=>`"),
        ("zork " * 101 + "=> blorb", "limit is 100"),
        (", ".join(f"w{number}" for number in range(300)), "first 256"),
    ],
    ids=lambda value: value[:20],
)
def test_a_line_that_cannot_apply_as_written_is_reported_with_its_number(load_rules, caplog, line, cause):
    expander = load_rules(f"# fine\nquux, foo\n{line}\n")
    (warning,) = expander.rules.warnings
    assert "rules.txt, line 3: " in warning and cause in warning and warning in caplog.text
    assert get_rule_weights(expander, "quux")


@pytest.mark.parametrize("directive", ["@block sofa => *", "@protect sofa"])
def test_a_restricted_word_keeps_only_the_operators_synonyms(load_rules, directive):
    assert not get_added_texts(load_rules(directive), "sofas", mode="broad")
    expander = load_rules(f"{directive}\nsofa, zork\n")
    assert get_added_texts(expander, "sofa", mode="broad") == {"zork"}
    assert "sofa" in get_added_texts(expander, "couch")


def test_a_wide_block_covers_exactly_its_pairs():
    typed, added = (", ".join(f"{prefix}{number}" for number in range(500)) for prefix in "ab")
    rules = parse_rules(f"@block {typed} => {added}\n@block c => d").get_rule_set()
    assert rules.is_blocked("a499", "B0")
    assert not any(rules.is_blocked(*pair) for pair in [("b0", "a0"), ("c", "b0"), ("a0", "d")])


def test_several_files_and_named_sets(home, tmp_path):
    for name in ("blorb", "quux", "foo"):
        (tmp_path / name).write_text(f"zork => {name}")
    rules, rule_sets = [tmp_path / "blorb", tmp_path / "quux"], {"trial": tmp_path / "foo"}
    expander = Expander.load(home, rules=rules, rule_sets=rule_sets, model="none")
    assert get_rule_weights(expander, "zork").keys() == {"blorb", "quux"}
    assert get_rule_weights(expander, "zork", rule_set="trial").keys() == {"foo"}
    with pytest.raises(InputError, match="trial"):
        expander.expand("zork", rule_set="missing")


ITEMS = (
    st.text('xz2,;|^#@*"=>-\\:→é电🍕 ', min_size=1, max_size=8)
    .map(lambda t: " ".join(t.split()))
    .filter(bool)
)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(ITEMS, ITEMS)
def test_a_formatted_rule_is_parsed_as_its_words(typed, added):
    rules = parse_rules(format_synonym_rule(typed, [f"q{added}"])).get_rule_set()
    assert [m.synonyms for m in rules.find_matches(typed, "en", lambda _: ())] == [((f"q{added}", 1.0),)]
    assert parse_rules(format_block_rule(typed, added)).get_rule_set().is_blocked(typed, added)


def test_every_line_of_real_solr_files_fires(shared_data):
    for path in (shared_data / "rules" / "solr").iterdir():
        text = path.read_text(encoding="utf-8")
        rules = parse_rules(text).get_rule_set()
        for line in text.splitlines():
            if line.strip() and not line.startswith("#"):
                typed = line.partition("=>")[0].partition(",")[0].strip()
                assert rules.find_matches(typed, "en", lambda _: ()), line


@pytest.mark.parametrize("line", ["@block * => *", "SYNONYM: word", "@protect " + "zork " * 101])
def test_an_ineffective_line_that_format_1_allows_is_only_a_warning(line):
    (warning,) = parse_rules(f"couch, sofa\n{line}").warnings
    assert "line 2" in warning
