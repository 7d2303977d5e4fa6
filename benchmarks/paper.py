"""Compare the noun classes of WordNet 1.6 with those that Buitelaar (2000) reports."""

from statistics import mean

from benchmarks.common import get_data_path, print_table
from expander.builder.classes import cluster_words
from expander.builder.similarity import compute_jaccard
from expander.builder.sources import read_sources
from expander.builder.taxonomy import Taxonomy
from expander.builder.wordnet import Wordnet

PAPER_CLASS_COUNT, PAPER_WORD_COUNT = 1_341, 3_336
PAPER_CLASSES = {
    "ball / game": "baseball basketball football handball volleyball",
    "fish / food": """albacore blowfish bluefin bluefish bonito bream butterfish crappie croaker dolphinfish
        flatfish flounder grouper halibut lingcod mackerel mahimahi mullet muskellunge pickerel pompano porgy
        puffer rockfish sailfish scup striper swordfish tuna tunny weakfish""",
    "plant / nut": """almond butternut candlenut cashew chinquapin chokecherry cobnut filbert hazelnut
        pistachio""",
    "plant / berry": """bilberry blueberry checkerberry cowberry cranberry currant feijoa gooseberry
        huckleberry juneberry lingonberry serviceberry spiceberry teaberry whortleberry""",
    "vessel / measure": "bottle bucket cask flask jug keg pail tub",
    "cord / fabric": "chenille lace laniard lanyard ripcord whipcord worsted",
    "taste property / sensation": "acridity aroma odor odour pungency",
    "communication / noise": """clamor hiss howl roar roaring screaming screech screeching shriek sigh
        splutter sputter whisper""",
}
"""The eight classes of the paper's section 3.3."""


def measure_classes(wordnet: Wordnet) -> tuple[int, int, dict[str, float]]:
    """Return the classes (with singletons), the words (without), and each paper class's best score."""
    nouns = wordnet.get_index().get_polysemous_words("n")
    classes = [frozenset(members) for members in cluster_words(nouns, Taxonomy(wordnet), 0.75)]
    best = {
        name: max(compute_jaccard(frozenset(words.split()), members) for members in classes)
        for name, words in PAPER_CLASSES.items()
    }
    return len(classes), sum(len(members) for members in classes if len(members) > 1), best


def main() -> None:
    classes, words, best = measure_classes(read_sources([get_data_path("wordnets", "wordnet-1.6.xml.gz")]))
    rows = [
        [
            "Classes, with singletons",
            f"{classes:,} ({classes / PAPER_CLASS_COUNT - 1:+.1%})",
            f"{PAPER_CLASS_COUNT:,}, within 5%",
        ],
        [
            "LemmaIndex, without singletons",
            f"{words:,} ({words / PAPER_WORD_COUNT - 1:+.1%})",
            f"{PAPER_WORD_COUNT:,}, within 5%",
        ],
        ["Mean best Jaccard score, eight classes", f"{mean(best.values()):.2f}", "0.65 or more"],
    ]
    print_table(["WordNet 1.6 nouns, threshold 0.75", "Expander", "Target"], rows)
    print_table(["The paper's class", "Best Jaccard score"], ([name, f"{s:.2f}"] for name, s in best.items()))


if __name__ == "__main__":
    main()
