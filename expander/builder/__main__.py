"""The first-use build: `python -m expander.builder HOME`. Only the reason for a failure goes to stdout."""

import sys
from pathlib import Path

from expander.builder.build import build_if_missing
from expander.errors import ExpanderError

try:
    build_if_missing(Path(sys.argv[1]))
except ExpanderError as error:
    print(error)
    sys.exit(1)
except KeyboardInterrupt:
    sys.exit(130)
