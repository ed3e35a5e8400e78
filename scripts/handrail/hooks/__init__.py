"""One module per hook, each with `handle(event, config) -> Response | None`.

A process starts for every event, so these modules import what real work needs only once there is some.
"""
