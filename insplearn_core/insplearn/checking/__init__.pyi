from .findings import (
    ChannelSummary as ChannelSummary,
    Checkup as Checkup,
    Finding as Finding,
    check as check,
)
