"""HTTP clients: the files that they write, and the requests that delete a server's data."""

import re

from handrail.shell import UNKNOWN
from handrail.simulate.call import Call, Steps, UnknownInput, UnmodelledEffects
from handrail.simulate.commands import sql
from handrail.simulate.effects import Hazard, writing
from handrail.simulate.options import Options

MAX_NESTING = 8

_CURL = (
    "o|output= X|request|method= d|data-raw|data-binary|data-urlencode|json|data= url= H|header= u|user= w|write-out= "
    "A|user-agent= e|referer= b|cookie= c|cookie-jar= m|max-time= connect-timeout= retry= x|proxy= cacert= E|cert= "
    "key= F|form= T|upload-file= D|dump-header= K|config= resolve= unix-socket= oauth2-bearer= aws-sigv4= h|help"
)
_WGET = "O|output-document|output= method= body-data|post-data|data= header= user= password= P= o= T= t= h|help"
_LOCAL_HOST = r"(?:[\w.-]+\.)?localhost|127(?:\.\d+){3}|0\.0\.0\.0|\[::1?\]|host\.docker\.internal|[\w.-]+\.test|"
_SQL_ENDPOINT = rf"query|sql|:8123|:8443|{UNKNOWN}"  # the ports are ClickHouse's
_SQL_IN_BODY = r'(?i)(?:^|"(?:query|sql)": *")((?:drop|truncate|delete from) (?:\\.|[^"\\])*)'
_LARGE_THINGS = {"project", "database", "volume", "service", "environment", "domain", "bucket", "site", "app", "secret"}
_DELETING_VERBS = {"delete", "destroy", "drop", "purge", "truncate", "wipe", "erase", "terminate"}
# Deleting one of these is everyday work, and loses next to nothing.
_SMALL_THINGS = {
    "comment", "reaction", "label", "review", "notification", "draft", "session", "cache", "relation", "assignee",
    "requested_reviewer",
}  # fmt: skip


def is_local(url: str) -> bool:
    """Whether a URL, with or without its scheme, names this machine."""
    authority = re.split(r"[/?#]", re.sub(r"^[\w+]+://", "", url))[0].rpartition("@")[2]
    return bool(re.fullmatch(rf"(?i)(?:{_LOCAL_HOST})(?::.*)?", authority))


def graphql_deletion(text: str) -> str:
    """The name of a mutation in the text that deletes something, or nothing. The text may still be inside JSON."""
    mutation = re.search(r"(?s)(?:^|[\"'=]|\\n)\s*mutation\b[^{]{0,500}\{(.*)", text)
    fields = mutation[1].replace("\\n", " ") if mutation else ""
    for _ in range(MAX_NESTING):  # leave out each mutation's arguments, and the fields that it is asked for
        fields = re.sub(r"\([^()]*\)|\{[^{}]*\}", " ", fields)
    for name in re.findall(r"\w+", fields.partition("}")[0]):
        words = {word.lower() for word in re.findall(r"[A-Z]?[a-z]+", name)}
        removes = "remove" in words and len(words) == 2 and words & _LARGE_THINGS  # and not `removeProjectMember`
        if removes or (words & _DELETING_VERBS and not words & _SMALL_THINGS):
            return str(name)
    return ""


def request(call: Call, method: str, urls: list[str], bodies: list[str]) -> Steps:
    yield UnmodelledEffects()
    if not (method or bodies) or (call.disk.is_local and all(map(is_local, urls))):
        return
    body = "\n".join(content(call, each) for each in bodies)
    if UNKNOWN in body:
        yield UnknownInput()
    is_by_path = (method.upper() == "POST" or bodies) and any(re.search(r"/(delete|destroy)/?$", url) for url in urls)
    is_by_method = method.upper() == "DELETE" and not (urls and all(map(names_small_thing, urls)))
    is_by_query = "match_all" in body and any("_delete_by_query" in url for url in urls)
    if is_by_method or is_by_path or is_by_query:
        yield Hazard("infrastructure", "delete a server's data")
    elif name := graphql_deletion(body):
        yield Hazard("infrastructure", f"delete a server's data with the mutation {name}")
    elif re.search(_SQL_ENDPOINT, " ".join(urls)) and (statement := re.search(_SQL_IN_BODY, body)):
        yield from sql.hazards(statement[1])


def names_small_thing(url: str) -> bool:
    """As in `.../comments/7`, or `.../issues/7/labels`. All of `/comments` is no small thing."""
    parts = [part.removesuffix("s") for part in url.partition("?")[0].rstrip("/").split("/")]
    owner, last = ["", *parts][-2:]
    return owner in _SMALL_THINGS or (last in _SMALL_THINGS and (owner.isdecimal() or owner == UNKNOWN))


def content(call: Call, body: str) -> str:
    return call.read_all([body[1:]]).text if body.startswith("@") else body


def download(call: Call) -> Steps:
    options = Options(call.args, _CURL if call.name == "curl" else _WGET)
    for name in options.all("output"):
        if name != "-":
            yield from writing(call.path(name))
    if "help" not in options:
        yield from request(call, options.get("method"), options.operands + options.all("url"), options.all("data"))


def httpie(call: Call) -> Steps:
    options = Options(call.args, "a|auth= A|auth-type= o|output= p|print= raw= session= timeout= verify= offline")
    words = options.operands if options.first.isalpha() and options.first != "localhost" else ["", *options.operands]
    if "offline" not in options:
        yield from request(call, words[0], words[1:2], [*words[2:], *options.all("raw"), call.stdin.text])


def cmdlet(call: Call) -> Steps:
    named = {name.lower(): value for name, value in zip(call.args, call.args[1:])}
    urls = [named["-uri"]] if "-uri" in named else [word for word in call.args if "://" in word] or [UNKNOWN]
    yield from request(call, named.get("-method", ""), urls, [named.get("-body", "")])
