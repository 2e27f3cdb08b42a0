"""Telephone numbers in E.164: the one normalizer that is not SQL."""

import phonenumbers

from cteflow_nb.errors import FlowError


def region(code: object) -> str:
    if (known := str(code).strip().upper()) not in phonenumbers.SUPPORTED_REGIONS:
        raise FlowError(f"phone_region must be a country's two letters, such as BR, US or GB, not {code!r}.")
    return known


def e164(text: str, default_region: str) -> str | None:
    """None for what is no number, is too short or too long for one, or lacks its area code."""
    try:
        number = phonenumbers.parse(text, default_region)
    except phonenumbers.NumberParseException:
        return None
    possible = phonenumbers.is_possible_number_with_reason(number) == phonenumbers.ValidationResult.IS_POSSIBLE
    return phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164) if possible else None
