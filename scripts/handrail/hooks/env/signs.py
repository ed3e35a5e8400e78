"""The quick look that tells whether a folder may have an environment."""

import os

# A folder with none of these has no environment to find.
_SIGNS = (
    *(".venv", "venv", ".conda", "pyproject.toml", "environment.yml", "environment.yaml"),
    *("node_modules", ".nvmrc", ".node-version", ".envrc", ".tool-versions"),
    *("mise.toml", ".mise.toml", "mise.local.toml", ".mise.local.toml", "mise", ".mise"),
    *(".config/mise", ".config/mise.toml"),
)


def signs_in(folder: str) -> list[str]:
    return [sign for sign in _SIGNS if os.path.exists(os.path.join(folder, sign))]
