"""Learning from follow-up. `y` has the fields `time` and `status`; see `follow_up`."""
