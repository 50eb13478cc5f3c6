import pytest


@pytest.fixture
def path(pair):
    return "/compare/{}/{}".format(*pair)


def test_the_top_is_the_step_of_the_chosen_steps(shared, path):
    step = shared.get(path)["base"]["steps"][2]["id"]
    diff, top = shared.get(path, steps=step), shared.get(f"{path}/flame", steps=step)["nodes"][0]
    assert (top["value"]["base"], top["value"]["delta"]) == pytest.approx(
        (diff["base_us"], diff["delta_us"])
    )


def test_a_cause_is_shown_with_the_figures_of_its_row(shared, path):
    row = shared.get(path)["causes"][0]["node_id"]
    graph = shared.get(f"{path}/flame", node=row, metric="device_us", budget=10)
    assert len(graph["nodes"]) <= 10
    node = next(node for node in graph["nodes"] if node["id"] == row)
    assert node["value"] == shared.get(f"{path}/tree/{row}")["row"]["values"]["device_us"]


def test_one_run_has_only_a_base(shared, pair):
    nodes = shared.get(f"/runs/{pair[0]}/flame", budget=10)["nodes"]
    assert "fold" in {node["kind"] for node in nodes}
    assert all(node["value"]["base"] and node["value"]["delta"] is None for node in nodes)


@pytest.mark.parametrize(
    ("query", "status"),
    [("zoom=gone", 404), ("node=gone", 404), ("metric=calls", 422), ("budget=1000000", 422)],
)
def test_bad_choices_are_refused(shared, path, query, status):
    assert shared.api.get(f"{path}/flame?{query}").status_code == status
