"""The shapes of requests and replies, as Pydantic models."""
