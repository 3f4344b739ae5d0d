"""Retrains the active model, and deploys the new one only through a gate."""
