"""Stop words and negation words by language. Outside English the stop words come from `stop-words`."""

from functools import lru_cache

lazy import stop_words  # type: ignore[import-untyped]

from expander.text.words import normalize_word

_ENGLISH = """
a about above across after again against all almost along already also although always am among amongst an and
another any anybody anyone anything are aren't around as at be because been before behind being below beneath
beside besides between beyond both but by can can't cannot could couldn't did didn't do does doesn't doing
don't down during each either else etc even ever every everybody everyone everything few for from had hadn't
has hasn't have haven't having he her here hers herself him himself his how however i i'd i'll i'm i've if in
inside into is isn't it it's its itself just less many may me might more most much must my myself near neither
never no nobody none nor not nothing of off on once only onto or other others ought our ours ourselves out
outside over own per quite rather same several shall she should shouldn't since so some somebody someone
something such than that that's the their theirs them themselves then there there's therefore these they this
those though through throughout thus to too toward towards under unless until up upon us versus very via vs
was wasn't we were weren't what what's whatever when where whereas whether which while who whom whose why will
with within without won't would wouldn't yet you your yours yourself yourselves
"""
_PACKAGE_CODES = {"no": "nb"}
# Some of the package's lists were compiled by frequency, so they include content words.
_CONTENT_WORDS = {
    "ca": "estat llarg mode primer últim",
    "cs": """článek článku články čtyři den deset design devět dobrý dva dvě email nové nový osm pět první
        sedm strana šest tipy tři večer""",
    "de": "weg",
    "es": """afirmó agregó anterior aseguró ayer buen buena buenas bueno buenos cabo cinco comentó conocer
        conseguir considera consideró cosas cuatro cuenta diferente diferentes dos ejemplo embargo emplean
        emplear empleo estado estados explicó expresó fin fuerza gran grandes hecho hoy igual indicó informó
        intentar lado largo llegó llevar lugar manifestó mayor mejor mencionó modo momento nueva nuevas nuevo
        nuevos ocho par parte pasada pasado poder posible primer primera primero primeros próximo próximos
        realizado realizar realizó saber segunda segundo seis sentido sentidos sentir señaló siete siguiente
        tercera tiempo total trabaja trabajan trabajar trabajo tres usa usan usar uso valor verdad verdadera
        verdadero vía última últimas último últimos""",
    "fr": """bon début deux droite essai état force grande haut mine mot nom nouveau nouveaux or parole passé
        personne personnes pièce plein point sujet valeur voie""",
    "it": """buono cinque colla collo comprare doppio due faccia fine gente grande lavoro lungo nome nove
        nuovi nuovo otto persone primo quarto quattro quinto sette stati stato terzo tre triplo ultimo""",
    "pt": """bom caminho cara comprido corrente direita dois estado fim horas nome novo parte povo tempo tipo
        trabalhar trabalho último valor verdade""",
    "ro": "fata mare nou noua",
    "ru": """восемь времени время второй год года году два две девять день десять жизнь имя лет люди мира
        первый пять семь третий три человек четыре шесть""",
    "sv": """beslut dag dagar dagen del enkel fem fyra första hög höger lilla liten långsam lätt nio nummer
        sex sju små stor stora stort tio tre två viktig vänster åtta""",
}
_MISSING_WORDS = {
    "de": """außerhalb dabei dahinter daneben daran darauf darin darüber davon davor entlang gegenüber
        innerhalb beim kam konnte konnten neben seit trotz wegen wem wen wessen wieviel viele wodurch wofür
        womit woran worauf woraus worden worin wovon wozu wurde wurden""",
    "es": "adónde cuál cuáles cuándo cuánta cuántas cuánto cuántos dónde",
    "fr": """au-dessous au-dessus celle celles celui combien laquelle lequel lesquelles lesquels près quelque
        quelques""",
    "it": "quali quando",
    "pt": "quais quantas quanto quantos",
}
_NEGATIONS = {
    "ar": "بدون بلا دون غير لا ليس",
    "bg": "без не",
    "ca": "sense no excepte",
    "cs": "bez beze ne nikoli kromě",
    "da": "uden ikke ingen intet undtagen",
    "de": "ohne nicht kein keine keinem keinen keiner keines außer ausser",
    "el": "χωρίς δίχως όχι δεν μη",
    "en": "no not without non except excluding",
    "es": "sin no ni ningún ninguna excepto",
    "fa": "بدون بی غیر",
    "fi": "ilman ei paitsi",
    "fr": "sans pas non ni aucun aucune sauf",
    "he": "בלי ללא לא",
    "hi": "बिना बगैर",
    "hu": "nem",
    "id": "tanpa tidak bukan kecuali",
    "it": "senza non né nessun nessuna tranne eccetto",
    "ms": "tanpa tidak bukan kecuali",
    "nl": "zonder niet geen behalve",
    "no": "uten ikke ingen unntatt",
    "pl": "bez nie oprócz",
    "pt": "sem não nem nenhum nenhuma exceto",
    "ro": "fără nu",
    "ru": "без безо не кроме",
    "sk": "bez nie okrem",
    "sv": "utan inte ingen inget inga utom",
    "uk": "без не крім",
    "vi": "không chẳng",
    "zh": "没有 沒有 无 無 不含 不带 不 非",
}
_POSTPOSED_NEGATIONS = {
    "gu": "વગર વિના નહીં",
    "hi": "रहित नहीं",
    "hu": "nélkül nélküli",
    "ja": "なし 無し 抜き 以外",
    "ko": "없는 없이 없음 제외",
    "tr": "olmadan olmayan hariç değil",
}


@lru_cache(64)
def get_stop_words(language: str) -> frozenset[str]:
    """Return the function words of `language`, including its negation words."""
    if language == "en":
        return frozenset(_ENGLISH.split())
    listed = stop_words.safe_get_stop_words(_PACKAGE_CODES.get(language, language))
    words = {normalize_word(word.lower()) for word in (*listed, *_MISSING_WORDS.get(language, "").split())}
    words.difference_update(_CONTENT_WORDS.get(language, "").split())
    words.update(get_negations(language), get_postposed_negations(language))
    return frozenset(word for word in words if " " not in word)


@lru_cache(64)
def get_negations(language: str) -> frozenset[str]:
    """Return the words that negate the next content word, such as `without` and German `ohne`."""
    return frozenset(_NEGATIONS.get(language, "").split())


@lru_cache(64)
def get_postposed_negations(language: str) -> frozenset[str]:
    """Return the words that negate the previous content word, such as Hungarian `nélkül`."""
    return frozenset(_POSTPOSED_NEGATIONS.get(language, "").split())
