"""The whole path on a public collection: a real index, searched through the proxy."""

import httpx

from expander.storage.readers import read_documents
from tests.support.serving import run_service


def test_baseball_finds_softball_and_refines_to_the_ball(shared_data, make_index, engine_url, home):
    corpus = read_documents(shared_data / "retrieval" / "multi30k" / "corpus.jsonl")
    documents = {document["_id"]: {"text": document["text"]} for document in corpus}
    index = make_index(documents, {"text": {"type": "text", "analyzer": "english"}})

    def search_ids(url, **options):
        body = {"query": {"match": {"text": "baseball"}}, "size": 10_000, "_source": False}
        body |= {"ext": {"expander": options}} if options else {}
        return [hit["_id"] for hit in httpx.post(f"{url}/{index}/_search", json=body).json()["hits"]["hits"]]

    with run_service(home=home, upstream=engine_url, fields="text") as proxy:
        plain, expanded, refined = (
            search_ids(engine_url),
            search_ids(proxy),
            search_ids(proxy, senses={"baseball": "ball"}),
        )

    assert expanded[: len(plain)] == plain
    only_softball = {name for name, d in documents.items() if "softball" in d["text"].split()} - set(plain)
    assert only_softball
    assert only_softball <= set(expanded[len(plain) :])
    assert "softball" in documents[expanded[len(plain)]]["text"].lower()
    assert set(plain) <= set(refined)
    assert set(refined[:10]) != set(expanded[:10])
