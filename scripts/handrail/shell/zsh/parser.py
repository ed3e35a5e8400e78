"""What zsh adds to Bash's syntax: short forms of compound commands, richer parameters, and groups in globs."""

from __future__ import annotations

import re

from handrail.shell import syntax
from handrail.shell.parser import Parser
from handrail.shell.syntax import Node, Opaque, Part, Sequence, Simple, Text, Word, ZshParameter, assigned_name, literal
from handrail.shell.words import WORD_ENDS

# Each of zsh's own redirections, longest first, as Bash writes it.
_REDIRECTIONS = {
    **dict.fromkeys(("&>>!", "&>>|", ">>&!", ">>&|", ">>&", ">>!", ">>|"), ">>"),
    **dict.fromkeys(("&>!", "&>|", ">&!", ">&|", ">!"), ">|"),
}
_MODIFIER = r":([aAPhtrelu]|g?s([/|#])(?:(?!\2)[^\s}])*\2(?:(?!\2)[^\s}\"])*\2?)"
_FLAG = r"([sj])(?:([^\w(\[{])(.*?)\2|\((.*?)\))|([^)])"
_ANONYMOUS = "(anonymous)"


class ZshParser(Parser):
    closers = (*Parser.closers, "end")
    separators = ("&!", "&|", *Parser.separators)

    # Words

    def word(self) -> Word:
        if self.take("=("):
            return [syntax.ProcessSubstitution(self.commands_until_parenthesis())]
        word: Word = []
        while True:
            word += self.parts(WORD_ENDS)
            if self.take("<(", ">("):
                word.append(syntax.ProcessSubstitution(self.commands_until_parenthesis()))
            elif self.peek() == "<" and (numbers := self.match(r"<\d*-\d*>")):
                word.append(Text(numbers[0], False))
            elif word and self._opens_group(word):
                word += self.nested(self._group)
            else:
                return self._without_closing_brace(word)

    def _argument(self) -> Word:
        if self.peek() == "(" and self._opens_group([]):
            return self.nested(self._group) + self.word()
        return [] if self._keyword() == "}" else self.word()

    def _opens_group(self, word: Word) -> bool:
        is_array = bool(assigned_name(word)) and self.text[self.at - 1] == "="
        return self.peek() == "(" and not is_array and not self.peek(80)[1:].lstrip().startswith(")")

    def _group(self) -> Word:
        word: Word = [Text(self.take("("), False), *self.parts("()")]
        while self.peek() == "(":
            word += self.nested(self._group) + self.parts("()")
        return [*word, Text(self.close("(", ")"), False)]

    def _without_closing_brace(self, word: Word) -> Word:
        """`{ echo a}` is a whole block."""
        last = word[-1] if word else None
        if isinstance(last, Text) and not last.quoted and last.value.endswith("}") and "{" not in syntax.bare(word):
            last.value, self.at = last.value[:-1], self.at - 1
            return word if last.value else word[:-1]
        return word

    def _parameter(self, quoted: bool) -> Part:
        prefix = self.scan(r"[=~^#+]+(?=[A-Za-z_])")
        if not (name := self._parameter_name()):
            return Text("$", quoted)
        parameter = ZshParameter(name, quoted)
        parameter.flags = dict.fromkeys(prefix, ())
        self._suffixes(parameter)
        return parameter

    def _braced(self, quoted: bool) -> Part:
        parameter = ZshParameter("", quoted)
        if self.take("("):
            while flag := self.match(_FLAG):
                parameter.flags[flag[1] or flag[5]] = (flag[3] or flag[4] or "",) if flag[1] else ()
            self.take(")")
        parameter.flags.update(dict.fromkeys(self.scan(r"[=~^#+]+(?!})"), ()))
        if self.peek(2) in ("${", "$(") or self.peek() == '"':
            parameter.inner = self._next_parts(self.peek(), "}", quoted)
        else:
            parameter.name = self._parameter_name()
        self._suffixes(parameter)
        parameter.operator = self.take(":#") or self._operator()
        parameter.operand = self.parts("}", quoted and parameter.operator[-1:] not in "#%/")
        self.close("${", "}")
        return Opaque(parameter.operand) if parameter.operand and not parameter.operator else parameter

    def _suffixes(self, parameter: ZshParameter) -> None:
        if self.peek() == "[" and (subscript := self.match(r'\[([^]\n"]{1,200})\]')):
            parameter.subscript = ZshParser(subscript[1], self.depth + 1).parts("", quoted=True)
        while self.peek() == ":" and (modifier := self.match(_MODIFIER)):
            parameter.modifiers.append(modifier[1])

    # Commands

    def _redirection_operator(self) -> str:
        if re.match(r"<\d*-\d*>", self.peek(24)):
            return ""
        return _REDIRECTIONS.get(self.take(*_REDIRECTIONS)) or super()._redirection_operator()

    def _compound(self) -> Node | None:
        if self._take_keyword("foreach"):
            return self._for(closer="end")
        if self._take_keyword("repeat"):
            return syntax.For("_", [self._required_word()], self._body())
        if self.peek() in "(f" and self.match(r"(?:\(\s*\)|function)\s*(?={)"):
            definition = syntax.Function(_ANONYMOUS, self._function_body())
            return Sequence([definition, Simple([], [[Text(_ANONYMOUS, True)], *self._words()], [])])
        if self.peek() == "{" and self.match(r"{(?=[a-z]+\s)"):
            return self._block("}")
        body = super()._compound()
        return Sequence([body, self._function_body()]) if body and self._take_keyword("always") else body

    def _function_body(self) -> Node:
        return self._command()

    def _then(self, condition: Node) -> Node:
        if not self._take_keyword("{"):
            return super()._then(condition)
        then = self._block("}")
        if self._take_keyword("elif"):
            return syntax.If(condition, then, self._if())
        return syntax.If(condition, then, self._command() if self._take_keyword("else") else Sequence([]))

    def _for(self, closer: str = "") -> Node:
        self._skip_blanks()
        if self.peek(2) == "((":
            return super()._for()
        name, others = self._name(), []
        while self._keyword().isidentifier() and self._keyword() not in ("in", "do"):
            others.append(self._name())
        items: list[Word] = [[ZshParameter("@", True)]]
        if self.take("("):
            items = self._array().items
        elif self._take_keyword("in"):
            items = self._words()
        # Each of several names is taken to get every item.
        copies = [Simple([[Text(f"{other}=", False), ZshParameter(name, True)]], [], []) for other in others]
        return syntax.For(name, items, Sequence([*copies, self._body(closer)]))

    def _body(self, closer: str = "") -> Node:
        self._skip_blanks()
        self.take(";")
        self._skip_lines()
        if closer or self._take_keyword("do"):
            return self._block(closer or "done")
        return self.nested(self._and_or)

    def _simple(self) -> Node:
        command = super()._simple()
        if isinstance(command, Simple) and command.words and (name := literal(command.words[0])).startswith("="):
            command.words[0] = [Text(name[1:], False)]  # `=rm` is the path of `rm`
        return command
