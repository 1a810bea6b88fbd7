"""Prose: accuracy and training time beside scikit-learn."""
