"""Reading patients by the columns and rules that another cohort has taught."""
