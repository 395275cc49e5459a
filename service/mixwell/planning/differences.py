"""What several fits have in common, and where their settings differ."""

from collections.abc import Iterator
from typing import Any

from mixwell.schemas.comparisons import Difference
from mixwell.schemas.fits import FitRequest

_ABSENT = object()


def matched_channels(fits: list[FitRequest]) -> list[dict[str, str]]:
    """For each fit, what the comparison calls each of its channels.

    A channel is an earlier fit's if it has the same name or, failing that, the same spend column.
    """
    by_spend: dict[str, str] = {}
    matches: list[dict[str, str]] = []
    for fit in fits:
        known = {name: shown for earlier in matches for name, shown in earlier.items()}
        channels, own = fit.columns.all_channels, dict[str, str]()
        for channel in sorted(channels, key=lambda channel: channel.name not in known):
            spend = channel.spend or channel.name
            shown = known.get(channel.name) or by_spend.get(spend, channel.name)
            if shown in own.values():
                shown = (
                    f"{channel.name} (as well)" if channel.name in own.values() else channel.name
                )
            own[channel.name] = shown
            by_spend.setdefault(spend, shown)
        matches.append({channel.name: own[channel.name] for channel in channels})
    return matches


def differences(fits: list[FitRequest]) -> list[Difference]:
    """A setting that only one of them has, as with another family, is left out."""
    is_mixed = len({fit.model.family for fit in fits}) > 1
    documents = []
    for fit, shown in zip(fits, matched_channels(fits), strict=True):
        document = fit.model_dump(mode="json", exclude={"refresh_of", "window", "interval"})
        names, paid = list(shown.values()), len(fit.columns.channels)
        document["columns"] |= {"channels": sorted(names[:paid]), "organic": sorted(names[paid:])}
        document["columns"]["controls"].sort()
        document["channel"] = {
            shown[own.name]: own.model_dump(mode="json", exclude_none=is_mixed)
            for own in fit.columns.all_channels
        }
        documents.append(document)
    found = _differing(documents, [])
    return sorted(found, key=lambda own: own.setting != "model.family")


def _differing(values: list[Any], path: list[str]) -> Iterator[Difference]:
    given = [value for value in values if value is not _ABSENT]
    if all(value == given[0] for value in given):
        return
    if all(isinstance(value, dict) for value in given) and path[:1] not in (
        ["where"],
        ["group_spellings"],
    ):
        for name in dict.fromkeys(name for value in given for name in value):
            inner = [value if value is _ABSENT else value.get(name, _ABSENT) for value in values]
            yield from _differing(inner, [*path, name])
    else:
        shown = [None if value is _ABSENT else value for value in values]
        yield Difference(setting=".".join(path), values=shown)
