"""`gh` and `glab`, whose `api` can send any request. Their other subcommands are in `rows`."""

from handrail.simulate.call import Call, Steps
from handrail.simulate.commands import by_rows
from handrail.simulate.commands.http import content, graphql_deletion, names_small_thing
from handrail.simulate.effects import Hazard
from handrail.simulate.options import Options


def forge(call: Call) -> Steps:
    options = Options(call.args, "X|method= H|header= f|raw-field= F|field= q|jq= t|template= hostname= input= h|help")
    verb, endpoint, *_ = [*options.operands, "", ""]
    if verb == "api" and options.get("method").upper() == "DELETE":
        if "help" not in options and not names_small_thing(endpoint):
            yield Hazard("git-remote", "delete hosted data")
    elif verb == "api" and endpoint == "graphql":
        fields = (content(call, word.partition("query=")[2]) for word in call.args)
        if name := graphql_deletion("".join(fields)):
            yield Hazard("git-remote", f"delete hosted data with the mutation {name}")
    yield from by_rows(call)
