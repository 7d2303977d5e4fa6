from expander.search.cache import RepeatCache


def test_a_value_is_stored_when_its_key_is_put_again():
    cache = RepeatCache(2)
    assert (cache.put("sofa", 1), cache.get("sofa")) == (1, None)
    assert (cache.put("sofa", 1), cache.get("sofa")) == (1, 1)


def test_keys_that_occur_once_evict_nothing():
    cache = RepeatCache(2)
    for key in ["sofa", "sofa", *range(50_000)]:
        cache.put(key, "value")
    assert cache.get("sofa") == "value"
