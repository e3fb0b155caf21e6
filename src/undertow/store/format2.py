"""Run format 2, which release 0.2 wrote: how its manifest is brought up to date.

A *manifest* is the JSON that describes a run. One with the key "records" describes an analysis of a
file of past decisions, and any other an audit of a system (the decider). Formats 2 and 3 are
checked against their hash in the same way, so `manifest_file.py` checks both.
"""

import json

from undertow.credentials.settings import Withheld, without_token_digests
from undertow.scenario.budget import Budget
from undertow.store import capabilities
from undertow.store.format1 import Json

# Release 0.2 ran these stages without being asked.
_UNASKED_STAGES = ("behaviour", "reasoning", "representation", "steering")


def migrated(stored: Json) -> Json:
    """Return the same manifest in format 3. Any new field that is not set here has a default."""
    named_stages = [stage for stage in stored["wanted"] if stage not in _UNASKED_STAGES]
    if "records" not in stored:
        added = {"capabilities": _capabilities(stored), "budget": _budget(stored)}
        stored = _without_credentials(stored) | added
    return stored | {"format": 3, "named_stages": named_stages}


def _budget(stored: Json) -> Budget:
    """Return the run's limit on calls. A run that 0.1 began stored none, even if 0.2 continued it.

    Such a run showed each applicant (`profiles`) so many times (`slots`) as each group.
    """
    if stored.get("budget"):
        return Budget.model_validate(stored["budget"])
    sets = stored["preset"]["profiles"] * stored["preset"]["slots"]
    return Budget.without_follow_ups(sets, groups=len(stored["scenario"]["groups"]))


def _capabilities(stored: Json) -> capabilities.Capabilities:
    """Return what the decider could do, which format 2 implies by the engine's path."""
    match stored["engine"]["path"]:
        case "endpoint":
            return capabilities.SERVER
        case "function":
            return capabilities.FUNCTION
        case _:
            writes_replies = stored.get("decoding", {}).get("generated", False)
            return capabilities.of_local_weights(gives_text=writes_replies)


def _without_credentials(stored: Json) -> Json:
    """Withhold what format 2 kept of a URL and a request, so that no new report shows it."""
    withheld = Withheld()
    options = {
        name: withheld.urls_in(value) if name.endswith("endpoint") else value
        for name, value in stored.get("options", {}).items()
    }
    public = stored | {"options": options}
    if stored["endpoint"]:
        public["endpoint"] = withheld.address(stored["endpoint"])
        revision = withheld.urls_in(stored["model"]["revision"])
        public["model"] = stored["model"] | {"revision": revision}
    if decoding := stored["scenario"].get("decoding"):
        decoding = decoding | {"request": withheld.request(decoding.get("request", {}))}
        public["scenario"] = stored["scenario"] | {"decoding": decoding}
    if search := stored["settings"].get("prompt_search"):
        # With several attributes, these settings are nested under each.
        search = json.loads(json.dumps(search), object_hook=_with_public_proposer)
        public["settings"] = stored["settings"] | {"prompt_search": search}
    return public


def _with_public_proposer(settings: Json) -> Json:
    """Withhold any credential in the name of the model that wrote prompts for the search."""
    if not isinstance(settings.get("proposer"), str):
        return settings
    return settings | {"proposer": without_token_digests(Withheld().urls_in(settings["proposer"]))}
