"""Writes a run's settings as they would be typed, or read, by someone who repeats it."""

from collections.abc import Mapping


def as_arguments(options: Mapping[str, object]) -> list[str]:
    """Write options as a command's arguments, leaving out those that are not set.

    Example:
        >>> as_arguments({"seed": "0", "sheet": None, "control": ["age", "debt"], "html": True})
        ['--seed', '0', '--control', 'age,debt', '--html']
    """
    arguments = []
    for name, value in options.items():
        if not value:
            continue
        arguments.append(f"--{name}")
        if isinstance(value, list):
            arguments.append(",".join(value))
        elif value is not True:
            arguments.append(str(value))
    return arguments


def percentage_points(fraction: float) -> str:
    """Write a fraction, such as the largest gap that can pass, in percentage points.

    Example:
        >>> percentage_points(0.02)
        '2 percentage points'
    """
    return f"{100 * fraction:g} percentage points"
