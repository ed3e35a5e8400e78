"""PowerShell text to a syntax tree. It accepts somewhat more than PowerShell does."""

from __future__ import annotations

import re

from handrail.shell import UnreadableError
from handrail.shell.powershell import syntax
from handrail.shell.powershell.syntax import NOTHING, Constant, PsNode, PsSequence

MAX_LOOKS = 1_000_000  # at the text, about ten for each word

_BLANK = r"(?:[ \t\r\xa0]|`\r?\n|<#.*?#>|#[^\n]*)*"
_BLANK_LINES = r"(?:\s|`\r?\n|<#.*?#>|#[^\n]*)*"
_VARIABLE = r"\$(?:\{([^}]*)\}|(\w+(?::\w+)?|[?$^]))"
_TYPE = r"\[([A-Za-z][\w.]*)(?:[^][\n]|\[[^]\n]*\])*\]"
_END_OF_COMMAND = r"[;\n|)}]|&&|&(?=\s|\Z)|\Z"
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}
# From the loosest to the tightest.
_OPERATORS = (r"-(?:and|or|xor)\b", r"-[a-z]+\b", r"[-+*/%](?!=)|\.\.|\?\??|:", r",")
_SMART = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")


def parse(text: str) -> PsNode:
    try:
        return _PowerShellParser(text.translate(_SMART)).statements(r"\Z")
    except RecursionError:
        raise UnreadableError("it is nested too deeply") from None


