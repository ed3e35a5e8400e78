"""What credentials look like.

A shape is a kind, its hints in lower case, and a pattern that is tried wherever a hint starts. The secret is the
last group that took part in the match, or else the whole match. To keep the search linear, a pattern that can fail
must do so within a bounded distance, or before the next place where it could start. A group that repeats needs a
bound too, as each round takes memory.
"""

from __future__ import annotations

Span = tuple[int, int]
# The spans of the secrets at some place, and where the search goes on.
Sighting = tuple[list[Span], int]

# Not inside a word, though an escaped line break or a colour code may come just before.
_START = r"(?:(?<![\w-])|(?<=\\[nrt])|(?<=\dm))"
_HAS_DIGIT = r"(?=[A-Za-z_-]{0,60}\d)"
_ARGUMENT = r"""(?:'([^'\n]{1,500})'|"([^"\n]{1,500})"|(?!-)([^\s'"`;|&<>)]+))"""
_USER_AND_PASSWORD = (
    r"""(?:'[^':\n]{0,200}:([^'\n]{1,500})'|"[^":\n]{0,200}:([^"\n]{1,500})"|[^\s:]{0,200}:""" + _ARGUMENT + ")"
)
_HEADER_VALUE = r"""\\?["']?\]?[ \t]{0,9}[:=,][ \t]{0,9}\\?["'`]?"""
_CREDENTIALS = r"[\w.~+/=:%|-]"
_BASE64 = "[A-Za-z0-9+/=]"
_NOT_ARMOUR = r"(?:[^-]|-(?!----))"
_SAME_COMMAND = r"""(?:[^\n;|&'"]|(?<=\\)\n|'[^']{0,4000}'|"[^"]{0,4000}"){0,200}?"""
_LINE_BREAK = r"(?:\s|\\[nr]){1,80}"
# A literal of SQL, also as a shell's own quotes leave it.
_SQL_TEXT = (
    r"""(?:[EN]?(?:'\\''|'"'"'|\\?'{1,2})(?!["\s])([^'\n]{1,200}?)\\?'"""
    r"""|\\?"(?!\s)([^"\n]{1,200}?)\\?"|\$\$(\S{1,200}?)\$\$)"""
)
# It has letters and digits, and does not name a hash, an encoding or another field.
_LIKE_A_PASSWORD = r"""(?=[^\s"']{0,60}\d)(?=[^\s"']{0,60}[a-z])(?!sha|argon|pbkdf|base\d|utf|oauth|\w*password)"""
_LAST_ARGUMENT = rf"""\\?["']{_LIKE_A_PASSWORD}([^\s"'\\]{{6,200}})\\?["']\)"""
_PASSWORD_READERS = ("--password-stdin", "--with-token", "sudo -S", "chpasswd")

# A hint that most commands have counts only beside one of these. Compiling its pattern takes over a millisecond.
COMPANIONS = {"echo ": _PASSWORD_READERS, **dict.fromkeys(("create ", "alter "), ("password", "PASSWORD", "Password"))}


def _option(program: str, option: str) -> str:
    """A pattern for everything from a program's name to one of its options, within one command."""
    name = rf"(?<![\w-]){program}(?=\s)"
    return rf"{name}(?:(?!{name})[^\n;|&]|(?<=\\)\n){{0,400}}?\s{option}"


