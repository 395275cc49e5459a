"""Which holiday calendars there are."""

from mixwell.schemas.model import ModelSettings


def holiday_fault(model: ModelSettings) -> str | None:
    """What is wrong with the calendar that a model names, if anything."""
    from holidays.registry import EntityLoader

    if str(model.holidays).upper() in EntityLoader.get_country_codes():
        return None
    return f"No holidays are known for `{model.holidays}`. Use a code such as DE."
