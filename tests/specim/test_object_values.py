"""A camera's objects get values, whether they are stored or found by a map job."""

import specsort
from tests.serving import wait_for
from tests.specim.cubes import small_belt
from tests.specim.test_capture_folder import arrive, completed
from tests.specim.test_capture_maps import judged, without_model


def test_a_model_without_classes_gives_objects_the_same_values_both_ways(tmp_path):
    spectra = small_belt(99).training_set(20)
    depth = {"water; free": spectra.y[:, -2] / spectra.y.mean(axis=1)}
    model = specsort.train(spectra.replace(labels=None, quantities=depth), "pls").to_bytes()
    with without_model(tmp_path) as api:
        http = api.http
        for name in ("m", "twin"):
            http.put(f"/models/{name}", content=model).raise_for_status()
        arrive(tmp_path, "a", 24)
        capture = completed(http, 1)[0]["id"]
        judged(http, 4)
        job = http.post("/models/twin/maps", json={"captures": [capture]}).json()["id"]
        wait_for(lambda: http.get(f"/jobs/{job}").json()["finished_at"])
        stored, mapped = (
            [
                each["quantities"]["water; free"]["value"]
                for each in http.get(f"/captures/{capture}/objects", params={"model": name}).json()["objects"]
            ]
            for name in ("m", "twin")
        )
        assert stored == mapped
        assert any(stored)
        assert "water; free" in http.get(f"/jobs/{job}/maps/{capture}/quantities.hdr").text
        http.get(f"/captures/{capture}/models").raise_for_status()
        part = {"model": "m", "first_line": 0, "lines": 20}
        http.get(f"/captures/{capture}/map.png", params=part).raise_for_status()
