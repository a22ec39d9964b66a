"""What all plots share."""

from typing import Any

from gpulp.errors import InputError, install_advice

LONGEST_TEXT = 60


def load_pyplot() -> Any:
    try:
        from matplotlib import pyplot
    except ImportError:
        raise InputError(f"plots need Matplotlib: {install_advice('plot')}") from None
    return pyplot


def figure(width: float, height: float, columns: int = 1) -> tuple[Any, Any]:
    """A figure, and its row of axes."""
    made, axes = load_pyplot().subplots(
        1, columns, figsize=(width, height), layout="constrained", squeeze=False, sharey=True
    )
    for each in axes[0]:
        each.spines[["top", "right"]].set_visible(False)
    return made, axes[0]


def literal(value: object) -> str:
    """A user's text as Matplotlib must be given it, so that it is not read as mathematics."""
    text = "".join(sign if sign.isprintable() else " " for sign in str(value))
    text = text if len(text) <= LONGEST_TEXT else text[: LONGEST_TEXT - 1] + "…"
    return text.replace("$", r"\$")