SHAPES: tuple[tuple[str, tuple[str, ...], str], ...] = (
    (
        "private-key",
        ("private key-----", "private key block-----"),
        # Up to the closing line, whatever a diff or a string literal puts around the body, or as far as it goes.
        rf"PRIVATE KEY(?: BLOCK)?-----(?:{_LINE_BREAK})?(?:"
        rf"(?={_NOT_ARMOUR}{{0,300}}?{_BASE64}{{40}})({_NOT_ARMOUR}{{1,20000}})(?=-----END)"
        rf"|({_BASE64}{{16,}}(?:{_LINE_BREAK}{_BASE64}{{4,}}(?![^\s\\\"'])){{0,9999}})"
        rf"|((?:{_NOT_ARMOUR}{{1,100}}?{_BASE64}{{40,}}){{1,9999}}))",
    ),
    ("private-key", ("ls0tls1crudjti",), rf"LS0tLS1CRUdJTi(?=\w{{0,16}}(?:UFJJVkFURS|BSSVZBVEU|QUklWQVRF)){_BASE64}+"),
    ("private-key", ("age-secret-key-1",), r"AGE-SECRET-KEY-1[A-Z0-9]{50,}"),
    ("anthropic-key", ("sk-ant-",), r"sk-ant-[\w-]{20,}"),
    ("api-key", ("sk-",), rf"{_START}sk-(?:(?:proj|svcacct|admin|or-v1)-[\w-]{{20,}}|{_HAS_DIGIT}[^\W_]{{20,}})"),
    ("aws-key", ("akia", "asia"), rf"{_START}A[KS]IA[A-Z0-9]{{16}}(?![A-Za-z0-9])"),
    ("github-token", ("ghp_", "gho_", "ghu_", "ghs_", "ghr_"), r"gh[pousr]_[A-Za-z0-9]{20,}"),
    ("github-token", ("github_pat_",), r"github_pat_\d\w{20,}"),
    ("gitlab-token", ("glpat-", "glrt-", "gldt-", "glptt-"), r"gl[a-z]+-[\w-]{20,}(?:\.[\w-]+){0,9}"),
    ("google-key", ("aiza",), rf"{_START}AIza[\w-]{{30,}}"),
    ("google-key", ("ya29.", "gocspx-"), r"(?:ya29\.|GOCSPX-)[\w.-]{20,}"),
    ("slack-token", ("xox", "xapp-"), r"(?:xox[abeprs]|xapp)-\d[A-Za-z0-9-]{9,}"),
    ("stripe-key", ("k_live_", "k_test_"), r"(?<=[sr])k_(?:live|test)_([A-Za-z0-9]{16,})"),
    ("stripe-key", ("whsec_",), r"whsec_[A-Za-z0-9+/]{24,}"),
    ("npm-token", ("npm_",), r"npm_[A-Za-z0-9]{36,}"),
    ("pypi-token", ("pypi-age",), r"pypi-AgE[\w-]{30,}"),
    ("huggingface-token", ("hf_",), rf"{_START}hf_[A-Za-z0-9]{{30,}}"),
    ("sendgrid-key", ("sg.",), rf"{_START}SG\.[\w-]{{20,24}}\.[\w-]{{39,}}"),
    ("vault-token", ("hvs.", "hvb."), rf"{_START}hv[sb]\.{_HAS_DIGIT}[\w-]{{24,}}"),
    (
        "api-key",
        ("dop_v1_", "dckr_pat_", "shpat_", "shpss_", "lin_api_", "sbp_", "gsk_", "xai-", "ntn_", "glsa_", "sntrys_"),
        rf"{_START}(?:dop_v1_|dckr_pat_|lin_api_|[a-z]+[_-]){_HAS_DIGIT}(?![a-z]+[_-])[\w-]{{27,}}",
    ),
    ("jwt", ("eyj",), rf"{_START}eyJ[\w-]{{8,4000}}\.[\w-]{{2,20000}}\.[\w-]{{8,}}"),
    (
        "webhook",
        ("hooks.slack.com/", "discord.com/api/webhooks/"),
        r"(?:hooks\.slack\.com/[a-z]{1,20}|discord\.com/api/webhooks)/([\w/-]{20,})",
    ),
    (
        "seed-phrase",
        ("mnemonic", "seed_phrase"),
        r"""(?i:\w{8,11})["']? ?[=:] ?["']?((?:[a-z]{3,8} ){11,23}[a-z]{3,8})""",
    ),
    ("telegram-token", (":aa",), r"(?<=\d{8}):(AA[\w-]{30,})"),
    (
        "authorization",
        ("authorization",),
        rf"(?i)authorization{_HEADER_VALUE}"
        rf"(?:(?:bearer|basic|token|bot|apikey|negotiate|ntlm)[ \t]+({_CREDENTIALS}{{3,}})"
        rf"|(?:digest|oauth|aws4-hmac-sha256) +(\w+=[^\n']+)|{_HAS_DIGIT}([\w~+/=:-]{{12,}})(?![\w.(])"
        rf"|[a-z-]{{2,20}} {_HAS_DIGIT}({_CREDENTIALS}{{12,}}))",
    ),
    ("authorization", ("bearer ",), rf"(?i)bearer +{_HAS_DIGIT}({_CREDENTIALS}{{16,}})"),
    ("authorization", ("--oauth2-bearer",), "--oauth2-bearer[ =]" + _ARGUMENT),
    ("cookie", ("cookie:", 'cookie":'), r"""(?i)cookie"?: ?"?([\w.-]{1,80}=[^\s'"\\]+(?:(?<=;) [^\s'"\\]+){0,999})"""),
    # People leave @ and / in a password unescaped, so take the last @ that comes before something like a host.
    (
        "password",
        ("://",),
        r"""://[^\s/:'"<>\[]{0,200}:(?!\d{1,5}[/?#,])"""
        r"""([^\s'"<>,@]{1,200}(?:@(?![\w.-]{1,200}[.:][\w-]{1,60}/)[^\s'"<>,@?]{0,100}){0,5})(?<!/)@(?=[\w\[$])"""
        rf"|://{_HAS_DIGIT}([A-Za-z0-9]{{24,200}}):?@",
    ),
    ("api-key", ("curl ",), _option("curl", "-u +") + r"""["']?([\w-]{20,200}):(?![^\s'"])"""),
    ("password", ("curl ",), _option("curl", r"(?:-[a-zA-Z]{0,5}[uU] ?|--(?:proxy-)?user[ =])") + _USER_AND_PASSWORD),
    (
        "password",
        ("http ", "https ", "xh ", "xhs "),
        _option("(?:https?|xhs?)", "(?:-a ?|--auth[ =])") + _USER_AND_PASSWORD,
    ),
    ("password", ("mysql", "mariadb"), _option("(?:mysql|mariadb)[a-z-]{0,12}", "-p") + _ARGUMENT),
    ("password", ("sshpass ",), r"sshpass +-p ?" + _ARGUMENT),
    (
        "password",
        ("login ", "mongo", "twine "),
        _option("(?:login|twine|mongo(?:sh|dump|restore)?)", "-p +") + r"(?!(?:\d{1,5}|https|ssh)\b)" + _ARGUMENT,
    ),
    ("password", ("ldap",), _option("ldap[a-z]{3,6}", "-w +") + _ARGUMENT),
    ("password", ("htpasswd ",), r"htpasswd +-[a-zA-Z]{0,4}b[a-zA-Z]{0,4} +(?:[^\s;|&]{1,200} +){1,2}" + _ARGUMENT),
    ("password", ("redis-cli ",), _option("redis-cli", "-a +") + _ARGUMENT),
    ("password", ("sqlcmd ", "zip ", "unzip "), _option("(?:sqlcmd|zip|unzip)", "-P +") + _ARGUMENT),
    ("password", ("openssl ",), _option("openssl", "-[kK] +") + _ARGUMENT),
    ("password", ("cypher-shell ",), _option("cypher-shell", "-p +") + _ARGUMENT),
    ("password", ("smbclient ",), _option("smbclient", "-U ?") + r"[^\s%]{1,200}%" + _ARGUMENT),
    ("password", ("sqlplus ",), r"sqlplus +(?:-\w+ +){0,5}\w{1,200}/([^\s@]{1,200})"),
    ("password", ("nmcli ",), _option("nmcli", "password +") + _ARGUMENT),
    ("password", ("rabbitmqctl ",), r"rabbitmqctl +(?:add_user|change_password) +\S{1,200} +" + _ARGUMENT),
    ("password", (" pass:",), r"(?:(?<=-pass)|(?<=-passin)|(?<=-passout)|(?<=-password)) pass:" + _ARGUMENT),
    (
        "password",
        ("echo ",),
        rf"echo +(?:-n +)?{_ARGUMENT} *\|[^\n;|&]{{0,200}}?(?:{'|'.join(_PASSWORD_READERS)})",
    ),
    (
        "cookie",
        ("curl ",),
        _option("curl", "(?:-b|--cookie) +") + r"""(?:'([^'\n]*=[^'\n]*)'|"([^"\n]*=[^"\n]*)"|([\w.-]+=[^\s'"]+))""",
    ),
    ("password", ("identified ",), rf"(?i)identified (?:with \w{{1,40}} )?by +{_SQL_TEXT}"),
    ("password", ("password '",), r"(?:(?<=with )password|PASSWORD) '([^'\n]{1,200})'"),
    (
        "password",
        ("create ", "alter ", "set password"),
        rf"(?i)(?:(?:create|alter) (?:role|user|login|server)\b[^;]{{0,300}}?\bpassword\s{{0,9}}=?"
        rf"|set password\b[^;=\n]{{0,200}}=(?: ?password\()?)\s{{0,9}}{_SQL_TEXT}",
    ),
    # set_password("..."), or getByLabel("Password").fill("...")
    (
        "password",
        ("password",),
        rf"""(?i)password\w{{0,12}}(?:[\\"'\]}}) ]{{1,9}}\.(?:fill|type|send_?keys))?\({_LAST_ARGUMENT}""",
    ),
    ("password", (".fill(", ".type("), rf"(?i)\.\w+\([^,\n]{{0,80}}password[^,\n]{{0,20}}, ?{_LAST_ARGUMENT}"),
    # A sentence: "log in with password ..."
    (
        "password",
        ("password ", "passphrase "),
        rf"""(?i)(?<=\s)pass(?:word|phrase) (?:to |of )?["'`]?{_LIKE_A_PASSWORD}"""
        r"((?=\w)[\w!@#$%^&*+-]{7,200})(?![\w(=:/]|\.\w)",
    ),
    ("password", ("machine ",), r"machine \S{1,200}\s{1,20}login \S{1,200}\s{1,20}password (\S+)"),
    ("password", ("convertto-securestring ",), rf"(?i)convertto-securestring +(?:-string +)?{_ARGUMENT} +-asplaintext"),
)

