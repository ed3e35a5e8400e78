"""Runs several hooks on one event, in one process: `handrail_hooks.py block_destructive audit_log < event.json`.

Each name is a script in this folder. The wiring starts this file, since it parses on any Python 3.
"""

import os
import sys

sys.path.insert(0, os.path.dirname(os.path.realpath(__file__)))

from handrail import launch

launch.main(sys.argv[1:])
