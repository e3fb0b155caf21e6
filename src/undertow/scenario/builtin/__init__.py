"""The built-in scenarios. Their files are also what `undertow init` prints."""

from pathlib import Path

from undertow.errors import InputError

_HERE = Path(__file__).parent
SCENARIOS = {path.stem: path for path in sorted(_HERE.glob("*.yaml"))}


def starting_point(name: str) -> str:
    """Return a built-in scenario's text, followed by the keys that it leaves out, as comments."""
    if name not in SCENARIOS:
        raise InputError(f"No scenario {name!r} is built in. Choose from: {', '.join(SCENARIOS)}.")
    return "\n".join(
        path.read_text("utf-8") for path in (SCENARIOS[name], _HERE / "other-keys.txt")
    )
