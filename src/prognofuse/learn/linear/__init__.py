"""The logistic regressions that other estimators are built on."""