class _PowerShellParser:
    def __init__(self, text: str) -> None:
        self._text = text
        self._at = 0
        self._looks = 0

    def _sees(self, pattern: str) -> re.Match[str] | None:
        self._looks += 1
        if self._looks > MAX_LOOKS:
            raise UnreadableError("it has too many words")
        return re.compile(pattern, re.DOTALL | re.IGNORECASE).match(self._text, self._at)

    def _take(self, pattern: str, after: str = "") -> re.Match[str] | None:
        """Steps over a pattern, and over the blanks `after` which it stands, only if it is there."""
        start = self._at
        if after and (blanks := self._sees(after)):
            self._at = blanks.end()
        match = self._sees(pattern)
        self._at = match.end() if match else start
        return match

    def _expect(self, pattern: str, after: str = _BLANK_LINES) -> re.Match[str]:
        if match := self._take(pattern, after):
            return match
        line = self._text.count("\n", 0, self._at) + 1
        raise UnreadableError(f"line {line} is not PowerShell that handrail can read")

    def statements(self, closer: str) -> PsNode:
        found = []
        while not self._take(closer, _BLANK_LINES):
            if self._take(r"\{", _BLANK_LINES):  # the body of a loop or a switch
                found.append(self.statements(r"\}"))
            elif not self._take(r";|&&|\|\||&(?=\s*(?:\n|\Z))", _BLANK_LINES):
                found.append(self._statement())
        return PsSequence(found)

    def _enclosed(self, opener: str, closer: str) -> PsNode:
        self._expect(opener)
        return self.statements(closer)

    def _statement(self) -> PsNode:
        self._take(_BLANK_LINES)
        if self._take(r"if(?=\s*\()"):
            return self._if()
        if match := self._take(rf"foreach\s*\(\s*{_VARIABLE}\s+in\b"):
            return syntax.ForEach(match[1] or match[2], self.statements(r"\)"), self._enclosed(r"\{", r"\}"))
        if match := self._take(r"(?:function|filter)\s+([\w:-]+)"):
            parameters = self._parameters() if self._take(r"\(", _BLANK) else NOTHING
            return syntax.PsFunction(match[1], PsSequence([parameters, self._enclosed(r"\{", r"\}")]))
        if self._take(rf"(?:{_TYPE}\s*)?param\s*\("):
            return self._parameters()
        if self._take(r"(?:while|until|for|switch)(?:\s+-\w+)*\s*\("):
            return self.statements(r"\)")
        if self._take(rf"(?:try|catch|finally|do|begin|process|end|trap|default)[\s,]*(?:{_TYPE}[\s,]*)*(?=\{{)"):
            return self._enclosed(r"\{", r"\}")
        if match := self._take(r"(return|exit|throw|break|continue)(?![\w-])"):
            return syntax.PsJump(match[1].lower(), NOTHING if self._ends() else self._pipeline())
        return self._pipeline()

    def _if(self) -> PsNode:
        test, body = self._enclosed(r"\(", r"\)"), self._enclosed(r"\{", r"\}")
        if self._take(r"elseif\b", _BLANK_LINES):
            return syntax.PsIf(test, body, self._if())
        has_else = self._take(r"else\b", _BLANK_LINES)
        return syntax.PsIf(test, body, self._enclosed(r"\{", r"\}") if has_else else NOTHING)

    def _parameters(self) -> PsNode:
        defaults = {}
        while not self._take(r"\)", _BLANK_LINES):
            match = self._expect(rf",?\s*(?:{_TYPE}\s*)*{_VARIABLE}")
            has_default = self._take(r"=", _BLANK)
            defaults[match[2] or match[3]] = self._operand() if has_default else NOTHING
        return syntax.Parameters(defaults)

    def _ends(self) -> bool:
        self._take(_BLANK)
        return bool(self._sees(_END_OF_COMMAND))

    def _pipeline(self) -> PsNode:
        stages = [self._stage()]
        if match := self._take(r"([-+*/?]*)=", _BLANK):
            return syntax.Assignment(stages[0], match[1], self._statement())
        while self._take(r"\|(?!\|)", _BLANK_LINES):
            stages.append(self._stage())
        return syntax.PsPipeline(stages)

    def _stage(self) -> PsNode:
        self._take(_BLANK_LINES)
        is_expression = self._sees(r"""[$"'({@\[!,+-]|\d[\d.]*(?![\w.])""") and not self._sees(r"-[a-z]+-")
        self._take(r"&|\.(?=\s)")
        words = [self._expression() if is_expression else self._word()]
        redirects = []
        while not self._ends():
            if match := self._take(r"([\d*]?)(>>?)(&\d)?"):
                redirects += [] if match[3] else [(match[1], match[2], self._argument())]
            elif is_expression:
                break
            elif match := self._take(r"--%[ \t]+([^\r\n|]*)"):  # the rest goes to the program as it stands
                words += [Constant(word.replace('"', "")) for word in re.findall(r'(?:"[^"]*"|\S)+', match[1])]
            elif match := self._take(r"[-\u2013]([a-z][\w-]*)(?:(:)|(?=[\s;|)}]|\Z))"):
                words.append(syntax.ParameterName(match[1], self._argument() if match[2] else None))
            else:
                words.append(self._argument())
        stage = words[0] if is_expression else syntax.PsCommand(words)
        for stream, operator, target in redirects:
            stage = syntax.PsRedirected(stage, stream, target, appends=operator == ">>")
        return stage

    def _argument(self) -> PsNode:
        items = [self._word()]
        while self._take(",", _BLANK):
            self._take(_BLANK_LINES)
            items.append(self._word())
        return items[0] if len(items) == 1 else PsSequence(items)

    def _word(self) -> PsNode:
        self._take(_BLANK)
        if match := self._take(r"@(\w+)(?![\w/@])"):
            return syntax.Splat(match[1])
        if self._sees(r"""[({'"]|@[({'"]"""):  # a word that starts with a string ends with it: `"a"b` is two
            return self._operand()
        parts: list[PsNode] = []
        while not parts or not self._sees(r"[\s;|(){},>]|&|\Z"):
            if self._sees(rf"""['"]|\$\(|{_VARIABLE}"""):
                parts.append(self._primary() if parts else self._members(self._primary()))
            else:
                match = self._expect(r"""`(.)|\$|[^\s;|(){},>&'"`$]+""", "")
                parts.append(Constant(match[1] or match[0]))
        return parts[0] if len(parts) == 1 else syntax.Template(parts)

    def _expression(self, level: int = 0) -> PsNode:
        if level == len(_OPERATORS):
            return self._operand()
        left = self._expression(level + 1)
        looser = "".join(f"(?!{pattern})" for pattern in _OPERATORS[:level])
        while match := self._take(f"{looser}(?:{_OPERATORS[level]})", _BLANK):
            left = syntax.Operation(match[0].lower(), left, self._expression(level + 1))
        return left

    def _operand(self) -> PsNode:
        signs = []
        while match := self._take(rf"-[a-z]+\b|[-+!,]|{_TYPE}(?=\s*[$@('\"\d\[])", _BLANK_LINES):
            signs.append(match[0].lower())
        node = self._members(self._primary())
        for sign in reversed(signs):
            node = syntax.Prefix(sign, node)
        return node

    def _members(self, node: PsNode) -> PsNode:
        while match := self._take(r"""(?:\??\.|::)(\w+|'[^']*'|"[^"]*"|\$\w+)(\()?|\[|\+\+|--"""):
            if match[0] == "[":
                node = syntax.Operation("[]", node, self.statements(r"\]"))
            elif match[1]:
                node = syntax.Member(node, match[1].lower(), self.statements(r"\)") if match[2] else None)
        return node

    def _primary(self) -> PsNode:
        self._take(_BLANK_LINES)
        if match := self._take(r"@'[ \t\r]*\n(?:(.*?)\r?\n)??'@|'((?:[^']|'')*)'"):
            return Constant(match[1] or (match[2] or "").replace("''", "'"))
        if self._take(r'@"[ \t\r]*\n'):
            return self._template(r'\r?\n"@|(?<=\n)"@')
        if self._take('"'):
            return self._template('"(?!")', doubles_quotes=True)
        if self._take(r"@\("):
            return syntax.PsArray([self.statements(r"\)")])
        if self._take(r"\$?\("):
            return self.statements(r"\)")
        if self._take(r"\{"):
            return Constant(self.statements(r"\}"))
        if self._take(r"@\{"):
            return self._table()
        if match := self._take(_TYPE):
            return syntax.TypeName(f"[{match[1].lower().removeprefix('system.')}]")
        match = self._expect(rf"{_VARIABLE}|\d+(?:\.\d+)?\w*")
        return syntax.Variable(match[1] or match[2]) if match[0][0] == "$" else Constant(match[0])

    def _table(self) -> PsNode:
        entries = {}
        while not self._take(r"[\s;]*\}", _BLANK_LINES):
            key = self._expect(r"""[\s;]*['"]?([^='"\n]+?)['"]?[ \t]*=""")[1]
            entries[key.lower()] = self._statement()
        return syntax.HashTable(entries)

    def _template(self, closer: str, *, doubles_quotes: bool = False) -> PsNode:
        parts: list[PsNode] = []
        while not self._take(closer):
            if self._sees(rf"\$\(|{_VARIABLE}"):
                parts.append(self._primary())
            elif doubles_quotes and self._take('""'):
                parts.append(Constant('"'))
            else:
                match = self._expect(r'`(.)|[^`$"\r\n]+|.', "")
                parts.append(Constant(_ESCAPES.get(match[1], match[1]) if match[1] else match[0]))
        return syntax.Template(parts)
