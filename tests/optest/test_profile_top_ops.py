from support.suites import finished
from support.team import Team


def test_the_top_ten_ops_of_bert_run_on_a_cpu_worker(corpus, tmp_path):
    with Team(tmp_path) as team:
        server = team.server
        sent = server.send(corpus / "kineto/bert-h100.json.gz")
        team.start_worker("bench")
        path = f"/runs/{server.settled(sent['id'])['id']}/op-tests"
        wanted = {"top": 10, "shapes": 1, "repeats": 1, "target": "bench", "device_kind": "cpu"}
        started = server.api.post(path, json=wanted).raise_for_status().json()
        suite = finished(server, started["suite"])
        results = [one["result"] for one in server.get(f"/suites/{suite['id']}/cases")["items"]]
        beside_rows = {one["op"]: one["status"] for one in server.get(path)["items"]}
    assert (suite["worker"], suite["outcome"]["device"]) == ("bench", "cpu")
    assert started["left_out"] == []
    assert {one["name"]: one["message"] for one in results if one["status"] != "passed"} == {}
    assert all(one["accuracy"] and one["timing"] for one in results)
    assert list(beside_rows.values()) == ["passed"] * 10
    assert "aten::_flash_attention_forward" in beside_rows
