"""Run operator tests through a server."""

from support.team import job_when

CASES = """testcase_name,api_name,tensor_view_shapes,tensor_dtypes,golden_api
right,torch.add,"((4,4),(4,4))","('float32',)",
wrong,torch.sin,"((16,),)","('float32',)",torch.cos
bad,torch.neg,"((4,","('float32',)",
"""


def send_cases(server, text, **options):
    reply = server.api.post("/suites", files={"file": ("cases.csv", text.encode())}, data=options)
    assert reply.status_code == 201, reply.text
    return reply.json()


def finished(server, suite):
    job_when(server, suite["job_id"], state="succeeded")
    return server.get(f"/suites/{suite['id']}")


def statuses(server, suite):
    cases = server.get(f"/suites/{suite['id']}/cases")["items"]
    return {case["result"]["name"]: case["result"]["status"] for case in cases}
