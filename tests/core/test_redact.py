import shlex
import string
import tracemalloc

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from handrail.core.redact import MARKER, MAX_SECONDS, find, new_deadline, redact, redact_nested
from tests.support.secrets import BEGIN, END, KEY_LINE, SECRETS, noise

COMMIT = "9fceb02d0ae598e95dc970b74767f19372d61af8"
UUID = "4535bcc0-7d13-4885-bd45-c08b0494c395"


@pytest.mark.parametrize(("template", "secret"), SECRETS, ids=[template[:40] for template, _ in SECRETS])
def test_a_secret_goes_whole_and_the_lines_stay(template, secret):
    text = template.replace("@@", secret, 1)
    redacted = redact(text)
    assert MARKER in redacted
    assert secret[:6] not in redacted
    assert secret[-4:] not in redacted.replace(template.partition("@@")[0], "").replace("secret]", "")
    assert redacted.count("\n") == text.count("\n")
    assert redact(redacted) == redacted


@pytest.mark.parametrize(
    "margin", ["+", "-", "> ", "config/db.ini:12:", "db.ini-12-", "./db.ini:", "12:", "    12\t", "12→", "a.diff:3:+"]
)
def test_a_margin_hides_no_secret(margin):
    def with_margin(text):
        return margin + text.replace("\n", f"\n{margin}")

    texts = {with_margin(template.replace("@@", secret, 1)): secret for template, secret in SECRETS}
    assert [text for text, secret in texts.items() if secret[:6] in redact(text) or secret[-6:] in redact(text)] == []


@pytest.mark.parametrize(
    ("fields", "is_secret"),
    [
        ({"element": "Password textbox", "ref": "e5", "text": "swordfish"}, True),
        ({"selector": "#login input[type=password]", "value": "swordfish"}, True),
        ({"selector": "#userPassword", "value": "swordfish"}, True),
        ({"fields": [{"name": "Confirm password", "type": "textbox", "value": "swordfish"}]}, True),
        ({"element": "API key field", "text": "swordfish"}, True),
        ({"uid": "1_5", "value": "swordfish7"}, True),
        ({"action": "type", "text": "swordfish7"}, True),
        ({"element": "Search box", "ref": "e5", "text": "swordfish7"}, False),
        ({"selector": "#passenger", "value": "swordfish"}, False),
        ({"action": "type", "text": "swordfish"}, False),
        ({"name": "TOKEN_URL", "value": "swordfish"}, False),
        ({"type": "text", "text": "swordfish7"}, False),
    ],
)
def test_what_a_browser_tool_types(fields, is_secret):
    assert ("swordfish" not in str(redact_nested(fields))) == is_secret


