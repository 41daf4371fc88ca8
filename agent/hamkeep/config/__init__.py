"""From a TOML file to validated, frozen settings."""

from hamkeep.config.loading import config_path, load_config, parse_config, validate
from hamkeep.config.settings import (
    Account,
    Config,
    FilterSettings,
    FolderSettings,
    OAuthSettings,
    WebSettings,
)
from hamkeep.config.values import parse_duration

__all__ = [
    "Account",
    "Config",
    "FilterSettings",
    "FolderSettings",
    "OAuthSettings",
    "WebSettings",
    "config_path",
    "load_config",
    "parse_config",
    "parse_duration",
    "validate",
]
