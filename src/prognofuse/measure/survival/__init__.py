"""Statistics of follow-up. A status is 0 if censored, 1 for the event, 2 for a competing event.

At a tied time, events come before censoring.
"""

CENSORED, EVENT, COMPETING = 0, 1, 2
