"""Running `expander precompute` beside the service, so that searches soon stop waiting for the encoder."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from expander.library import Expander
from expander.senses.vector_cache import get_vector_cache
from expander.service import logs

_LOWEST_PRIORITY = 19


@contextmanager
def run_precompute_process(expander: Expander) -> Iterator[None]:
    """Start it if vectors are missing and can be stored. The workers read each batch that it stores."""
    encoder, home = expander.encoder, expander.lexicon.path.parent
    if not encoder or not os.access(home, os.W_OK) or get_vector_cache(expander.lexicon, encoder).is_complete:
        yield
        return
    command = ["nice", "-n", str(_LOWEST_PRIORITY), sys.executable, "-P", "-m", "expander", "precompute"]
    command += ["--home", str(home), "--model", str(encoder.directory)]
    logs.info("precomputing", reason="Searches for new words are slower until their vectors are stored.")
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.terminate()
