"""The two shapes of a refusal."""

from pydantic import BaseModel, ConfigDict, Field

from app.errors import ErrorCode


class ErrorDetail(BaseModel):
    model_config = ConfigDict(defer_build=True)

    code: ErrorCode = Field(description="A fixed word for programs.")
    message: str = Field(description="The cause, the place and the remedy.")


class ErrorReply(BaseModel):
    """A refusal."""

    model_config = ConfigDict(defer_build=True)

    error: ErrorDetail


class ProtocolErrorReply(BaseModel):
    """A refusal on the /v1 and /v2 routes."""

    model_config = ConfigDict(defer_build=True)

    error: str
