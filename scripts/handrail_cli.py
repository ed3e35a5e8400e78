"""Start the `handrail` command from a plugin install or a bare clone. It parses on any Python 3."""

import os
import sys

# PYTHONPATH often names the working folder, whose click.py or yaml.py must not be taken for a library.
borrowed = {os.path.abspath(entry) for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep)}
sys.path[:] = [os.path.dirname(os.path.realpath(__file__))] + [
    entry for entry in sys.path if os.path.abspath(entry) not in borrowed
]

from handrail import OLDEST_PYTHON  # noqa: E402

if sys.version_info < OLDEST_PYTHON:
    from handrail import interpreters

    sys.exit(interpreters.hand_over(sys.argv))

from handrail import bootstrap  # noqa: E402

bootstrap.start(__file__)
