"""Start the `handrail` command from the plugin, a clone or a copy. It parses on any Python 3."""

import os
import sys

# PYTHONPATH often names the working folder, whose click.py or yaml.py must not be taken for a library.
borrowed = {os.path.abspath(entry) for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep)}
# Nor must a user's own hook, so this file's folder is on the path only for finding the package.
here = os.path.dirname(os.path.realpath(__file__))
others = [entry for entry in sys.path if os.path.abspath(entry) not in borrowed and entry != here]
sys.path[:] = [here]

from handrail import OLDEST_PYTHON  # noqa: E402

sys.path[:] = others

if sys.version_info < OLDEST_PYTHON:
    from handrail import interpreters

    sys.exit(interpreters.hand_over(sys.argv))

from handrail import bootstrap  # noqa: E402

bootstrap.start()
