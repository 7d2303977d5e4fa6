"""Bounded caches that threads share."""

from collections.abc import Callable, Hashable
from threading import Lock
from typing import override

from cachetools import LRUCache

_MAX_SEEN_KEYS = 16_384


class ThreadSafeCache[T]:
    """An LRU cache. With `get_size`, `max_size` bounds the sum of the values' sizes."""

    def __init__(self, max_size: int, get_size: Callable[[T], int] | None = None) -> None:
        self._cache: LRUCache[Hashable, T] = LRUCache(max_size, get_size)
        self._lock = Lock()

    def get(self, key: Hashable) -> T | None:
        with self._lock:
            return self._cache.get(key)

    def put(self, key: Hashable, value: T) -> T:
        with self._lock:
            if self._cache.getsizeof(value) <= self._cache.maxsize:
                self._cache[key] = value
        return value

    def discard(self, key: Hashable) -> None:
        with self._lock:
            self._cache.pop(key, None)

    def list_values(self) -> list[T]:
        with self._lock:
            return list(self._cache.values())


class RepeatCache[T](ThreadSafeCache[T]):
    """Stores a key's value only when it is put for the second time.

    Most queries occur once. Storing and evicting their rewrites would add a seventh to a search's CPU time.
    """

    def __init__(self, max_size: int, get_size: Callable[[T], int] | None = None) -> None:
        super().__init__(max_size, get_size)
        self._seen_hashes: set[int] = set()

    @override
    def put(self, key: Hashable, value: T) -> T:
        if (key_hash := hash(key)) in self._seen_hashes:
            return super().put(key, value)
        if len(self._seen_hashes) >= _MAX_SEEN_KEYS:
            self._seen_hashes.clear()
        self._seen_hashes.add(key_hash)
        return value
