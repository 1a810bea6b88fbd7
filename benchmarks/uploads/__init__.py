"""What a user waits for: from a file to a stored model, and to a scored file."""
