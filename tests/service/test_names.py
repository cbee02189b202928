import unicodedata

import pytest

import specsort
from specsort.names import check_name
from specsort_models.errors import DataError
from tests.serving import KEY, fruit, running

NAME = "Äpfel 2027"
FROM_A_MAC = unicodedata.normalize("NFD", NAME)


@pytest.mark.parametrize("name", [NAME, "Salt & pepper (2)", "绿茶", "चाय", "a.b-c_d", "x" * 64])
def test_names_that_people_use(name):
    assert check_name(name) == name


@pytest.mark.parametrize("name", ["", " a", "a ", "a  b", "a\n", "a/b", "a\\b", "..", "a@b", "a?", "x" * 65])
def test_a_refused_name_is_told_the_rule_in_words(name):
    with pytest.raises(DataError, match="Begin with a letter or digit"):
        check_name(name)


def test_a_name_works_through_the_client_however_it_is_composed(api, fruit_model):
    with specsort.Client(api.url, KEY) as client:
        assert [client.put_model(name, fruit_model) for name in (FROM_A_MAC, NAME)] == [1, 2]
        client.activate(FROM_A_MAC, 2, "newer")
        [result] = client.classify(FROM_A_MAC, fruit(1).y[0])
        assert (result["model"], result["model_version"]) == (NAME, 2)
        assert client.roll_back(NAME) == 1
    sample = {"sample": "S-1", "claimed": "apple", "model": NAME}
    assert api.http.post("/samples", json=sample).is_success
    assert f'model="{NAME}"' in api.http.get(f"{api.url}/metrics").text


def test_a_name_works_in_the_settings(tmp_path, fruit_model):
    fruit_model.save(file := tmp_path / "fruit.specsort")
    (folder := tmp_path / "exports").mkdir()
    bench = {"kind": "cary630", "folder": folder, "model": FROM_A_MAC}
    with running(tmp_path / "data", models={NAME: file}, instruments={"ftir": bench}) as api:
        shown = api.http.get("/instruments/ftir").json()
    assert (shown["model"], shown["model_version"]) == (NAME, 1)
