"""Start the `handrail` command from a plugin install or a bare clone."""

from handrail.cli import main

main(prog_name="handrail")