@pytest.mark.parametrize(
    "text",
    [
        f"git checkout {COMMIT}",
        f"key: {COMMIT}",
        f'{{"key": "{UUID}", "session_id": "{UUID}"}}',
        f"CACHE_KEY={COMMIT}",
        f"docker pull alpine@sha256:{COMMIT}",
        "git log --author=someone --grep 'token: expired'",
        "git commit -m 'Fix password reset: tokens expire too early'",
        "git commit -m 'auth: refresh the token'",
        "grep -rn password= src",
        "pytest -k 'password and not token' --maxfail=1",
        "mkdir -p build && ssh -p 2222 host && docker run -p 80:80 -u 1000:1000 mysql",
        "mysql -u root -p shop",
        "mysql -P3306 --port=3306",
        "docker login --password-stdin registry",
        "mkdir login && mkdir -p build",
        "git add login.py -p src",
        "tool --token-file token.txt --password --verbose",
        "Use the --token flag to log in.",
        "export API_TOKEN=$OTHER_TOKEN",
        'export API_TOKEN="${API_TOKEN:-}"',
        "API_TOKEN=$(cat token.txt)",
        "API_TOKEN=",
        "DB_PASSWORD=$Vault2Password",
        'DB_PASSWORD="${Vault2Password}"',
        "DB_PASSWORD=$(getSecret2)",
        "Authorization: checked per request, since 2024",
        "API_KEY=<your key>",
        "API_KEY=your-api-key",
        "PWD=/home/user OLDPWD=/tmp",
        "GOOGLE_APPLICATION_CREDENTIALS=/etc/app/account.json",
        "MAX_TOKENS=4096 TOKENIZER=bert TOKEN_LIMIT=100000 PASSWORD_MIN_LENGTH=12",
        'curl -H "Authorization: Bearer $TOKEN" -u "me:$PASSWORD"',
        "token: ${{ secrets.GITHUB_TOKEN }}",
        "id-token: write",
        "gh auth login -p https",
        "    password = answer\n",
        "--- PASS: TestLogin2 (0.01s)",
        "postgres://user:${PASSWORD}@db/app",
        "http://localhost:8080/users/@me",
        "ssh://git@example.com:22/a.git",
        "https://registry.example.com/@scope/name",
        "token = lexer.next_token()",
        "token = tokens[0]",
        "if token == 'identifier':",
        'token = "identifier"',
        "self.password = password",
        "password = new_password",
        "connect(password=pw, token=self.token)",
        "    api_key=api_key,",
        "def login(password: str, token: Optional[str] = None):",
        "  password: string;",
        "    password: SecretStr",
        "    password: The user's password.",
        'API_KEY = os.environ["API_KEY"]',
        "  clientSecret: process.env.CLIENT_SECRET!,",
        "+    password = answer",
        "src/a.py:3:token = next_token()",
        'echo "DB_PASSWORD=$DB_PASSWORD" >> out',
        "echo 'Enter the password: ' && read -s password",
        "tool config set token_url https://example.com",
        "Hash the password sha256 or argon2id",
        "login('joe', 'password', 'localhost:22')",
        "FORMS = {'set_password': 'app.forms.SetPasswordForm', 'reset_password': 'https://example.com/reset'}",
        "fields = ('password', 'password2')",
        'run("alter role a password \'" + password + "\'")',
        "const apiKey = process.env.API_KEY;",
        'headers = {"Authorization": f"Bearer {token}"}',
        'labels = {"password": "Enter your password"}',
        'PASSWORD_FIELD = "user_password"',
        'ACCESS_TOKEN = "access_token"',
        "fetch(url, {credentials: 'same-origin'})",
        "sorted(rows, key=lambda row: row.key)",
        "task-1234567890abcdefghijklmnop sk-learn-is-a-library-for-python",
        "npm_config_registry hf_hub_download",
        f'HEADER = "{BEGIN}"\nFOOTER = "{END}"',
        f"-----BEGIN PUBLIC KEY-----\n{KEY_LINE}\n-----END PUBLIC KEY-----",
        f"PUBLIC_KEY={noise(40)}",
    ],
)
def test_ordinary_text_stays(text):
    assert redact(text) == text


@given(st.text("aZ7" + string.punctuation, max_size=6), st.text(string.punctuation))
def test_a_generated_password_goes_whatever_its_symbols(start, middle):
    assume(not start.startswith(("${", "$(", "=", ":", ">")))  # NAME== and NAME=> are other operators
    password = f"{start}Qz7{middle[:9]}w9Xk2"
    forms = [f"export DB_PASSWORD={shlex.quote(password)} && make"]
    if not password.startswith(("'", '"', "`", "$", "{{")):
        forms.append(f"A=1\nDB_PASSWORD={password}\nB=2")
    for redacted in map(redact, forms):
        assert "Qz7" not in redacted
        assert "w9Xk2" not in redacted


@pytest.mark.parametrize(
    ("start", "unit"), [('password="', "a1"), (f"{BEGIN}\n{KEY_LINE}", "\nAAAA"), ("Cookie: a=1", "; b")]
)
def test_a_huge_secret_takes_little_memory(start, unit):
    text = start + unit * 500_000
    tracemalloc.start()
    try:
        assert find(text)
        assert tracemalloc.get_traced_memory()[1] < 10 * len(text)
    finally:
        tracemalloc.stop()


def test_past_the_deadline_a_text_with_a_hint_goes_whole():
    passed = new_deadline() - 2 * MAX_SECONDS
    assert redact_nested(["ls", "a token\nand more"], passed) == ["ls", "[REDACTED:unchecked]\n"]


