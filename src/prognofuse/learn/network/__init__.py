"""Dense, LSTM and GRU classifiers. Training needs the extra `deep`; predicting needs only NumPy."""

from prognofuse.learn.network.classifier import Network

__all__ = ["Network"]
