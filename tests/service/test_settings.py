import pytest

from specsort.acquisition.instruments import configured
from specsort.errors import ConfigError
from specsort.settings import load_settings


def write(tmp_path, text):
    (file := tmp_path / "specsort.toml").write_text(text, "utf-8-sig")
    return file


def test_options_beat_variables_which_beat_the_file(tmp_path, monkeypatch):
    file = write(tmp_path, "port = 1\nlog_level = 'error'")
    assert load_settings(file).port == 1
    monkeypatch.setenv("SPECSORT_PORT", "2")
    assert load_settings(file).port == 2
    settings = load_settings(file, port=3, host=None)
    assert (settings.port, settings.host, settings.log_level) == (3, "127.0.0.1", "error")


def test_relative_paths_count_from_the_file(tmp_path):
    settings = load_settings(write(tmp_path, "[instruments.ftir]\nkind = 'cary630'\nfolder = 'out'"))
    [(_, _, instrument)] = configured(settings)
    assert (settings.data_dir, instrument.folder) == (tmp_path / "specsort-data", tmp_path / "out")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("prot = 80", "prot: there is no such setting"),
        ("port = 'eighty'", "port: Input should be a valid integer"),
        ('data_dir = "C:\\Users"', "single quotes"),
        ("[instruments.a]\nkind = 'cary'", "kind must be one of: antaris2, cary630"),
        ("[instruments.a]\nkind = 'cary630'", r"\[instruments.a\]: folder: Field required"),
        ("[instruments.a]\nkind = 'antaris2'\nfolder = '.'\ny_unit = 'volts'", "not a y unit"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, cause):
    with pytest.raises(ConfigError, match=cause):
        list(configured(load_settings(write(tmp_path, text))))
