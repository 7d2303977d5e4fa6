"""Media types and content encodings of HTTP bodies."""

import zlib

from expander.service.http_errors import HttpError

GZIP_ENCODINGS = (b"gzip", b"x-gzip", b"deflate")


def is_json(media_type: bytes) -> bool:
    """Return whether `media_type` is JSON or NDJSON, including the vendor types."""
    return media_type.partition(b";")[0].rstrip().lower().endswith(b"json")


def create_decompressor() -> zlib._Decompress:
    """Return a decompressor that detects a gzip or zlib header."""
    return zlib.decompressobj(zlib.MAX_WBITS | 32)


def decompress_body(raw: bytes, encoding: bytes, limit: int | None = None) -> bytes | None:
    """Decode a Content-Encoding. Return None if it is unsupported or the result exceeds `limit` bytes."""
    encoding = encoding.lower()
    if not raw or encoding in (b"", b"identity"):
        return raw
    if encoding not in GZIP_ENCODINGS:
        return None
    decompressor = create_decompressor()
    try:
        content = decompressor.decompress(raw, 0 if limit is None else limit + 1)
    except zlib.error:
        content = b""
    if (limit is not None and len(content) > limit) or decompressor.unused_data:
        return None
    if decompressor.eof:
        return content
    if encoding == b"deflate":
        return None  # Some clients omit the zlib header, which the engine accepts.
    raise HttpError(400, "parse_exception", "Content-Encoding is gzip, but the body is truncated or damaged.")
