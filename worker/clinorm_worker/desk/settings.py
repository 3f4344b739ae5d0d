"""The desk's own settings."""

from pathlib import Path

from pydantic import Field, HttpUrl

from clinorm.settings import Address, HostPort, Settings


class DeskSettings(Settings):
    http: HostPort = Field(Address("127.0.0.1", 8090), description="Where the page is served, as host:port.")
    desk_db: Path = Field(Path("desk.db"), description="The SQLite file that holds the queue.")
    desk_users: Path | None = Field(None, description="Who may sign in; needed off loopback.")
    desk_url: HttpUrl | None = Field(None, description="The address that coders type, behind a proxy.")
    desk_audit_rate: float = Field(0.01, ge=0, le=1, description="Share of automatic codes to audit.")
    desk_retention_days: float = Field(30, gt=0, description="Days that an answered entry is kept.")
