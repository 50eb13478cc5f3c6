"""Which tests share an xdist worker, and in what order they are handed out."""

# Slowest first, so that no worker is left alone with a long file at the end.
_FIRST = ("team", "api", "browser", "optest", "project", "cli")


def group_of(item):
    """Tests that share a server or a suite stay together, or each worker would start its own."""
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    return parameters.get("new_database", item.path.stem)


def turn_of(item):
    folder = item.path.parent.name
    return _FIRST.index(folder) if folder in _FIRST else len(_FIRST)
