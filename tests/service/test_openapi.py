"""The OpenAPI document against the service that it describes."""

import subprocess
import sys

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
# Most requests name a source that exists, so that they get past the 404. Generated principals would make addresses
# of megabytes, which the proxy refuses.
SETTINGS = """
[parameters]
"path.source" = "kb"
"body.source" = "kb"
"query.principals" = "group:staff"
"""


def test_generated_requests_get_documented_responses_and_no_500(service, api, tmp_path):
    event = {"op": "upsert", "id": "0", "text": "Refunds are given within 30 days of purchase."}
    api.call("POST", "/v1/sources/kb/events", {"events": [event]})
    (tmp_path / "schemathesis.toml").write_text(SETTINGS)
    command = [
        *(sys.executable, "-m", "schemathesis.cli", "run", f"{service.url}/openapi.json"),
        f"--header=Authorization: Bearer {api.token}",
        f"--checks={CHECKS}",
        "--phases=fuzzing",
        "--seed=1",
        "--request-timeout=120",
        "--max-examples=15",
        "--generation-database=none",
        "--suppress-health-check=all",
        "--exclude-path-regex=backfill|reindex",  # They would start jobs.
        "--exclude-name=DELETE /v1/sources/{source}",  # The other requests need that source.
        "--exclude-name=DELETE /v1/tokens/{token_id}",  # It would revoke the token that this run uses.
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, env={"NO_PROXY": "*"})
    assert done.returncode == 0, done.stdout + done.stderr
    assert api.call("GET", "/v1/tokens/self")["roles"] == ["admin"]


def test_the_longest_id_can_be_read_with_hundreds_of_principals(api):
    id, principals = "書" * 2_048, [f"group:department-{number}" for number in range(500)]
    api.send("kb", {"op": "upsert", "id": id, "text": "A memo.", "allow": principals[-1:]})
    assert api.call("GET", "/v1/sources/kb/document", id=id, principals=principals)["document"]["text"] == "A memo."


def test_every_route_under_v1_documents_its_token_and_its_errors(service):
    paths = service.root.call("GET", "/openapi.json")["paths"]
    operations = [operation for path, item in paths.items() if path.startswith("/v1/") for operation in item.values()]
    assert len(operations) > 20
    for operation in operations:
        assert operation["security"], operation["operationId"]
        assert "application/problem+json" in operation["responses"]["401"]["content"], operation["operationId"]
