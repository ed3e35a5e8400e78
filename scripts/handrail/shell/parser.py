"""Turns Bash into a syntax tree."""

from __future__ import annotations

from handrail.shell import UnreadableError, syntax
from handrail.shell.syntax import Node, Redirect, Sequence, Simple, Text, Word, assigned_name, literal
from handrail.shell.words import WORD_ENDS, SyntaxProblemError, WordReader

MAX_CHARACTERS = 2_000_000
MAX_COMMANDS = 10_000
MAX_ARGUMENTS = 10_000

_REDIRECTIONS = ("&>>", "<<<", "<<-", "&>", "<<", "<>", "<&", ">>", ">|", ">&", "<", ">")


class Parser(WordReader):
    closers: tuple[str, ...] = ("then", "elif", "else", "fi", "do", "done", "esac", "}")
    separators: tuple[str, ...] = (";", "&")

    def __init__(self, text: str, depth: int = 0, *, with_spans: bool = False) -> None:
        if len(text) > MAX_CHARACTERS:
            raise UnreadableError(f"it is longer than {MAX_CHARACTERS:,} characters")
        super().__init__(text, depth)
        self._commands_read = 0
        self._with_spans = with_spans
        self._heredocs: list[Redirect] = []  # those whose body starts after the next newline

    def script(self) -> Node:
        body = self._sequence()
        if self.peek():
            self._unexpected()
        self._read_heredocs()
        return body

    def line(self) -> Node:
        body = self._sequence(to_line_end=True)
        if self.peek() and not self.take("\n"):
            self._unexpected()
        self._read_heredocs()
        return body

    def commands_until_parenthesis(self) -> Node:
        waiting, self._heredocs = self._heredocs, []
        body = self._block(")")
        self._heredocs = waiting + self._heredocs
        return body

    # Between words

    def _skip_blanks(self) -> None:
        self.match(r"(?:[ \t]|\\\n)*(?:#.*)?")  # a comment counts as a blank

    def _skip_lines(self) -> None:
        self._skip_blanks()
        while self.take("\n"):
            self._read_heredocs()
            self._skip_blanks()

    def _keyword(self) -> str:
        """The next word, if it is bare enough to be a reserved one."""
        self._skip_blanks()
        word = "}" if self.peek() == "}" else self.plain()
        end = self.at + len(word)
        return word if self.text[end : end + 1] in WORD_ENDS else ""

    def _take_keyword(self, *keywords: str) -> str:
        return self.take(keyword) if (keyword := self._keyword()) in keywords else ""

    def _expect(self, token: str) -> None:
        self._skip_lines()
        if not (self.take(token) if token == ")" else self._take_keyword(token)):
            self.fail(f"`{token}` is missing")

    def _unexpected(self) -> None:
        self.fail(f"`{self.plain() or self.peek()}` is unexpected" if self.peek().strip() else "a command is cut off")

    def _required_word(self) -> Word:
        self._skip_blanks()
        word = self.word()
        if not word:
            self._unexpected()
        return word

    def _argument(self) -> Word:
        """A word that is not the first of its command."""
        return self.word()

    def _words(self) -> list[Word]:
        self._skip_blanks()
        words = []
        while word := self._argument():
            words.append(word)
            self._skip_blanks()
        return words

    # Lists

    def _sequence(self, *, to_line_end: bool = False) -> Node:
        return self.nested(lambda: self._commands(to_line_end))

    def _commands(self, to_line_end: bool) -> Node:
        commands = []
        self._skip_lines()
        while self.peek() not in ")" and self.peek(2) not in (";;", ";&") and self._keyword() not in self.closers:
            command = self._and_or()
            separator = "" if self.peek(2) in (";;", ";&") else self.take(*self.separators)
            commands.append(syntax.Subshell(command) if separator.startswith("&") else command)
            self._skip_blanks()
            is_line_end = self.peek() == "\n"
            if to_line_end if is_line_end else not separator:
                break
            self._skip_lines()
        return commands[0] if len(commands) == 1 else Sequence(commands)

    def _and_or(self) -> Node:
        first, rest = self._pipeline(), []
        while operator := self.take("&&", "||"):
            self._skip_lines()
            rest.append((operator, self._pipeline()))
        return syntax.AndOr(first, rest) if rest else first

    def _pipeline(self) -> Node:
        negated = False
        while prefix := self._take_keyword("!", "time"):
            negated ^= prefix == "!"
            self._take_keyword("-p")
            if self.peek() in ";\n":
                return Sequence([])
        commands = [self._command()]
        while self.peek(2) != "||" and self.take("|&", "|"):
            self._skip_lines()
            commands.append(self._command())
        return syntax.Pipeline(commands, negated) if negated or len(commands) > 1 else commands[0]

    # Commands

    def _command(self) -> Node:
        self._commands_read += 1
        if self._commands_read > MAX_COMMANDS:
            raise UnreadableError(f"it has more than {MAX_COMMANDS:,} commands")
        body = self._compound()
        return self._redirected(body) if body else self._simple()

    def _redirected(self, body: Node) -> Node:
        redirects = []
        while redirect := self._redirect():
            redirects.append(redirect)
        return syntax.Redirected(body, redirects) if redirects else body

    def _compound(self) -> Node | None:
        keyword = self._take_keyword("{", "if", "while", "until", "for", "select", "case", "function", "[[", "coproc")
        if keyword == "{":
            return self._block("}")
        if keyword == "if":
            return self._if()
        if keyword in ("while", "until"):
            return syntax.While(syntax.Pipeline([self._sequence()], keyword == "until"), self._body())
        if keyword in ("for", "select"):
            return self._for()
        if keyword == "case":
            return self._case()
        if keyword == "function":
            return self._function(self._required_word())
        if keyword == "[[":
            return self._conditional()
        if keyword == "coproc":
            return self._coprocess()
        if arithmetic := self.arithmetic():
            return Simple([], [[Text("((", False)], arithmetic.inside], [])
        return syntax.Subshell(self._block(")")) if self.take("(") else None

    def _block(self, closer: str) -> Node:
        body = self._sequence()
        self._expect(closer)
        return body

    def _if(self) -> Node:
        return self.nested(lambda: self._then(self._sequence()))

    def _then(self, condition: Node) -> Node:
        self._expect("then")
        then = self._sequence()
        if self._take_keyword("elif"):
            otherwise = self._if()
        else:
            self._take_keyword("else")
            otherwise = self._block("fi")
        return syntax.If(condition, then, otherwise)

    def _for(self) -> Node:
        self._skip_blanks()
        arithmetic = self.arithmetic()
        name = "_" if arithmetic else literal(self._required_word())
        items: list[Word] = [[arithmetic or syntax.Parameter("@", True)]]
        self._skip_lines()
        if self._take_keyword("in"):
            items = self._words()
        return syntax.For(name, items, self._body())

    def _body(self) -> Node:
        """What a loop repeats."""
        self.take(";")
        self._skip_lines()
        if self._take_keyword("{"):
            return self._block("}")
        self._expect("do")
        return self._block("done")

    def _case(self) -> Node:
        subject, clauses = self._required_word(), []
        self._expect("in")
        self._skip_lines()
        while not self._take_keyword("esac"):
            self.take("(")
            patterns = self._words()
            while self.take("|"):
                patterns += self._words()
            self._expect(")")
            body = self._sequence()
            clauses.append((patterns, body, self.take(";;&", ";;", ";&").endswith("&")))
            self._skip_lines()
        return syntax.Case(subject, clauses)

    def _function(self, name: Word) -> Node:
        self._skip_blanks()
        if self.peek(80)[1:].lstrip().startswith(")") and self.take("("):
            self._expect(")")
        self._skip_lines()
        return syntax.Function(literal(name), self._redirected(self.nested(self._function_body)))

    def _function_body(self) -> Node:
        return self._compound() or self.fail("a function has no body")

    def _coprocess(self) -> Node:
        name = self._keyword()
        if name.isidentifier() and self.peek(len(name) + 2)[-2:] in (" {", " ("):
            self.take(name)
        return syntax.Subshell(self.nested(self._command))

    def _conditional(self) -> Node:
        words: list[Word] = [[Text("[[", False)]]
        while not self._take_keyword("]]"):
            operator = self.take("&&", "||", "(", ")", "<", ">", "|")
            words.append([Text(operator, False)] if operator else self._required_word())
            self._skip_lines()
        return Simple([], words, [])

    def _simple(self) -> Node:
        spans: list[tuple[int, int]] = []
        command = Simple([], [], [], spans if self._with_spans else None)
        while True:
            if redirect := self._redirect():
                command.redirects.append(redirect)
                continue
            start, word = self.at, self._argument() if command.words else self.word()
            if not word:
                break
            if len(command.words) > MAX_ARGUMENTS:
                raise UnreadableError(f"a command has more than {MAX_ARGUMENTS:,} arguments")
            if assigned_name(word) and self.text[self.at - 1] == "=" and self.take("("):
                word.append(self._array())
            if assigned_name(word) and not command.words:
                command.assignments.append(word)
            else:
                command.words.append(word)
                spans.append((start, self.at))
        if self.peek() == "(" and len(command.words) == 1 and self.peek(80)[1:].lstrip().startswith(")"):
            return self._function(command.words[0])
        if not (command.words or command.assignments or command.redirects):
            self._unexpected()
        return command

    def _array(self) -> syntax.Array:
        items = self._words()
        while self.peek() == "\n":
            self._skip_lines()
            items += self._words()
        self._expect(")")
        return syntax.Array(items)

    # Redirections

    def _redirect(self) -> Redirect | None:
        self._skip_blanks()
        start = self.at
        descriptor = self.scan(r"\d*")
        operator = self._redirection_operator() if self.peek() in "<>&" and self.peek(2) not in ("<(", ">(") else ""
        if not operator or (descriptor and operator[0] == "&"):
            self.at = start
            return None
        self._skip_blanks()
        start = self.at
        redirect = Redirect(descriptor, operator, self._required_word())
        if operator in ("<<", "<<-"):
            redirect.target = [Text(self.text[start : self.at], False)]
            self._heredocs.append(redirect)
        return redirect

    def _redirection_operator(self) -> str:
        return self.take(*_REDIRECTIONS)

    def _read_heredocs(self) -> None:
        waiting, self._heredocs = self._heredocs, []
        for redirect in waiting:
            written = literal(redirect.target)
            delimiter = written.translate({ord(quote): None for quote in "'\"\\"})
            body = self._heredoc_body(delimiter, "\t" if redirect.operator == "<<-" else "")
            redirect.target = [Text(body, True)] if delimiter != written else self._expandable(body)

    def _heredoc_body(self, delimiter: str, indent: str) -> str:
        start = search = self.at
        end = self.at = len(self.text)
        while search < end and (found := self.text.find(delimiter, search)) >= 0:
            line_start = self.text.rfind("\n", 0, found) + 1
            search = self.text.find("\n", found) + 1 or len(self.text) + 1
            line = self.text[line_start : search - 1].lstrip(indent)
            closes_substitution = self.depth > 1 and line.startswith(delimiter + ")")
            if line == delimiter or closes_substitution:
                end, self.at = line_start, search if line == delimiter else found + len(delimiter)
        body = self.text[start:end]
        return "".join(line.lstrip(indent) for line in body.splitlines(keepends=True)) if indent else body

    def _expandable(self, body: str) -> Word:
        try:
            return type(self)(body, self.depth + 1).parts("", quoted=True)
        except SyntaxProblemError:
            return [syntax.Opaque([])]  # Bash finds this out only when it gets here, and carries on
