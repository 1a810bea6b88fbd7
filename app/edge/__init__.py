"""What every request meets on its way in: access, limits, errors, metrics and logs."""
