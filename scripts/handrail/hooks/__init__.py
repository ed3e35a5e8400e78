"""The heavy work of each hook, in a package named after its config key. The hooks themselves are scripts/NAME.py."""
