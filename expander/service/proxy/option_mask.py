"""Removing `ext.expander` from a body that is not parsed: one that has comments, or is over `--max-body`."""

import re

_STRING = rb'"(?:[^"\\]++|\\.)*+"'
_COMMENT = rb"/\*.*?\*/|(?://|#)[^\n]*+\n"
_BLANK = rb"(?:\s++|" + _COMMENT + rb")*+"
_OPTIONS_KEY = rb"(?P<options>(?:," + _BLANK + rb')?"expander"' + _BLANK + rb":)"
_TOKEN = re.compile(b"|".join((_OPTIONS_KEY, _STRING, _COMMENT, rb'[{}\[\],]|[^{}\[\],"/#]++')), re.DOTALL)
_SKIPPED_RUN = re.compile(rb'[{}\[\]]|(?:[^{}\[\]"/#]++|' + _STRING + b"|" + _COMMENT + b")++", re.DOTALL)
"""Matches a bracket, or everything up to the next one."""
_NOT_NEWLINE = bytes(byte if byte == 10 else 32 for byte in range(256))
_LOOKAHEAD_BYTES = 1024
_MAX_TOKEN_BYTES = 64 << 20


class OptionMask:
    """Overwrites the member with spaces in a stream of JSON or NDJSON, which preserves Content-Length."""

    def __init__(self) -> None:
        self._buffer = bytearray()
        self._min_buffer_size = 0
        self._depth = 0
        self._is_in_ext = False
        self._is_masking = False
        self._masks_next_comma = False

    def feed(self, chunk: bytes, *, is_last: bool = False) -> bytes:
        """Return the next part of the masked stream. An incomplete token is held back."""
        buffer = self._buffer
        buffer += chunk
        if not is_last and len(buffer) < self._min_buffer_size:
            return b""
        offset, end = 0, len(buffer) if is_last else len(buffer) - _LOOKAHEAD_BYTES
        while offset < end:
            pattern = _TOKEN if self._depth < 2 or (self._depth == 2 and self._is_in_ext) else _SKIPPED_RUN
            if not (match := pattern.match(buffer, offset)):
                break
            if self._update_state(token := match[0], is_options_key=match.lastgroup is not None):
                buffer[offset : match.end()] = token.translate(_NOT_NEWLINE)
            offset = match.end()
        if is_last or len(buffer) - offset > _MAX_TOKEN_BYTES:
            offset = len(buffer)
        output, self._buffer = bytes(buffer[:offset]), buffer[offset:]
        # Doubling keeps the time linear while one long string is incomplete.
        self._min_buffer_size = 2 * len(self._buffer)
        return output

    def _update_state(self, token: bytes, *, is_options_key: bool) -> bool:
        """Return whether `token` is masked."""
        is_ext_member = self._depth == 2 and self._is_in_ext
        if token in (b"{", b"["):
            self._depth += 1
        elif token in (b"}", b"]"):
            self._depth -= 1
            self._is_masking = self._is_masking and not is_ext_member
        elif self._depth == 1 and (is_options_key or token.startswith(b'"')):
            self._is_in_ext = token == b'"ext"'
        elif is_ext_member and is_options_key:
            self._is_masking, self._masks_next_comma = True, not token.startswith(b",")
        elif is_ext_member and token == b"," and self._is_masking:
            self._is_masking = False
            return self._masks_next_comma
        return self._is_masking
