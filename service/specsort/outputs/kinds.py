"""The outputs that the settings declare."""

import pkgutil
from collections.abc import Iterator

from specsort.errors import ConfigError
from specsort.outputs.sender import OutputSettings
from specsort.settings import Settings, check_table, is_loopback

_KINDS = {
    "webhook": "specsort.outputs.webhook:WebhookSettings",
    "mqtt": "specsort.outputs.mqtt:MqttSettings",
    "folder": "specsort.outputs.folder:FolderSettings",
}


def configured(settings: Settings, name: str) -> OutputSettings:
    table, where = settings.outputs[name], f"[outputs.{name}]"
    if str(table.get("kind")) not in _KINDS:
        raise ConfigError(f"{where}: kind must be one of: {', '.join(_KINDS)}.")
    try:
        kind: type[OutputSettings] = pkgutil.resolve_name(_KINDS[table["kind"]])
    except ModuleNotFoundError:
        raise ConfigError('MQTT needs an extra; in the checkout run: pip install ".[mqtt]"') from None
    return check_table(kind, table, where, settings.base)


def exposures(output: OutputSettings) -> Iterator[str]:
    if output.plain_host and not is_loopback(output.plain_host):
        yield f"Events and any password reach {output.target} unencrypted. Use TLS: an https or mqtts url."
