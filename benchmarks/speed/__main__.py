"""Times every feature beside its peers: `uv run python benchmarks/speed [PART ...]`.

A part is the name of a file here, such as `linear`. The tables are Markdown.
"""

import sys
from importlib import import_module
from pathlib import Path

HELPERS = {"__main__", "peers", "timing"}
PARTS = sorted({file.stem for file in Path(__file__).parent.glob("*.py")} - HELPERS)

if unknown := set(sys.argv[1:]) - set(PARTS):
    sys.exit(f"There is no part {min(unknown)!r}; choose from {', '.join(PARTS)}.")
for part in sys.argv[1:] or PARTS:
    import_module(part).main()
