"""What keeps a formatter from harming a file: a look at its content before, and a second opinion on the result."""

import ast
import json
import re
import warnings
from collections.abc import Callable
from html.parser import HTMLParser

from handrail.config import yaml_reader
from handrail.core import process
from handrail.toolchain import settings
from handrail.toolchain.file_context import C_FAMILY, JAVASCRIPT, PYTHON, SHELL, TYPESCRIPT, YAML

_GENERATED = r"@generated\b|(?i:generated\b.*\bdo not (edit|modify))"
_CONFLICT = r"(?m)^(<{7,}|>{7,}|\|{7,}) \S"

# Jinja, Django, Liquid and Twig; ERB, EJS and JSP; PHP; Template Toolkit; Terraform.
_STATEMENT = r"\{%.*%\}|\{%-?\s|<%[\s=#@_-]|<\?(php|=)|\[%.*%\]|%\{~? *(if|for) "
# Go, Helm, Hugo, Handlebars and all of the above. GitHub's ${{ }} is plain YAML.
_EXPRESSION = r"(?<!\$)\{\{"
# In code, it must not be a nested literal such as T{{a}}, {{a, b}} or {{a: b}}.
_EXPRESSION_IN_CODE = r"((?<![\w$\]>}])\{\{|(?<!\$)\{\{[-~]? )[-~\s]*[.#/$>]?[A-Za-z_][\w.]*\b(?![\w.]|\s*[,:]).*\}\}"
# CMake's and Autoconf's @NAME@, and the directives of code generators, lex and yacc.
_IN_C = r"@\w+@|^#cmakedefine|^[ \t]*\$(for|if|range|var) |^%[{%]"
_IN_YAML = (
    r"\{#.*#\}"  # Jinja's comments
    r"|^[ \t]*#(@|(if|set|foreach)\()"  # ytt and Velocity
    r"|[:-] +\{\w+\} *$|\[\[-? .* -?\]\]"  # Python's format fields, and Go or Jinja with other delimiters
)
_IN_HTML = (
    r"\{#|<[#@]\w|\{[$/]\w|\{(if|foreach) "  # Jinja's comments, FreeMarker, Smarty
    r"|%\(\w+\)[sd]|\[\[-? .* -?\]\]"  # Python's % fields, and Go or Jinja with other delimiters
)
# In Razor, Blade, Twirl, Velocity, Mako, Bottle, web.py and the like, a line that starts with a sign is code.
_DIRECTIVE_LINE = r"^[ \t]*(@[@(a-z]|[$#][a-z]|% *[a-z])"
_STYLE_OR_SCRIPT = r"(?is)<(style|script|pre)\b.*?</\1"
_IN_MARKDOWN = (
    r"""^[ \t>]*((!!!|\?\?\?\+?) +\w|===[!+]* +["']|/// *\w|-+8<-+)"""  # MkDocs' blocks and snippets
    r"|^[ \t>]*:::|\{/\*"  # Docusaurus' and VitePress' blocks, and MDX's comments
    r"|^:[ \t]+\S|\{:[ .#]"  # definition lists, and kramdown's attributes
    r"|\A\+\+\+$|\n\n---\n[\w-]+:\s"  # Hugo's front matter, and Slidev's for each slide
    r"|^>>>$|^ *-{3,}( +-{3,})+ *$"  # GitLab's block quotes, and pandoc's tables
)
_TEMPLATES = {
    **dict.fromkeys(YAML, rf"{_STATEMENT}|{_EXPRESSION}|{_IN_YAML}"),
    **dict.fromkeys((".md", ".mdx"), rf"{_STATEMENT}|(?<![$=])\{{\{{|{_IN_MARKDOWN}"),  # ={{ is JSX
    ".html": rf"{_STATEMENT}|\{{\{{|{_IN_HTML}",
    **dict.fromkeys((".vue", ".svelte", ".astro"), _STATEMENT),
}
_STRING = r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
_LITERALS = {
    **dict.fromkeys(PYTHON, rf"""#.*|(?s:'''.*?'''|\"\"\".*?\"\"\")|{_STRING}"""),
    **dict.fromkeys(SHELL, r"""(?<!\S)#.*|'[^']*'|"(?:\\.|[^"\\])*\""""),
}
_C_LIKE_LITERAL = rf"""//.*|/\*(?s:.*?)\*/|`[^`]*`|r#+"(?s:.*?)"#|{_STRING}"""
_FORTRAN = r"(?i:^ *(common */\w+/|parameter *\(\w+ *=|implicit none|(integer|real|logical)\b.* :: )[^;\n]*$)"