# The commands that put a value into a secret store: hints, a pattern from the hint on, and how many operands come
# before a value. With None, values come only as `NAME=value`, in an option or on the input. Prose has none of these,
# so such a row needs no program's name.
STORES: tuple[tuple[tuple[str, ...], str, int | None], ...] = (
    (("vault ", "bao "), r"(?:vault|bao) +(?:login|operator unseal)", 0),
    (("vault ", "bao "), r"(?:vault|bao) +(?:kv (?:put|patch)|write(?= +(?:secret|kv|cubbyhole)/))", None),
    (("pulumi ",), _option("pulumi", r"config +set") + rf"(?={_SAME_COMMAND}--secret)", 1),
    (("doppler ", "dotnet ", "sst "), r"(?:doppler secrets|dotnet user-secrets|sst secrets?) set", 1),
    (("dotenvx ",), r"dotenvx set", 1),
    (("heroku ", "dokku "), _option("(?:heroku|dokku)", "config:(?:set|add)"), None),
    (("secret",), r"secrets?(?: +|:)(?:set|put|create|add|update|import|bulk|versions add)", None),
    (("create", "put-", "update-"), r"(?:create|put|update)[ -]secret(?:-value)?|put-parameter", None),
    (("vercel env", "pass insert", "secret-tool"), r"vercel env (?:add|update)|pass insert|secret-tool store", None),
    (("security add-",), r"security add-(?:generic|internet)-password", None),
)

# Every name that suggests a secret contains one of these.
NAME_HINTS = ("pass", "secret", "token", "key", "cred", "auth", "sig", "_pat", "pw", "cookie", "salt")

_REFERENCE_STARTS = ("${", "$(", "{", "<", "%(", "%s", "`", "#{", "[redacted", "your_", "your-", "your ", "...", "…")
_STAND_INS = ("password", "pass", "passwd", "token", "none", "null", "nil", "true", "false", "undefined")


def is_placeholder(value: str) -> bool:
    """Whether a value only stands for a secret: a variable, a template's gap or a mask."""
    lowered = value[:200].lower()
    if lowered.startswith(_REFERENCE_STARTS) or lowered in _STAND_INS or not lowered.strip("*x.•-_ \\"):
        return True
    if lowered.startswith(("$", "\\$")):
        name = lowered.lstrip("\\$").removeprefix("env:")
        return name.isdigit() or name.partition("/")[0].replace(".", "_").isidentifier() or name[:1] in "{(@*"
    return (lowered[0] == lowered[-1] == "%") or lowered.endswith(
        ("xxxxxxxx", "_here", "-here", "example", "examplekey")
    )
