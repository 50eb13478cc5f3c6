import pytest


def test_a_window_is_bounded_and_names_the_rows_of_the_tree(shared, pair):
    path = f"/compare/{pair[0]}/{pair[1]}"
    outline = shared.get(f"{path}/timeline", side="candidate")
    assert {"thread", "api", "stream"} <= {track["kind"] for track in outline["tracks"]}
    asked = {"start_us": 0, "end_us": outline["end_us"] + 1, "columns": 5, "side": "candidate"}
    window = shared.get(f"{path}/timeline/window", **asked)
    assert max(len(lane["start_us"]) for lane in window["lanes"]) <= 13
    drawn = sum(sum(lane["count"]) for lane in window["lanes"])
    assert drawn == sum(track["event_count"] for track in outline["tracks"])
    label = next(label for label in window["labels"] if label["kind"] == "kernel")
    assert shared.get(f"{path}/tree/{label['node_id']}")["row"]["name"] == label["name"]


def test_a_cause_leads_to_calls_with_the_ids_of_the_sql_rows(shared, pair):
    path = f"/compare/{pair[0]}/{pair[1]}"
    cause = shared.get(path)["causes"][0]
    places = shared.get(f"{path}/timeline/places", node=cause["node_id"])
    for run, place in zip(pair, (places["base"], places["candidate"]), strict=True):
        call = shared.get(f"/runs/{run}/ops/{place['op_id']}")
        assert (call["name"], call["start_us"]) == (cause["name"], place["start_us"])
        (kernel, *_) = shared.get(f"/runs/{run}/kernels", op=call["id"], subtree=True)["items"]
        alone = shared.get(f"/runs/{run}/timeline/places", base_kernel=kernel["id"])
        assert alone["base"]["kernels"][0]["start_us"] == kernel["start_us"]
        assert alone["candidate"] is None


@pytest.mark.parametrize(
    ("route", "status", "remedy"),
    [
        ("window?start_us=5&end_us=5", 422, "above start_us"),
        ("window?start_us=0&end_us=5&lane=9999", 404, "has lanes 0 to"),
        ("places", 422, "give node"),
        ("places?base_op=99999999", 404, "no op"),
        ("places?node=root&base_step=77777", 404, "no step"),
    ],
)
def test_a_wrong_request_is_told_why(shared, pair, route, status, remedy):
    reply = shared.api.get(f"/runs/{pair[0]}/timeline/{route}")
    assert (reply.status_code, remedy in reply.json()["detail"]) == (status, True)
