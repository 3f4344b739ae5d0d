"""The worker's own settings."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, Json, SecretStr, model_validator
from pydantic_settings import NoDecode

from clinorm.settings import Address, HostPort, Settings, TopicName, is_loopback
from clinorm_worker.messages import MessageFormat

MIN_TOKEN_LENGTH = 16


class InputSettings(Settings):
    inputs: Annotated[Json[dict[TopicName, MessageFormat]], NoDecode] = Field(
        "{}",  # type: ignore[arg-type]
        description='Further topics and their formats, such as {"adt": {"format": "hl7v2"}}.',
    )

    @property
    def input_topics(self) -> list[str]:
        return list(dict.fromkeys([self.entries_topic, *self.inputs]))


class WorkerSettings(InputSettings):
    http: HostPort = Field(Address("127.0.0.1", 8080), description="Where to serve HTTP, as host:port.")
    token: SecretStr | None = Field(None, description="The bearer token for HTTP; needed off loopback.")
    batch_size: int = Field(1000, ge=1, le=10_000, description="The most messages to score at once.")
    stall_seconds: float = Field(120, gt=0, description="Time without progress after which /healthz fails.")
    log_level: Annotated[Literal["debug", "info", "warning", "error"], BeforeValidator(str.lower)] = Field(
        "info", description="debug, info, warning or error."
    )

    @property
    def output_topics(self) -> list[str]:
        topics = [self.normalized_topic, self.review_topic, self.rejected_topic, self.fhir_topic]
        return [topic for topic in topics if topic]

    @model_validator(mode="after")
    def _is_safe(self) -> Self:
        if self.token is None and not is_loopback(self.http.host):
            raise ValueError(f"{self.http} is not on loopback, so CLINORM_TOKEN must be set")
        if self.token and len(self.token.get_secret_value()) < MIN_TOKEN_LENGTH:
            raise ValueError(f"CLINORM_TOKEN must have at least {MIN_TOKEN_LENGTH} characters")
        topics = [*self.input_topics, *self.output_topics, self.decisions_topic]
        if len(set(topics)) < len(topics):
            raise ValueError(
                "each topic must have a name of its own, or the worker would read its own output"
            )
        return self
