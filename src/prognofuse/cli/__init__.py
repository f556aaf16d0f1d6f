"""The `prognofuse` command. Modules here import the scientific stack inside their functions."""