# What shows that a file is in another language than the one that formatters take its suffix for.
_OTHER_LANGUAGES = {
    **dict.fromkeys((*JAVASCRIPT, *TYPESCRIPT), r"\A\s*<(\?xml|!DOCTYPE|TS\b|tileset\b)"),  # Qt Linguist, Tiled
    **dict.fromkeys(SHELL, r"\A#!(?!.*\b(ba|da|k|mk|a)?sh\b)|^#compdef|^exec \S*(tclsh|wish|perl|python|guile).*\$0"),
    ".h": rf"^[ \t]*(\.(macro|section|globl|equ)\s|%(macro|define)\s)|__ASSEMBL(Y|ER)__|{_FORTRAN}",
    ".hh": r"\A<\?hh",
    # MATLAB, Mathematica, troff and mind maps have nothing of Objective-C.
    **dict.fromkeys((".m", ".mm"), r"\A(?![\s\S]*^[ \t]*(#\s*(import|include)|@(import|interface|implementation))\b)"),
    ".md": r"^\(define_",  # GCC's machine descriptions
    ".rs": r"^#pragma",  # RenderScript
}

_NEED_NO_END_TAG = (
    *("area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "param", "source", "track", "wbr"),
    *("dd", "dt", "li", "optgroup", "option", "p", "tbody", "td", "tfoot", "th", "thead", "tr"),
)


def is_off_limits(text: str) -> bool:
    """Whether no formatter may touch this text, not even one that the user has configured."""
    return bool(re.search(_GENERATED, text[:500]) or re.search(_CONFLICT, text))


def is_what_it_seems(text: str, suffix: str) -> bool:
    """False for a template, and for another language that uses the same suffix."""
    if suffix in _OTHER_LANGUAGES and re.search(_OTHER_LANGUAGES[suffix], text, re.MULTILINE):
        return False
    if suffix == ".html" and re.search(_DIRECTIVE_LINE, re.sub(_STYLE_OR_SCRIPT, "", text), re.MULTILINE):
        return False
    if suffix in _TEMPLATES:
        return not re.search(_TEMPLATES[suffix], text, re.MULTILINE)
    # Programs often hold templates in their strings, which a formatter leaves as they are.
    code = re.sub(_LITERALS.get(suffix, _C_LIKE_LITERAL), '""', text)
    if suffix in C_FAMILY and re.search(_IN_C, code, re.MULTILINE):
        return False
    if suffix in (*JAVASCRIPT, *TYPESCRIPT):
        code = code.replace("={{", "=")  # an object as an attribute of JSX
    return not re.search(rf"{_STATEMENT}|{_EXPRESSION_IN_CODE}|\A---\n", code)


def loses_a_word(old: bytes, new: bytes) -> bool:
    """Whether a name is gone, such as an import that a plugin took for unused."""
    return not _words(old) <= _words(new)


def _words(text: bytes) -> set[bytes]:
    return set(re.findall(rb"[a-z]{2,}", text.lower()))


def means_the_same(old: bytes, new: bytes, suffix: str) -> bool:
    """Whether a parser that is not the formatter's reads both alike. It has no say on a text that it cannot read."""
    earlier = _meaning(old, suffix)
    return earlier is None or earlier == _meaning(new, suffix)


def _meaning(text: bytes, suffix: str) -> object:
    try:
        return _READERS[suffix](text) if suffix in _READERS else None
    except (SyntaxError, ValueError, RecursionError, yaml_reader.YamlError, yaml_reader.NoReaderError):
        return None


def _python(text: bytes) -> object:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tree = ast.parse(text)
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant) and isinstance(node.value.value, str):
            node.value.value = ""  # a docstring is formatted too
        elif isinstance(node, ast.Constant):
            node.kind = None  # the u of u"text"
        elif isinstance(node, ast.Delete) and isinstance(node.targets[0], ast.Tuple):
            node.targets[:1] = node.targets[0].elts  # del (a, b)
    return ast.dump(tree)


def _json(text: bytes) -> object:
    return [json.loads(settings.strict_json(text.decode()), object_pairs_hook=tuple)]


def _yaml(text: bytes) -> object:
    return [_without_lines(node) for node in yaml_reader.documents(text, any_tags=True)]


def _without_lines(node: yaml_reader.YamlNode) -> object:
    if node.kind == yaml_reader.MAPPING:
        return [(_without_lines(key), _without_lines(value)) for key, value in node.value]
    if node.kind == yaml_reader.SEQUENCE:
        return list(map(_without_lines, node.value))
    return node.kind, node.value


def _html(text: bytes) -> object:
    """The tags. A formatter closes those that a partial, such as a page's header, leaves open on purpose."""
    tags = []

    class Reader(HTMLParser):
        def handle_starttag(self, tag: str, attrs: object) -> None:
            tags.append(tag)

        def handle_endtag(self, tag: str) -> None:
            if tag not in _NEED_NO_END_TAG:
                tags.append(f"/{tag}")

    Reader().feed(text.decode())
    return tags


def _shell(text: bytes) -> object:
    """Bash tells only whether a script parses."""
    bash = process.find_bash()
    return "parses" if bash and not process.run([bash, "-n"], stdin=text, timeout=10).returncode else None


_READERS: dict[str, Callable[[bytes], object]] = {
    **dict.fromkeys(PYTHON, _python),
    **dict.fromkeys((".json", ".jsonc"), _json),
    **dict.fromkeys(YAML, _yaml),
    **dict.fromkeys(SHELL, _shell),
    ".html": _html,
}
