import json

import jsonschema
import pytest
import yaml

from dev import json_schema
from handrail.cli.init import starter
from handrail.config import Config, layers
from handrail.config.schema import STOCK_RULES
from tests.support import ROOT

GOOD = "guard:\n  level: strict\n  protected: [données]\n"


def read(box, text):
    return layers.load(str(box.write("handrail.yaml", text)))


def fits_schema(text):
    return jsonschema.Draft7Validator(json.loads(json_schema.render())).is_valid(yaml.safe_load(text))


@pytest.mark.parametrize(
    "data",
    [
        GOOD.encode(),
        GOOD.encode("utf-8-sig"),
        GOOD.encode("utf-16"),
        GOOD.replace("\n", "\r\n").encode(),
        GOOD.replace("\n", "  \n\n").encode(),
        GOOD.rstrip().encode(),
        f"---\n{GOOD}---\n".encode(),
        '{"guard": {"level": "strict", "protected": ["données"]}}'.encode(),
    ],
    ids=["plain", "bom", "utf-16", "crlf", "blanks", "no-last-newline", "markers", "json"],
)
def test_a_file_reads_the_same_however_it_was_saved(box, data):
    layer = read(box, data)
    assert (layer.values, layer.problems) == ({"guard": {"level": "strict", "protected": ["données"]}}, [])


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("", {}),
        ("# nothing\n", {}),
        ("guard:\n  # level: strict\n", {}),
        ("lint: {enabled: no}", {"lint": {"enabled": False}}),
        ("checkpoints: {max_mb: 0.5}", {"checkpoints": {"max_mb": 0.5}}),
        ("env: {variables: {V: 1.10, W: no, X: }}", {"env": {"variables": {"V": "1.10", "W": "no", "X": ""}}}),
        ("lint: &a {exclude: [x]}\nformat: *a", {"lint": {"exclude": ["x"]}, "format": {"exclude": ["x"]}}),
        ("rules: [{command: npm *, deny: Use pnpm.}]", {"rules": [{"command": "npm *", "deny": "Use pnpm."}]}),
        ("rules: [{path: a, change: modify, ask: b}]", {"rules": [{"path": "a", "change": ["modify"], "ask": "b"}]}),
        ("rules: [use: no-killing-by-name]", {"rules": [{"use": "no-killing-by-name"}]}),
    ],
)
def test_the_validator_and_the_schema_accept(box, text, values):
    layer = read(box, text)
    assert (layer.values, layer.problems) == (values, [])
    assert fits_schema(text)


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("\ngaurd: {}", 2, "unknown key `gaurd`. The nearest valid one is `guard`"),
        ("guard:\n  protect: [a]", 2, "nearest valid one is `guard.protected`"),
        ("guard:\nlevel: strict", 2, "nearest valid one is `guard.level`"),
        ("guard:\n  rules: []", 2, "nearest valid one is `rules`"),
        ("block-destructive: {enabled: false}", 1, "nearest valid one is `guard`"),
        ("auto-format: {enabled: false}", 1, "nearest valid one is `format`"),
        ("guard:\n  level: Strict", 2, "nearest valid value is `strict`"),
        ("guard:\n  enabled: maybe", 2, "`guard.enabled` must be true or false, not `maybe`"),
        ("guard:\n  protected: data", 2, "must be a list"),
        ("rules:\n  command: npm *\n  deny: No.", 2, "`- ` before each item"),
        ("guard: false", 1, "`guard` must be `key: value` lines"),
        ("- guard", 1, "the file must be"),
        ("audit:\n  keep_days: 0", 2, "a number above 0"),
        ("audit:\n  rotate_mb: 20MB", 2, "a number above 0, not `20MB`"),
        ("tests:\n  command: [a, b]", 2, "must be text"),
        ("rules:\n  - command: x", 2, "exactly one of deny, ask"),
        ("rules:\n  - {command: x, path: y, deny: z}", 2, "exactly one of command, path"),
        ("rules:\n  - {command: x, change: modify, deny: z}", 2, "with `change` needs a `path`"),
        ("rules:\n  - {path: x, change: edit, deny: z}", 2, "`rules.change` cannot be `edit`"),
        ("rules:\n  - use: no-killing", 2, "nearest valid value is `no-killing-by-name`"),
    ],
)
def test_the_validator_and_the_schema_refuse(box, text, line, words):
    layer = read(box, text)
    assert layer.values == {}
    assert layer.problems[0].startswith(f"{box.project / 'handrail.yaml'}:{line}: ")
    assert words in layer.problems[0]
    assert not fits_schema(text)


ALIAS_BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("guard:\n\tlevel: strict", ":2: not valid YAML"),
        ("guard:\n\tlevel: strict", "spaces, not tabs"),
        ("lint:\n  exclude:\n    - *.py", "put quotes"),
        ("lint:\n  exclude:\n    - !keep.py", ":3: not valid YAML"),
        ("lint:\n  exclude:\n    - {a,b}.py", "put quotes"),
        ("lint:\n  exclude:\n    - a\n    -\n", ":4: `lint.exclude` has an empty item"),
        ("guard:\n  rebuildable: [out, '!out/notes']", ":2: `guard.rebuildable` cannot make exceptions"),
        ("tests:\n  command: echo a: b", "put quotes"),
        ('env:\n  path: ["C:\\Users"]', "single quotes"),
        ('tests:\n  command: "open\n\nlint: {}\n', ":2: not valid YAML"),
        ("guard: {}\nlint: {}\nguard: {}", ":3: `guard` is already set on line 1"),
        ("guard: {}\n---\nlint: {}", ":3: a second document"),
        ("guard:\n  protected: [\u201cdata\u201d]", ":2: `guard.protected` starts with a curly quote"),
        (GOOD.encode("cp1252"), ":3: not valid YAML: found a character that is not text. Save the file as UTF-8"),
        ("guard:\n  level:\xa0strict\n  enabled: true", "no-break spaces"),
        ("a: &a [*a]", "too large or too deeply nested"),
        (ALIAS_BOMB, "too large or too deeply nested"),
        ("#" * (layers.MAX_BYTES + 1), "at most 256 KB"),
        ('"\\e[2J": 1', r"`\x1b[2J`"),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_a_slip_gets_a_message_that_names_its_cause(box, text, words):
    layer = read(box, text)
    assert layer.values == {}
    assert words in layer.problems[0]


def test_quotes_around_a_boolean_do_not_matter(box):
    assert read(box, 'lint: {enabled: "false"}').values == {"lint": {"enabled": False}}


def test_the_schema_is_one_and_has_every_section():
    schema = json.loads(json_schema.render())
    jsonschema.Draft7Validator.check_schema(schema)
    assert list(schema["properties"]) == list(Config.declared())


def test_the_starter_changes_nothing_until_its_lines_are_uncommented(box):
    box.write("Cargo.toml")
    box.write("migrations/1.sql")
    text = starter(box.project)
    assert read(box, text).values == {}
    layer = read(box, text.replace("\n  # ", "\n  "))
    assert layer.problems == []
    assert layer.values["tests"] == {"command": "cargo test"}
    assert layer.values["guard"]["protected"] == ["migrations"]
    assert [rule["use"] for rule in layer.values["rules"] if "use" in rule] == list(STOCK_RULES)
    assert "env" not in layer.values


def test_the_example_in_the_docs_is_valid(box):
    example = (ROOT / "docs/config.md").read_text(encoding="utf-8").split("```yaml\n")[1].partition("```")[0]
    layer = read(box, example)
    assert (layer.values, layer.problems) == (yaml.safe_load(example), [])
