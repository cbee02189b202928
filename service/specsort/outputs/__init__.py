"""The feed, sent on to a webhook, an MQTT broker or a folder."""
