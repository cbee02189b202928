"""Settings: command-line options, over `SPECSORT_*` variables, over `specsort.toml`."""

import ipaddress
import os
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, Field, HttpUrl, SecretStr, ValidationError, ValidationInfo
from pydantic_settings import BaseSettings, SettingsConfigDict

from specsort.errors import ConfigError
from specsort.names import check_name

DEFAULT_FILE = Path("specsort.toml")
SQLITE_FILE = "specsort.db"

Checked = TypeVar("Checked", bound=BaseModel)


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    base: Path = (info.context or {}).get("base", Path.cwd())
    return base / path.expanduser()


# A relative path counts from the settings file's folder.
FilePath = Annotated[Path, AfterValidator(_beside_the_file)]
Name = Annotated[str, AfterValidator(check_name)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SPECSORT_", env_ignore_empty=True, extra="forbid")

    data_dir: Path = Path("specsort-data")
    database_url: SecretStr | None = None
    api_key: SecretStr | None = None
    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=0, le=65535)
    allowed_hosts: list[str] = []
    tls_cert: Path | None = None
    tls_key: Path | None = None
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    hub_url: HttpUrl | None = None
    hub_key: SecretStr | None = None
    hub_ca: Path | None = None
    archive_folder: Path | None = None
    box_keys: dict[Name, SecretStr] = {}
    job_workers: int | None = Field(default=None, ge=1, le=60, description="By default, the cores less one.")
    dask_scheduler: str | None = None
    models: dict[Name, Path] = {}
    instruments: dict[Name, dict[str, Any]] = {}
    outputs: dict[Name, dict[str, Any]] = Field(default={}, repr=False)
    base: Path = Field(default_factory=Path.cwd, description="What relative paths in the file count from.")

    @property
    def named_database(self) -> str | Path:
        return self.database_url.get_secret_value() if self.database_url else self.data_dir / SQLITE_FILE

    @property
    def database(self) -> str | Path:
        """Never the one that a move has left behind, or measurements would be split over two."""
        if os.path.exists(note := self.move_note(to_postgres=not self.is_on_postgres)):  # noqa: PTH110
            kind, cure = ("SQLite", "Unset") if self.is_on_postgres else ("Postgres", "Set")
            raise ConfigError(
                f"The database of {self.data_dir} was moved to {kind}. {cure} SPECSORT_DATABASE_URL or "
                f"database_url. To give up the move and what was measured since, delete {note}."
            )
        return self.named_database

    @property
    def is_on_postgres(self) -> bool:
        return str(self.database_url and self.database_url.get_secret_value()).startswith("postgres")

    def move_note(self, *, to_postgres: bool) -> Path:
        """Hidden, so that no backup holds it."""
        return self.data_dir / (".moved-to-postgres" if to_postgres else ".moved-to-sqlite")

    @property
    def archives(self) -> Path | None:
        return self.archive_folder and self.locate(self.archive_folder)

    def locate(self, path: Path) -> Path:
        """Where a path that the settings give leads."""
        return self.base / path.expanduser()

    def exposures(self) -> Iterator[str]:
        """Where keys would cross the network without TLS, and how to mend it."""
        if not self.tls_cert and not is_loopback(self.host):
            yield (
                f"Keys cross the network unencrypted: the service listens on {self.host} without TLS. "
                "Set tls_cert and tls_key, unless only a proxy with TLS can reach it."
            )
        if self.hub_url and self.hub_url.scheme == "http" and not is_loopback(self.hub_url.host or ""):
            yield "hub_key and the spectra cross the network unencrypted. Use TLS: an https hub_url."


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def load_settings(file: Path | None = None, **options: Any) -> Settings:
    """`file` defaults to specsort.toml, if the current folder has one. An option of None is not set."""
    if file is None and DEFAULT_FILE.exists():
        file = DEFAULT_FILE
    given = {name: value for name, value in options.items() if value is not None}
    try:
        return Settings(**(_read(file) if file else {}) | given)
    except ValidationError as error:
        raise _complaint(str(file or "Settings"), error) from None
    except ValueError as error:
        raise ConfigError(f"{file or 'Settings'}: {error}") from None


def check_table(kind: type[Checked], table: Mapping[str, Any], where: str, base: Path) -> Checked:
    """One table of the settings file, as the class that describes it."""
    try:
        return kind.model_validate(table, context={"base": base})
    except ValidationError as error:
        raise _complaint(where, error) from None


def _read(file: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(file.read_text("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        hint = "Save it as UTF-8, and put Windows paths in single quotes: folder = 'C:\\Exports'."
        raise ConfigError(f"{file} is not valid TOML: {error}. {hint}") from None
    base = file.absolute().parent
    table |= {"base": base, "data_dir": base / Path(str(table.get("data_dir", "specsort-data"))).expanduser()}
    return {name: value for name, value in table.items() if not os.environ.get(f"SPECSORT_{name.upper()}")}


def _complaint(where: str, error: ValidationError) -> ConfigError:
    faults = []
    for fault in error.errors():
        what = "there is no such setting" if fault["type"] == "extra_forbidden" else fault["msg"]
        faults.append(": ".join([*map(str, fault["loc"]), what.removeprefix("Value error, ")]))
    return ConfigError(f"{where}: {'; '.join(faults)}")
