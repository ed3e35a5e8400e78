"""What counts as a secret in this project: which values, and which files exist to store them."""

import os

from handrail.config.schema import Secrets
from handrail.core import redact, textfile
from handrail.host.hidden_files import ENVIRONMENT_FILE, PRIVATE_KEY, SENSITIVE, is_listed, secret_kind

MAX_BYTES = 5_000_000

# What images and tutorials set up on a developer's own machine.
_DEFAULT_PASSWORDS = (
    *("postgres", "root", "admin", "guest", "mysql", "redis", "mongo", "user", "minioadmin", "test", "dev", "secret"),
    *("changeme", "changethis", "example", "supabase", "rabbitmq"),
)
_LOCAL_HOSTS = ("localhost", "127.0.0.1", "0.0.0.0", "host.docker.internal")


class Policy:
    """The detector's findings, less what the config allows and what is public anyway. Its searches share a deadline."""

    def __init__(self, settings: Secrets, project: str) -> None:
        self._settings = settings
        self._project = project
        self._deadline = redact.new_deadline()

    def credentials(self, text: str) -> list[redact.Credential]:
        return [each for each in redact.find(text, self._deadline) if not self._is_public(text, each)]

    def redacted(self, text: str) -> str:
        return redact.with_markers(text, self.credentials(text))

    def described(self, text: str) -> list[str]:
        """Where the first few credentials are, in words that give none away."""
        credentials = self.credentials(text)[:5]
        if credentials and credentials[0].kind == redact.UNCHECKED:
            return ["more text than could be searched"]
        lines = [text.count("\n", 0, credential.start) + 1 for credential in credentials]
        return [f"a credential ({credential.kind}) on line {line}" for credential, line in zip(credentials, lines)]

    def is_allowed(self, path: str) -> bool:
        return self._matches(self._settings.allow, path)

    def kind_of(self, path: str) -> str:
        """What a file is, such as "a private key", if it is there to store secrets. A link counts as its target."""
        if not os.path.isfile(path) or self.is_allowed(path):
            return ""
        if self._matches(self._settings.paths, path):
            return "listed in secrets.paths"
        if _is_armoured_key(path):
            return PRIVATE_KEY
        kind = secret_kind(path, self._project) or secret_kind(os.path.realpath(path), self._project)
        # A question needs more than a name such as `.npmrc`, whose credentials are redacted anyway.
        return "" if kind == SENSITIVE or (kind == ENVIRONMENT_FILE and self._is_public_defaults(path)) else kind

    def _is_public(self, text: str, credential: redact.Credential) -> bool:
        value = text[credential.start : credential.end]
        around = text[max(credential.start - 200, 0) : credential.end + 200]
        if any(allowed == value or (value in allowed and allowed in around) for allowed in self._settings.allow):
            return True
        if not text.startswith("@", credential.end):
            return value in _DEFAULT_PASSWORDS  # POSTGRES_PASSWORD=postgres
        host = text[credential.end + 1 : credential.end + 100].replace("/", ":").partition(":")[0].split()[:1]
        is_local = any(name.startswith("[") or name.strip("'\"`,") in _LOCAL_HOSTS or "." not in name for name in host)
        is_users_name = text.endswith(f"//{value}:", 0, credential.start)
        return is_local and (value in _DEFAULT_PASSWORDS or is_users_name)

    def _is_public_defaults(self, path: str) -> bool:
        from handrail.core import git

        return not self.credentials(text_of(path)) and git.is_tracked(os.path.realpath(path))

    def _matches(self, patterns: list[str], path: str) -> bool:
        return any(is_listed(each, patterns, self._project) for each in {path, os.path.realpath(path)})


def absolute(name: str, cwd: str) -> str:
    return os.path.normpath(os.path.join(cwd, os.path.expanduser(name)))


def text_of(path: str, limit: int = MAX_BYTES) -> str:
    """The start of a regular file, and nothing for any other path."""
    return textfile.peek(path, limit)


def _is_armoured_key(path: str) -> bool:
    # In a .pem file, certificates may come first. Any other file has to start with the key.
    lines = text_of(path, 64_000).splitlines() if path.endswith((".pem", ".key")) else [text_of(path, 60)]
    return any(line.startswith("-----BEGIN") and "PRIVATE KEY" in line for line in lines)
