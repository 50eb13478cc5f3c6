"""The one exception that means "the input is unusable", as opposed to a fault of ours."""


class InputError(Exception):
    """Unusable input. The message names the cause and the remedy, and is fit to show."""
