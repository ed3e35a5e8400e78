"""Start the `handrail` command from a plugin install or a bare clone."""

import os
import sys

if sys.version_info < (3, 9):  # noqa: UP036
    sys.exit("handrail needs Python 3.9 or later. This is " + sys.version.split()[0] + ".")

# PYTHONPATH often names the working folder, whose click.py or yaml.py must not be taken for a library.
borrowed = {os.path.abspath(entry) for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep)}
sys.path[:] = [os.path.dirname(os.path.realpath(__file__))] + [
    entry for entry in sys.path if os.path.abspath(entry) not in borrowed
]

from handrail import bootstrap  # noqa: E402

bootstrap.start(__file__)
