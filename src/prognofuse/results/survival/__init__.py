"""The parts of the results that only a study of time to event has."""