def test_only_the_secret_goes():
    text = "A=1 DB_PASSWORD=hunter2; curl 'https://me:hunter2@example.com/?token=abc123&page=2'"
    assert redact(text) == (
        "A=1 DB_PASSWORD=[REDACTED:secret]; "
        "curl 'https://me:[REDACTED:password]@example.com/?token=[REDACTED:secret]&page=2'"
    )


@pytest.mark.parametrize("rest", ["example.com/a.git@v1", "db/app?user=a@b", "localhost:4873/@scope/name"])
def test_a_url_keeps_its_host(rest):
    assert redact(f"https://me:hunter2@{rest}") == f"https://me:[REDACTED:password]@{rest}"


def test_find_gives_the_most_telling_kind_and_the_place():
    token = "ghp_" + noise(36)
    text = f"é GITHUB_TOKEN={token} and"
    assert [(found.kind, text[found.start : found.end]) for found in find(text)] == [("github-token", token)]


def test_nested_values_and_keys():
    token = "ghp_" + noise(36)
    value = {
        "headers": {"Authorization": "anything", "Accept": "text/plain"},
        "env": [{"name": "DB_PASSWORD", "value": "swordfish"}, {"name": "PORT", "value": "80"}],
        "args": ["--token", "swordfish", "--name", "app"],
        token: [1, None, {"note": f"use {token}"}],
        "credentials": {"user": "me", "password": 12345678},
        "max_tokens": 100,
        "key": COMMIT,
    }
    hidden = "[REDACTED:secret]"
    assert redact_nested(value) == {
        "headers": {"Authorization": hidden, "Accept": "text/plain"},
        "env": [{"name": "DB_PASSWORD", "value": hidden}, {"name": "PORT", "value": "80"}],
        "args": ["--token", hidden, "--name", "app"],
        "[REDACTED:github-token]": [1, None, {"note": "use [REDACTED:github-token]"}],
        "credentials": {"user": "me", "password": hidden},
        "max_tokens": 100,
        "key": COMMIT,
    }


PIECES = ["password", "TOKEN", "--", "=", ":", " ", '"', "'", "\\", "\n", "\r\n", "://", "@", "$", "a1", "\ud800", "İ"]


@given(st.lists(st.sampled_from([*PIECES, BEGIN, END, KEY_LINE, "curl -u ", "mysql -p"])).map("".join))
def test_any_text_keeps_its_lines(text):
    assert redact(text).count("\n") == text.count("\n")


@pytest.mark.parametrize(
    "text",
    [
        "pulumi config set --secret dbPassword $VALUE",
        "pulumi config set aws:region us-east-1",
        'echo "$TOKEN" | wrangler secret put API --name worker',
        "gh secret set API --repo owner/name < key.txt",
        "docker secret create db ./db.txt",
        "gh secret set API --repo owner/name 2>&1",
        "echo y | vercel env add API",
        "vault login -method=oidc role=developer",
        "vault write auth/app/role/web ttl=3600s policies=default",
        "pulumi config set region europe && echo --secret",
        "gcloud secrets create api --labels team=payments",
        'git commit -m "Fix vault login when the session expires"',
        "Have the secrets set up before you deploy, with the secret set to something random",
        "vault kv put app/db @values.json",
        "aws ssm put-parameter --name /a --value file://value.txt",
        "- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef: {name: db}",
        "- name: TOKEN_URL\n  value: https://example.com",
    ],
)
def test_a_stores_names_and_references_stay(text):
    assert redact(text) == text


@pytest.mark.parametrize(
    "command",
    [
        "http -a ann:@@ example.org/x",
        "https POST example.org --auth='ann:@@'",
        "xh -a ann:@@ :3000",
        "heroku config:set FOO=@@ -a shop",
        "heroku config:set -a shop A=1 FOO='@@'",
        "dokku config:set shop FOO=@@",
    ],
)
def test_a_value_that_only_its_command_gives_away(command):
    before, after = command.split("@@")
    assert redact(before + "zebra" + after).replace("stored-secret", "password") == f"{before}{MARKER}password]{after}"
