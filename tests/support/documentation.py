"""Running the examples in a Markdown page."""

import re
import subprocess
from pathlib import Path

_CODE_BLOCK = re.compile(r'^```(\w+)(?: title="([^"]+)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)


def read_code_blocks(page):
    """Return (language, title, text) for each block."""
    return _CODE_BLOCK.findall(page.read_text(encoding="utf-8"))


def run_examples(page, replacements):
    """Run the `python` and `sh` blocks in the working directory, and write titled blocks as files."""
    namespace = {}
    for language, title, text in read_code_blocks(page):
        for old, new in replacements.items():
            text = text.replace(old, new)
        if title:
            Path(title).parent.mkdir(parents=True, exist_ok=True)
            Path(title).write_text(text, encoding="utf-8")
        elif language == "python":
            exec(compile(text, page.name, "exec"), namespace)
        elif language == "sh":
            script = 'curl() { command curl --fail-with-body "$@"; }\n' + text
            result = subprocess.run(["bash", "-eo", "pipefail", "-c", script], capture_output=True, text=True)
            assert result.returncode == 0, f"{text}\n{result.stdout}\n{result.stderr}"
