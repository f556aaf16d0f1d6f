"""From tables to patients: find the ids, join, give columns their roles, and type the rest."""
