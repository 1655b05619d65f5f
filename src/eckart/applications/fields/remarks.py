"""What an EOF analysis has to say beside its numbers."""

from typing import Any

from eckart.messages import Remark

REMARKS = {
    "times-not-shared": "Left out {count: time} that some variable lacks.",
    "times-dropped": "Left out {count: time} without any value.",
    "lags-broken": "Left out {count: time} whose lags would reach across a break in the record.",
    "cells-masked": "Masked {count:,} cells that are missing at some times.",
    "slight-variables": (
        "Almost none of the variance lies in {names}: if the variables differ in their units, "
        "pass {@scale=True} to give each a say."
    ),
    "seasonal": (
        "The leading mode is the seasonal cycle: pass {@anomalies=month} to see what varies "
        "about it."
    ),
}


def field_remark(code: str, **values: Any) -> Remark:
    return Remark(code, REMARKS[code], **values)
