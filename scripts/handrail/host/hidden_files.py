"""The files whose contents handrail never puts into a page, an export or the model's context.

A file is judged by its path alone. So the answer holds for a file that is gone, and whatever the detector would miss.
"""

import os
import re

from handrail import config
from handrail.core import globs
from handrail.core.paths import display_path, find_repository
from handrail.host.claude_permissions import ReadRules

ENVIRONMENT_FILE = "an environment file"
PRIVATE_KEY = "a private key"
LOGINS = "a file of logins"
SENSITIVE = "a file that often holds secrets"

# Each pattern matches the end of a path in lower case, from the start of a name.
_KINDS = {
    ENVIRONMENT_FILE: r"[^/]*\.env|env(?=[._-](?:bak|backup|old|orig|local|prod|production|staging)\b)|\.dev\.vars",
    PRIVATE_KEY: r"id_(?:rsa|dsa|ecdsa|ed25519)|ssh_host_\w+_key|[^/]*\.(?:p12|pfx|ppk|jks)",
    LOGINS: (
        r"[._]netrc|\.pgpass|\.git-credentials|\.vault-token|\.aws/credentials|\.config/gh/hosts\.yml"
        r"|\.claude/\.credentials\.json|\.codex/auth\.json|\.gemini/oauth_creds\.json"
    ),
    SENSITIVE: (
        r"[^/]*\.(?:key|pem|p8|keystore|keytab|kdbx|keychain|ovpn|tfvars|tfstate|kubeconfig|secrets?|token)"
        r"|\.(?:envrc|flaskenv|npmrc|yarnrc|pypirc|htpasswd|my\.cnf|s3cfg|boto|dockercfg|vault[_-]pass\w*|mcp\.json)"
        r"|(?:[^/]*[._-])?(?:secrets?|credentials|creds|service[_-]?account(?:[_-]?key)?|adminsdk|(?:api|private)[_-]?key)"
        r"|(?:auth|tokens?|local\.settings|settings\.local)\.json|(?:token|passwords?)\.txt|kubeconfig|wp-config\.php"
        r"|(?:\.?secrets|\.envs|\.ssh|\.gnupg|\.aws|\.kube|\.password-store|\.config/gcloud)/.+"
        r"|\.docker/config\.json|\.git/config|\.claude\.json|etc/shadow"
    ),
}
# Compiling those takes longer than all else in a hook, so a path must first have one of these. A test keeps them whole.
_HINTS = """
    env .dev.vars id_ key .p12 .pfx .ppk .jks netrc pass cred token hosts.yml auth.json .pem .p8 .kdbx .ovpn .tfvars
    .tfstate kube secret .npmrc .yarnrc .pypirc .my.cnf .s3cfg .boto .docker .mcp.json account adminsdk settings
    wp-config .ssh .gnupg .aws gcloud .git/config .claude.json shadow
""".split()
# With what a copy, a backup or an editor adds to a name: `.env.local`, `master.key.bak`, `id_rsa copy`, `#.env#`.
_ANY_COPY = r"(?:^|/)(?:[.#]|copy of )?(?:{})(?:[^a-z/][^/]*)?$"
# A template, a public key, or code and prose about secrets.
_HARMLESS = (
    r"(?<![a-z])(?:examples?|sample|template|tmpl|tpl|dist|defaults|schema)(?![a-z])"
    r"|\.(?:pub|md|mdx|rst|html|css|pyi?|[cm]?[jt]sx?|vue|svelte|go|rs|rb|java|kt|cs|c|h|cpp|swift|exs?|tf)$"
)


class HiddenFiles:
    """The files that store secrets, and those that the user's permissions keep from the model.

    The config's `secrets.paths` adds files, and `secrets.allow` exempts them from everything but the permissions.
    """

    def __init__(self, project: str) -> None:
        self._project = project
        self._rules = ReadRules(project)
        self._settings = config.load(project).secrets

    def __contains__(self, path: str) -> bool:
        """`path` is absolute, or starts from the project. A link counts as its target."""
        path = os.path.normpath(os.path.join(self._project, path))
        return any(self.stores_secrets(each) or self._rules.restrict(each) for each in {path, os.path.realpath(path)})

    def stores_secrets(self, path: str) -> bool:
        is_secret = bool(secret_kind(path, self._project)) or is_listed(path, self._settings.paths, self._project)
        return is_secret and not is_listed(path, self._settings.allow, self._project)


def is_hidden(path: str, project: str) -> bool:
    """For many paths, one `HiddenFiles` is quicker."""
    return path in HiddenFiles(project)


def secret_kind(path: str, project: str) -> str:
    """What a file is by its name or place, such as "a private key". For an ordinary file, nothing."""
    # The folders above the repository say nothing: a project may well be kept in ~/secrets.
    path = display_path(path, find_repository(project) or project).replace(os.sep, "/").lower()
    if not any(hint in path for hint in _HINTS) or re.search(_HARMLESS, path.rpartition("/")[2]):
        return ""
    return next((kind for kind, names in _KINDS.items() if re.search(_ANY_COPY.format(names), path)), "")


def is_listed(path: str, patterns: list[str], project: str) -> bool:
    return any(globs.matches(glob, path, project) for glob in patterns)
