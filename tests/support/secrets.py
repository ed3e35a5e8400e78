"""Made-up secrets in the places where real ones turn up. They are built from pieces, so that no scanner sees one."""

import base64
import random
import string

_random = random.Random(7)


def noise(length, alphabet=string.ascii_letters + string.digits):
    return "".join(_random.choices(alphabet, k=length))


def _b64(text):
    return base64.urlsafe_b64encode(text.encode()).decode().rstrip("=")


HEX = "0123456789abcdef"
BEGIN, END = (f"-----{edge} OPENSSH PRIVATE" + " KEY-----" for edge in ("BEGIN", "END"))
KEY_LINE = noise(64)

# Each is a text with @@ in place of the secret, and the secret.
SECRETS = [
    *((f"use {prefix}@@ here", noise(length)) for prefix, length in [
        ("ghp_", 36), ("ghs_", 36), ("github_pat_11", 80), ("glpat-", 20), ("sk-ant-api03-", 90), ("sk-proj-", 60),
        ("sk-1", 47), ("AIza", 35), ("ya29.", 80), ("GOCSPX-", 28), ("xoxb-1234567890-", 24), ("xapp-1-", 40),
        ("sk_live_", 24), ("rk_test_", 24), ("whsec_", 32), ("npm_", 36), ("pypi-AgE", 70), ("hf_", 34),
        ("SG." + "a" * 22 + ".", 43), ("hvs.1", 40), ("dop_v1_1", 63), ("dckr_pat_1", 27), ("gsk_1", 51),
        ("xai-1", 79), ("123456789:AA", 33), ("https://hooks.slack.com/services/T01/B02/", 24),
    ]),
    ("id AKIA@@", noise(16, string.ascii_uppercase + "234567")),
    ("AGE-SECRET-KEY-1@@", noise(58, string.ascii_uppercase + string.digits)),
    (_b64('{"alg":"HS256"}') + "." + _b64('{"sub":"1"}') + ".@@", noise(43)),
    ("first\\nsk-1@@", noise(47)),
    ("\x1b[31mAIza@@\x1b[0m", noise(35)),
    ("İİİ é ghp_@@", noise(36)),
    (f"{BEGIN}\n{KEY_LINE}\n@@\n{END}\n", noise(20)),
    (f"{BEGIN}\r\n@@\r\n{KEY_LINE}\r\n{END}", noise(64)),
    (f'{{"pem": "{BEGIN}\\n@@\\n{END}\\n"}}', noise(64)),
    (f"+{BEGIN}\n+{KEY_LINE}\n+@@\n+{END}", noise(64)),
    (f"{BEGIN}\n{KEY_LINE}\n@@", noise(30)),
    (f"     1\t{BEGIN}\n     2\t{KEY_LINE}\n     3\t@@\n", noise(64)),
    (f"{BEGIN}\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,00\n\n@@\n{END}", noise(64)),
    ("data: " + base64.b64encode(f"{BEGIN}\n".encode()).decode() + "@@", noise(64)),
    ("curl -H 'Authorization: Bearer @@' https://example.com", "abc123def"),
    ('curl -H "authorization: basic @@"', "dXNlcjpwdw=="),
    ('{"Authorization": "token @@"}', noise(40, HEX)),
    ('-d "{\\"Authorization\\": \\"Bearer @@\\"}"', "opaque.value"),
    ("Authorization: @@", noise(40, HEX)),
    ('Authorization: Digest username="a", response="@@"', noise(32, HEX)),
    ("curl -H 'X-Api-Key: @@' localhost", noise(32, HEX)),
    ("curl -H 'X-Api-Key: @@' localhost", "opensesame"),
    ("curl -H 'PRIVATE-TOKEN: @@'", "abc123xyz"),
    ("curl -H 'Cookie: theme=darkblue; sid=@@'", noise(24)),
    ("curl -H 'Cookie: a=1; sid=@@'", noise(24)),
    ("psql postgres://app:@@@db.example.com/app", "hunter2"),
    ("redis://:@@@localhost:6379", "swordfish"),
    ("git clone https://me:@@@example.com/a.git", "p@ss/w0rd!"),
    ("git clone https://@@@example.com/a.git", noise(40, HEX)),
    ("https://example.com/?a=1&access_token=@@&b=2", "opaquevalue"),
    ("https://example.com/?key=@@", noise(30)),
    ("https://example.com/f?X-Amz-Signature=@@", noise(64, HEX)),
    ("Server=db;User Id=sa;Password=@@;", "swordfish"),
    ("Server=db;Uid=sa;Pwd=@@;", "swordfish"),
    ("DefaultEndpointsProtocol=https;AccountKey=@@;", noise(86) + "=="),
    ("psql 'host=db password=@@ user=me'", "swordfish"),
    ("tool --password @@ --verbose", "swordfish"),
    ("tool --password=@@", "swordfish"),
    ("tool --db-password '@@'", "two words here"),
    ('tool --api-key "@@"', "swordfish"),
    ("tool --token @@", noise(40, HEX)),
    ("java -Ddb.password=@@ -jar a.jar", "sword_fish"),
    ("keytool -storepass @@", "swordfish"),
    ("mysql -u root -p@@ shop", "swordfish"),
    ("mysqldump -uroot -p'@@' shop", "sw0rd fish"),
    ("curl -sS -u admin:@@ localhost", "swordfish"),
    ("curl --user 'admin:@@' localhost", "sword fish"),
    ("curl -u @@: localhost", noise(32)),
    ("mysql -h my-mysql -p@@", "swordfish"),
    ("unzip -P @@ a.zip", "swordfish"),
    ("npm config set //example.com/:_authToken @@", "abc123def456"),
    ("BASIC_AUTH=@@", "me:hunter2"),
    ("[client]\npassword = @@\n", "swordfish"),
    ("sshpass -p @@ ssh host", "swordfish"),
    ("docker login -u me -p @@ registry", "swordfish"),
    ("echo @@ | docker login -u me --password-stdin", "swordfish"),
    ("redis-cli -h db -a @@ ping", "swordfish"),
    ("sqlcmd -U sa -P @@", "swordfish"),
    ("openssl rsa -passin pass:@@", "swordfish"),
    ("gh secret set DEPLOY --body '@@'", "swordfish"),
    ("aws configure set aws_secret_access_key @@", noise(40)),
    ("CREATE USER a IDENTIFIED BY '@@';", "swordfish"),
    ("alter role a with password '@@';", "swordfish"),
    ("machine example.com login me password @@", "swordfish"),
    ("ConvertTo-SecureString '@@' -AsPlainText", "swordfish"),
    ("$env:API_TOKEN = '@@'", "swordfish"),
    ("PGPASSWORD=@@ psql", "swordfish"),
    ("export DB_PASSWORD=@@", "mysecretpassword"),
    ("export DB_PASSWORD=@@", "Tr0ub(4dor)&3"),
    ("DB_PASS='@@'", "correct horse battery"),
    ("DB_PASS='@@'", "$ecr3t!pw"),
    ("MYSQL_PWD=@@", "80417395"),
    ("DB_PASSWORD_PROD=@@", "swordfish"),
    ("API_TOKEN=@@ make deploy", "my-secret-token"),
    ("AWS_SECRET_ACCESS_KEY=@@", "/" + noise(39)),
    ("SECRET_KEY_BASE=@@", noise(128, HEX)),
    ("MAILGUN_KEY=@@", noise(32, HEX)),
    ("ENCRYPTION_KEY=@@", noise(3000)),
    ("HEROKU_API_KEY=@@", "-".join(noise(n, HEX) for n in (8, 4, 4, 4, 12))),
    ("api_key=@@ ./run", "sword_fish"),
    ("token=@@", "swordfish"),
    ("//registry.example.com/:_authToken=@@", noise(36)),
    ("aws_secret_access_key = @@", noise(40)),
    ("password = @@\n", "hunter2"),
    ("db:\n  password: @@\n", "swordfish"),
    ("  POSTGRES_PASSWORD: @@\r\n", "Sword_Fish"),
    ("the password: @@ is mine", "hunter2"),
    ("my password is @@, log in", "Hunter2!x"),
    ('{"clientSecret": "@@"}', "sw\\\"ordfish"),
    ('{"auth": "@@"}', noise(28)),
    ('-d "{\\"password\\":\\"@@\\"}"', "swordfish"),
    ("connect(user='me', password='@@')", "swordfish"),
    ('SECRET_KEY = "@@"', "django-insecure-a)b(c^d&e!fghijklmn"),
    ('api_key: str = "@@"', noise(32)),
    ('os.environ["API_KEY"] = "@@"', "abc123def"),
    ("<password>@@</password>", "swordfish"),
]  # fmt: skip
