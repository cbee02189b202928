import specsort
from tests.serving import fruit, running, wait_for

ONE = {"y": fruit(1, seed=1).y[0].tolist()}


def version_answering(api):
    return api.http.post("/models/fruit/classify", json=ONE).json()["results"][0]["model_version"]


def test_versions_are_added_activated_and_rolled_back(api, fruit_model):
    other = specsort.train(fruit(seed=2), recipe="pca-lda").to_bytes()
    assert api.http.put("/models/fruit", content=other).json() == {
        "name": "fruit",
        "version": 2,
        "active": False,
    }
    api.http.put("/models/fruit", content=fruit_model.to_bytes())
    assert version_answering(api) == 1
    for version in (3, 2):
        api.http.post("/models/fruit/activate", json={"version": version, "reason": "better"})
        assert version_answering(api) == version
    for version in (3, 1):
        assert api.http.post("/models/fruit/rollback").json()["active_version"] == version
        assert version_answering(api) == version
    assert api.http.post("/models/fruit/rollback").status_code == 409
    assert api.http.post("/models/fruit/activate", json={"version": 4}).status_code == 404
    assert api.http.get("/models/fruit/versions/2").content == other
    [listed] = api.http.get("/models").json()["models"]
    assert [version["manifest"]["classes"] for version in listed["versions"]] == [
        ["apple", "pear", "plum"]
    ] * 3


def test_a_damaged_model_or_a_bad_name_is_refused(api, fruit_model):
    content = fruit_model.to_bytes()
    for damaged in (b"", b"text", content[: len(content) // 2]):
        reply = api.http.put("/models/veg", content=damaged)
        assert (reply.status_code, "model" in reply.json()["detail"]) == (422, True)
    assert "cannot be a name" in api.http.put("/models/a@b", content=content).json()["detail"]
    assert api.http.get("/models/veg").status_code == 404


def test_an_activation_reaches_another_service_on_the_same_database(api, fruit_model, database_url):
    with running(api.service.settings.data_dir, database_url=database_url) as other:
        assert version_answering(other) == 1
        api.http.put("/models/fruit", content=fruit_model.to_bytes())
        api.http.post("/models/fruit/activate", json={"version": 2})
        wait_for(lambda: version_answering(other) == 2)


def test_a_model_file_in_the_settings_becomes_a_version_once(tmp_path, fruit_model):
    fruit_model.save(file := tmp_path / "fruit.specsort")
    for _ in range(2):
        with running(tmp_path, models={"fruit": file}) as api:
            assert version_answering(api) == 1
    specsort.train(fruit(seed=2), recipe="pca-lda").save(file)
    with running(tmp_path, models={"fruit": file}) as api:
        assert version_answering(api) == 2
