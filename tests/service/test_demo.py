from tests.serving import STARTING, all_results, process, wait_for


def test_the_demo(tmp_path):
    """Both runs share a folder, so that each model is trained once."""
    demo = "demo", "--port", 0, "--data-dir", tmp_path
    with process(*demo, "--interval", 0, cue=STARTING) as api:
        assert "The demo is starting" in api.http.get(api.url).text
        wait_for(lambda: "Training" in api.http.get(f"{api.url}/starting").json()["what"])
        every_bench_names_what_it_was_given(api)  # its first request waits for the set-up
        assert "The demo is starting" not in api.http.get(api.url).text
    with process(*demo) as api:
        benches = {bench["id"] for bench in api.http.get("/instruments").json()["instruments"]}

        def measuring():
            return {result["instrument"] for result in all_results(api.http) if result["sample"] != "a/b"}

        wait_for(lambda: measuring() == benches)
        api.process.terminate()
        assert api.process.wait(60) == 0


def every_bench_names_what_it_was_given(api):
    benches = api.http.get("/instruments").json()["instruments"]
    assert {"cary630", "antaris2"} <= {bench["kind"] for bench in benches}
    assert all(bench["simulated"] and bench["model_version"] == 1 for bench in benches)
    for bench in (bench for bench in benches if not bench["kind"].startswith("specim")):
        url, wanted = (
            f"/instruments/{bench['id']}/scans",
            {"sample": "a/b", "simulate": bench["simulates"][1]},
        )
        first, repeat = (api.http.post(url, json=wanted, headers={"Idempotency-Key": url}) for _ in range(2))
        [result] = first.json()["results"]
        assert (result["sample"], result["nearest"], result["simulated"]) == (*wanted.values(), True)
        assert repeat.json() == first.json()
