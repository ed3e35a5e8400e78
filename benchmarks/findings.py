"""Lists what the secret detector finds in a folder's text files. Run it at two commits to compare their false alarms.

Usage: python3 benchmarks/findings.py FOLDER
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "scripts"))

from handrail.core.redact import find


def main(folder: Path) -> None:
    for path in sorted(folder.rglob("*")):
        if path.is_file() and not path.is_symlink() and ".git" not in path.parts:
            text = path.read_bytes().decode(errors="replace")
            for found in find(text) if "\0" not in text else ():
                print(path.relative_to(folder), found.kind, repr(text[max(found.start - 30, 0) : found.end][:100]))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
