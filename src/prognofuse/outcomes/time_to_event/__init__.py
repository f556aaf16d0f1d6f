"""The time to an event, which may be censored or precluded by a competing event."""
