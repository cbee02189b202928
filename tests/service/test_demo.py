from tests.serving import all_results, process, wait_for


def test_every_simulated_bench_names_what_it_was_given(tmp_path):
    with process("demo", "--port", 0, "--data-dir", tmp_path, "--interval", 0) as api:
        benches = api.http.get("/instruments").json()["instruments"]
        assert {"cary630", "antaris2"} <= {bench["kind"] for bench in benches}
        assert all(bench["simulated"] and bench["model_version"] == 1 for bench in benches)
        for bench in (bench for bench in benches if not bench["kind"].startswith("specim")):
            url, wanted = (
                f"/instruments/{bench['id']}/scans",
                {"sample": "a/b", "simulate": bench["simulates"][1]},
            )
            first, repeat = (
                api.http.post(url, json=wanted, headers={"Idempotency-Key": url}) for _ in range(2)
            )
            [result] = first.json()["results"]
            assert (result["sample"], result["nearest"], result["simulated"]) == (*wanted.values(), True)
            assert repeat.json() == first.json()


def test_the_demo_measures_by_itself(tmp_path):
    with process("demo", "--port", 0, "--data-dir", tmp_path) as api:
        benches = {bench["id"] for bench in api.http.get("/instruments").json()["instruments"]}
        wait_for(lambda: {result["instrument"] for result in all_results(api.http)} == benches)
        api.process.terminate()
        assert api.process.wait(60) == 0
