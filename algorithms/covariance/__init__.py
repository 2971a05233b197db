"""Robust mean and covariance."""
